//! Proves a deadlock from the ranks' reports.
//!
//! When all ranks report a wait, the head notes their stamps and begins a round. Each learns of it, polls everything,
//! and reports again. If no stamp has changed, there was a moment at which all waited with nothing in shared memory. If
//! the networks have also read all that they wrote, nothing can ever happen again.

use std::time::Duration;

use tutti_boot::stack::Stack;

use crate::protocol::RankId;

/// The waits are compared no more often.
const INTERVAL: Duration = Duration::from_millis(100);

/// A rank's report on a wait in which nothing moves.
pub struct Wait {
    pub stamp: u64,
    /// `None` if it may end by itself, or by a process of another launch.
    pub round: Option<u64>,
    pub balance: i64,
    /// A release after a proof ends it.
    pub wants_release: bool,
    /// Whether a thread that is outside MPI might end it.
    pub has_other_threads: bool,
    /// Whether other threads have run since the last report.
    pub is_busy: bool,
    /// Whether the program is ending because of an uncaught exception.
    pub has_died: bool,
    pub call: Call,
}

/// A call that waits or tests.
pub struct Call {
    /// For what.
    pub text: String,
    /// The rank's messages that have no receive, a line each.
    pub unmatched: String,
    pub stack: Stack,
}

#[derive(Default)]
pub struct Search {
    /// Whether a wait has been reported since the last look.
    pub has_news: bool,
    pub round: u64,
    /// How often waits have been let go.
    pub releases: u64,
    /// At how many of those times a deadlock was proven.
    pub proofs: u64,
    /// The balance of the networks that have closed.
    pub settled_balance: i64,
    stamps: Vec<(RankId, u64)>,
    /// The stamps at the last proof.
    proven: Vec<(RankId, u64)>,
    next_look: Duration,
}

pub struct Deadlock {
    /// Whether anything has moved since the last one.
    pub is_new: bool,
}

impl Search {
    /// Says whether it is time for a look.
    pub fn take_news(&mut self, now: Duration) -> bool {
        if !self.has_news || now < self.next_look {
            return false;
        }
        self.has_news = false;
        self.next_look = now + INTERVAL;
        true
    }

    /// `waits` has an entry for each rank that runs.
    pub fn look<'a>(&mut self, waits: impl Iterator<Item = (RankId, Option<&'a Wait>)>) -> Option<Deadlock> {
        let mut stamps = Vec::new();
        let mut balance = self.settled_balance;
        let mut all_know_round = true;
        for (rank, wait) in waits {
            let wait = wait?;
            all_know_round &= wait.round.filter(|_| !wait.has_other_threads)? == self.round;
            stamps.push((rank, wait.stamp));
            balance = balance.wrapping_add(wait.balance);
        }
        if stamps != self.stamps {
            self.stamps = stamps;
            self.round += 1;
            return None;
        }
        if stamps.is_empty() || balance != 0 || !all_know_round {
            return None;
        }
        let is_new = self.proven != stamps;
        self.proven = stamps;
        Some(Deadlock { is_new })
    }

    /// Lets go the standard sends that `--check` holds back, and the ranks that would rather leave.
    pub fn release(&mut self, is_proven: bool) {
        self.proofs += u64::from(is_proven);
        self.releases += 1;
        self.round += 1;
    }
}

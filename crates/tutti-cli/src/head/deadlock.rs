//! Proves a deadlock from the ranks' reports.
//!
//! When all ranks report a wait, the head notes their stamps and begins a round. Each learns of it, polls everything,
//! and reports again. If no stamp has changed, there was a moment at which all waited with nothing in shared memory. If
//! the networks have also read all that they wrote, nothing can ever happen again.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::Head;
use crate::protocol::Frame;

pub(super) const TICK: Duration = Duration::from_millis(100);

pub(super) struct Wait {
    pub stamp: u64,
    /// `None` if something else than another rank might end it.
    pub round: Option<u64>,
    pub balance: i64,
    pub text: String,
    pub frames: Vec<Frame>,
}

#[derive(Default)]
pub(super) struct Search {
    pub has_waits: bool,
    pub round: u64,
    /// How often standard sends have been let go, under `--check`.
    pub releases: u64,
    /// The balance of the networks that have closed.
    pub settled_balance: i64,
    stamps: Vec<(u64, u64)>,
    /// The stamps at the last verdict.
    judged: Vec<(u64, u64)>,
    looked: Option<Instant>,
}

impl Head {
    pub(super) fn look_for_deadlock(&mut self) {
        let search = &mut self.search;
        if !search.has_waits || search.looked.is_some_and(|time| time.elapsed() < TICK) || self.ending.is_pending() {
            return;
        }
        (search.looked, search.has_waits) = (Some(Instant::now()), false);
        let waits = self
            .ranks
            .iter()
            .map(|(process, rank)| Some((*process, rank.wait.as_ref().filter(|it| it.round.is_some())?)));
        // A job that was spawned from outside may be waiting for its parent.
        let Some(waits) = waits.collect::<Option<Vec<_>>>().filter(|_| self.options.parent.is_none()) else { return };
        let stamps: Vec<_> = waits.iter().map(|(process, wait)| (*process, wait.stamp)).collect();
        if stamps != search.stamps {
            (search.stamps, search.round) = (stamps, search.round + 1);
            return;
        }
        let balance = waits.iter().fold(search.settled_balance, |sum, (_, wait)| sum.wrapping_add(wait.balance));
        if waits.is_empty() || balance != 0 || waits.iter().any(|(_, wait)| wait.round != Some(search.round)) {
            return;
        }
        let is_new = std::mem::replace(&mut search.judged, stamps.clone()) != stamps;
        if self.settings.mpi_check && is_new {
            (search.releases, search.round) = (search.releases + 1, search.round + 1);
            return;
        }
        let report = format!("deadlock: no rank can ever go on\n{}", self.describe_ranks(&BTreeMap::new()));
        match self.settings.mpi_verdicts {
            "warn" if is_new => self.terminal.say(&format!("warning: {report}")),
            "warn" => {}
            _ => self.end(1, report),
        }
    }
}

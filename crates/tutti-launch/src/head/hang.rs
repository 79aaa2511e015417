//! Notices a job in which no message moves, though a thread or a loop of tests might still end that.

use std::time::Duration;

use super::deadlock::Call;
use crate::protocol::RankId;

/// A rank's report on tests that have long found nothing.
pub struct Polling {
    pub stamp: u64,
    /// Without a new report, the loop has ended by this time of the node's clock.
    pub until: Duration,
    pub call: Call,
}

/// A rank that waits or polls.
pub struct Idler {
    pub stamp: u64,
    /// Whether it may be computing meanwhile.
    pub is_busy: bool,
}

#[derive(Default)]
pub struct Standstill {
    stamps: Vec<(RankId, u64)>,
    began: Duration,
    last_busy: Duration,
    pub has_warned: bool,
}

pub struct Lengths {
    /// For how long no message has moved.
    pub still: Duration,
    /// For how long no thread has run either.
    pub quiet: Duration,
}

impl Standstill {
    /// `ranks` has an entry for each rank that runs.
    pub fn look(&mut self, now: Duration, ranks: impl Iterator<Item = (RankId, Option<Idler>)>) -> Option<Lengths> {
        let earlier = std::mem::take(&mut self.stamps);
        let mut stamps = Vec::new();
        for (rank, idler) in ranks {
            let idler = idler?;
            stamps.push((rank, idler.stamp));
            if idler.is_busy {
                self.last_busy = now;
            }
        }
        if stamps != earlier {
            self.began = now;
        }
        self.stamps = stamps;
        Some(Lengths { still: now - self.began, quiet: now - self.began.max(self.last_busy) })
    }

    pub fn restart(&mut self) {
        self.stamps.clear();
    }
}

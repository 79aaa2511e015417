//! Time for timeouts, which must not run out while a job is suspended.

use std::time::{Duration, Instant};

/// Counts the time for which this process has been running.
///
/// Nothing tells a process that it was stopped or frozen, but it shows as a long gap between two readings. So whoever
/// waits for a timeout must read it at least every [`Stopwatch::LONGEST_GAP`].
#[derive(Debug)]
pub struct Stopwatch {
    elapsed: Duration,
    last_reading: Instant,
}

impl Stopwatch {
    /// A longer time between two readings counts as this long.
    pub const LONGEST_GAP: Duration = Duration::from_secs(1);

    pub fn start() -> Stopwatch {
        Stopwatch { elapsed: Duration::ZERO, last_reading: Instant::now() }
    }

    pub fn read(&mut self) -> Duration {
        let gap = self.take_gap();
        self.elapsed += gap.min(Stopwatch::LONGEST_GAP);
        self.elapsed
    }

    /// Leaves out the time since the last reading.
    pub fn skip(&mut self) {
        self.take_gap();
    }

    /// The result of the last reading.
    pub fn elapsed(&self) -> Duration {
        self.elapsed
    }

    fn take_gap(&mut self) -> Duration {
        let before = std::mem::replace(&mut self.last_reading, Instant::now());
        self.last_reading - before
    }
}

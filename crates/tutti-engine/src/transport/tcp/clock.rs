//! A clock that runs only while the process is watching its sockets.

use std::time::{Duration, Instant};

/// A longer gap between polls was spent computing, or stopped, and counts as this much.
const LONGEST_TICK: Duration = Duration::from_millis(20);

pub(super) struct Clock {
    last_tick: Instant,
    watched: Duration,
}

impl Clock {
    pub(super) fn new(now: Instant) -> Clock {
        Clock { last_tick: now, watched: Duration::ZERO }
    }

    /// Gives the real time since the last tick.
    pub(super) fn tick(&mut self, now: Instant) -> Duration {
        let gap = now - self.last_tick;
        self.last_tick = now;
        self.watched += gap.min(LONGEST_TICK);
        gap
    }

    /// The time that has been spent watching.
    pub(super) fn watched(&self) -> Duration {
        self.watched
    }
}

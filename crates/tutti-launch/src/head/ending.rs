//! Why a launch ends early, and when its ranks are killed. Times are by the job's clock.

use std::time::Duration;

use tutti_boot::stack::Stack;

use crate::protocol::RankId;

/// The status after `--timeout`, as with the command `timeout`.
pub const TIMED_OUT: u8 = 124;
/// A process that SIGKILL has not ended after so long is stuck in the kernel.
const LAST_WAIT: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Ending {
    /// The first cause, which is the only one that is told.
    pub cause: Option<Cause>,
    kill_at: Option<Duration>,
    give_up_at: Option<Duration>,
}

pub struct Cause {
    pub status: u8,
    /// Empty if there is nothing to say.
    pub text: String,
    /// The backtrace of a crash.
    pub stack: Stack,
    /// The other ranks that have crashed in the same place.
    pub alike: Vec<RankId>,
}

impl Cause {
    pub fn new(status: u8, text: String) -> Cause {
        Cause { status, text, stack: Stack::default(), alike: Vec::new() }
    }
}

impl Ending {
    pub fn has_begun(&self) -> bool {
        self.cause.is_some()
    }

    /// Has the ranks killed at `time`, unless that is to happen sooner.
    pub fn schedule(&mut self, time: Duration, cause: Cause) {
        self.cause.get_or_insert(cause);
        self.kill_at = self.kill_at.into_iter().chain([time]).min();
        self.give_up_by(time + LAST_WAIT);
    }

    /// Says once that it is time to kill the ranks.
    pub fn is_due(&mut self, now: Duration) -> bool {
        self.kill_at.take_if(|time| *time <= now).is_some()
    }

    pub fn give_up_by(&mut self, time: Duration) {
        self.give_up_at = self.give_up_at.into_iter().chain([time]).min();
    }

    /// Whether ranks that have not ended are no longer waited for.
    pub fn has_given_up(&self, now: Duration) -> bool {
        self.give_up_at.is_some_and(|time| time <= now)
    }
}

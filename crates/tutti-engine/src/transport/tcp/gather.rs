//! Decides whether a frame may wait for the next poll, to share a write with those that follow it.
//!
//! That makes a stream of short messages many times faster. But no poll comes while the program computes, so frames wait
//! only in a program that has lately polled right after its bursts.

use std::time::{Duration, Instant};

/// A frame that follows a write to the same peer this closely is part of a burst.
const BURST_GAP: Duration = Duration::from_micros(3);
/// A poll that comes so soon after the start of a burst is prompt.
const PROMPT: Duration = Duration::from_millis(1);
/// So many bursts in a row must have had a prompt poll.
const PROMPT_BURSTS: u32 = 4;

#[derive(Default)]
pub(super) struct Gathering {
    /// When the first burst since the last poll began.
    burst_start: Option<Instant>,
    prompt_bursts: u32,
}

impl Gathering {
    /// `last_write` is when a frame last went to the same peer, if there has been no poll since.
    pub(super) fn may_wait(&mut self, last_write: Instant, now: Instant) -> bool {
        if now - last_write >= BURST_GAP {
            return false;
        }
        self.burst_start.get_or_insert(now);
        self.prompt_bursts >= PROMPT_BURSTS
    }

    /// Says whether there has been a burst since the last poll.
    pub(super) fn on_poll(&mut self, now: Instant) -> bool {
        let Some(start) = self.burst_start.take() else { return false };
        self.prompt_bursts = if now - start < PROMPT { self.prompt_bursts.saturating_add(1) } else { 0 };
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_wait_only_while_the_program_polls_after_its_bursts() {
        let mut gathering = Gathering::default();
        let mut now = Instant::now();
        let mut burst = |until_poll: Duration| {
            let waits = gathering.may_wait(now, now);
            now += until_poll;
            gathering.on_poll(now);
            waits
        };
        assert!(!(0..100).any(|_| burst(Duration::from_millis(5))));
        assert_eq!((0..100).filter(|_| burst(Duration::from_micros(5))).count(), 96);
        assert_eq!((0..100).filter(|_| burst(Duration::from_millis(5))).count(), 1);
    }
}

//! Finds out whether very long messages come faster through the ring or through the kernel.
//!
//! Either can be twice as fast as the other. It depends on the size of the pages, and on what stays in the caches.

use std::time::Instant;

/// A trial of the slower way lasts for so many bytes, so that the caches settle.
const TRIAL: u64 = 48 << 20;
/// Trials start when the bytes so far have doubled, from the first of these, and then at multiples of the second.
const FIRST_TRIAL: u64 = 128 << 20;
const LONGEST_PERIOD: u64 = 4 << 30;

#[derive(Default)]
pub(crate) struct Race {
    bytes: u64,
    /// Streaming comes first, as new buffers have small pages.
    kernel_leads: bool,
    /// Recent nanoseconds for a MiB: of the kernel, and of streaming.
    paces: [Option<u64>; 2],
    last_finish: Option<Instant>,
}

impl Race {
    /// Says whether to have a message streamed.
    pub(crate) fn enter(&mut self, len: usize) -> bool {
        let period = (1 << self.bytes.max(1).ilog2()).min(LONGEST_PERIOD);
        let is_trial = self.bytes >= FIRST_TRIAL && self.bytes % period < TRIAL;
        self.bytes += len as u64;
        if let (false, [Some(kernel), Some(stream)]) = (is_trial, self.paces) {
            self.kernel_leads = kernel < stream;
        }
        self.kernel_leads == is_trial
    }

    /// Messages that are under way together take turns, so each is timed from the end of the last.
    pub(crate) fn finish(&mut self, is_streamed: bool, len: usize, start: Instant, now: Instant) {
        let start = self.last_finish.replace(now).map_or(start, |last| last.max(start));
        let (pace, recent) =
            ((((now - start).as_nanos() << 20) / len as u128) as u64, &mut self.paces[usize::from(is_streamed)]);
        // A receiver that has turned to other work spoils a timing, but can only lengthen it.
        *recent = Some(recent.map_or(pace, |recent| (3 * recent + pace.min(4 * recent)) / 4));
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    /// How many of so many messages of 4 MiB are streamed, if they take these microseconds by kernel and by stream.
    fn streamed(race: &mut Race, clock: &mut Instant, messages: usize, micros: [u64; 2]) -> usize {
        let mut send = || {
            let (is_streamed, start) = (race.enter(4 << 20), *clock);
            *clock += Duration::from_micros(micros[usize::from(is_streamed)]);
            race.finish(is_streamed, 4 << 20, start, *clock);
            is_streamed
        };
        (0..messages).filter(|_| send()).count()
    }

    #[test]
    fn the_faster_way_gets_nearly_all_messages_even_after_it_was_the_slower() {
        let (mut race, mut clock) = (Race::default(), Instant::now());
        assert!(streamed(&mut race, &mut clock, 2000, [250, 120]) > 1900);
        streamed(&mut race, &mut clock, 1100, [50, 120]);
        assert!(streamed(&mut race, &mut clock, 2000, [50, 120]) < 50);
        assert!(streamed(&mut race, &mut clock, 2000, [250, 120]) > 1900);
    }
}

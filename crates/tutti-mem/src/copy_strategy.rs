//! Copies into shared memory that another core is about to read.
//!
//! The fastest way differs twofold between processors, and with whether the two cores share a cache. The system's
//! account of its caches is wrong in a virtual machine, and processes move. So all ways are timed now and then.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32, fence};
use std::time::Instant;

use crate::copy::{append, copy_lines, copy_past_caches, string};
use crate::{Span, View};

/// The trials are repeated after so many copies.
const PERIOD: u32 = 512;
/// They come after so many of those. If they leave the choice in doubt, the period starts anew.
const BEFORE_TRIALS: u32 = 16;
/// A trial can be spoilt by a page fault or an interrupt, so the median of so many counts.
const ROUNDS: usize = 5;

/// The processor's string instruction, which on some need not fetch the lines that it overwrites.
const STRING: u8 = 0;
/// Plain stores, which must first take each line from the reader.
const VECTORS: u8 = 1;
/// Stores that go straight to memory.
const STREAM: u8 = 2;
const WAYS: usize = 3;

/// It serves one writer, and its readers.
#[derive(Default)]
pub struct CopyStrategy {
    copies: AtomicU32,
    way: AtomicU8,
    is_distant: AtomicBool,
    /// The round of trials that is next to be replaced.
    round: AtomicU8,
    /// For each way, in nanoseconds for a MiB.
    times: [[AtomicU32; ROUNDS]; WAYS],
}

impl CopyStrategy {
    /// A shorter copy is libc's.
    pub const SHORTEST: usize = 4 << 10;

    /// Copies all of `from` to the start of `to`, which must not overlap it.
    #[inline(always)]
    pub fn copy(&self, from: View, to: Span) {
        self.append(from, to, false);
    }

    /// As [`CopyStrategy::copy`], into a queue. If the pages after `to` are in use, it may claim their first lines. Asking
    /// for lines of a page that does not exist yet takes long.
    #[inline(always)]
    pub fn append(&self, from: View, to: Span, is_warm: bool) {
        if from.len() < CopyStrategy::SHORTEST { to.copy_from(from) } else { self.copy_long(from, to, is_warm) }
    }

    /// Whether it has lately seemed to share no cache with its readers.
    #[inline]
    pub fn is_distant(&self) -> bool {
        self.is_distant.load(Relaxed)
    }

    /// Whether each copy takes a while to start or to end, so that longer ones do better.
    #[inline]
    pub fn prefers_long_copies(&self) -> bool {
        self.way.load(Relaxed) != VECTORS
    }

    #[inline(never)]
    fn copy_long(&self, from: View, to: Span, is_warm: bool) {
        let copies = (self.copies.load(Relaxed) + 1) % PERIOD;
        self.copies.store(copies, Relaxed);
        match (copies.wrapping_sub(BEFORE_TRIALS), self.way.load(Relaxed)) {
            // Each way is rehearsed, which warms its code and leaves the lines ahead as that way would find them.
            (trial @ (0 | 2 | 4), _) => copy_by(trial as u8 / 2, from, to, is_warm),
            (trial @ (1 | 3 | 5), _) => self.try_way(trial as u8 / 2, from, to, is_warm),
            (_, way) => copy_by(way, from, to, is_warm),
        }
    }

    #[cold]
    fn try_way(&self, way: u8, from: View, to: Span, is_warm: bool) {
        let round = usize::from(self.round.load(Relaxed));
        fence(SeqCst);
        let began = Instant::now();
        copy_by(way, from, to, is_warm);
        fence(SeqCst);
        let time = ((began.elapsed().as_nanos() as u64) << 20) / from.len() as u64;
        self.times[usize::from(way)][round].store(time.try_into().unwrap_or(u32::MAX), Relaxed);
        if usize::from(way) + 1 == WAYS {
            let times = self.times.each_ref().map(|times| times.each_ref().map(|time| time.load(Relaxed)));
            let (way, is_distant) = choose(times.map(median));
            if choose(times.map(|times| times[round])).1 != is_distant {
                self.copies.store(0, Relaxed);
            }
            self.way.store(way, Relaxed);
            self.is_distant.store(is_distant, Relaxed);
            self.round.store(((round + 1) % ROUNDS) as u8, Relaxed);
        }
    }
}

#[inline(always)]
fn copy_by(way: u8, from: View, to: Span, is_warm: bool) {
    match way {
        STRING => string(from, to),
        VECTORS if is_warm => append(from, to),
        VECTORS => copy_lines([(from, to)]),
        _ => copy_past_caches(from, to),
    }
}

fn median(mut times: [u32; ROUNDS]) -> u32 {
    times.sort_unstable();
    times[ROUNDS / 2]
}

/// The best way, and whether the readers are distant. The weights stand for the work that each way leaves to them.
fn choose(times: [u32; WAYS]) -> (u8, bool) {
    let cost = |way: &u8| u64::from(times[usize::from(*way)]) * [7, 8, 24][usize::from(*way)];
    ([STRING, VECTORS, STREAM].into_iter().min_by_key(cost).unwrap_or(STRING), cost(&STREAM) < cost(&VECTORS))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_copy_of_a_period_is_whole() {
        let (courier, mut target) = (CopyStrategy::default(), vec![0; CopyStrategy::SHORTEST + 70]);
        for number in 0..2 * PERIOD {
            let source = Vec::from_iter((number..).map(|it| it as u8).take(target.len()));
            courier.append(source[..].into(), target[..].as_mut().into(), true);
            assert!(target == source, "copy {number}");
        }
    }

    #[test]
    fn streaming_must_win_clearly() {
        assert_eq!(choose([24, 33, 60]), (STRING, false));
        assert_eq!(choose([60, 33, 30]), (VECTORS, false));
        assert_eq!(choose([60, 300, 66]), (STRING, true));
        assert_eq!(choose([155, 156, 74]), (STRING, false));
        assert_eq!(choose([500, 500, 66]), (STREAM, true));
    }
}

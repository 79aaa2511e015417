//! Copies into shared memory that another core is about to read.
//!
//! Between cores that share no cache, data passes through main memory almost twice as fast as from cache to cache.
//! Between near ones it is the other way round. The system's account of its caches is wrong in a virtual machine, and
//! processes move, so the writer times a load of one of its reader's cache lines now and then.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicUsize};
use std::time::{Duration, Instant};

use crate::{Span, View};

/// On an EPYC, such a load takes 25 ns within a cache and 120 ns between two.
const DISTANT: Duration = Duration::from_nanos(80);
/// A sample takes as long as copying 2 KiB, so one is taken for so many bytes.
const BYTES_PER_SAMPLE: usize = 256 << 10;
/// A sample can be spoilt by an interrupt, so it is only one vote.
const MOST_VOTES: u8 = 5;

/// It serves one writer.
#[derive(Default)]
pub struct CopyStrategy {
    bytes_until_sample: AtomicUsize,
    /// Each slow sample adds one, and each fast one takes one away.
    votes: AtomicU8,
}

impl CopyStrategy {
    /// A shorter copy always goes through the caches.
    pub const SHORTEST: usize = 1 << 10;

    /// Precedes a copy of `len` bytes. `load` reads a word that the reader writes, and says whether that has changed
    /// since this core last read it.
    #[inline(always)]
    pub fn watch(&self, len: usize, load: impl FnOnce() -> bool) {
        if len >= CopyStrategy::SHORTEST {
            match self.bytes_until_sample.load(Relaxed).checked_sub(len) {
                Some(bytes) => self.bytes_until_sample.store(bytes, Relaxed),
                None => self.sample(load),
            }
        }
    }

    #[cold]
    fn sample(&self, load: impl FnOnce() -> bool) {
        let before = Instant::now();
        let start = Instant::now();
        let has_changed = load();
        let time = start.elapsed().saturating_sub(start - before);
        self.count_sample(has_changed.then_some(time));
    }

    /// Copies all of `from` to the start of `to`.
    #[inline(always)]
    pub fn copy(&self, from: View, to: Span) {
        if from.len() >= CopyStrategy::SHORTEST && self.is_distant() {
            to.copy_past_caches(from);
        } else {
            to.copy_from(from);
        }
    }

    /// Whether it has lately seemed to share no cache with its reader.
    #[inline]
    pub fn is_distant(&self) -> bool {
        self.votes.load(Relaxed) > MOST_VOTES / 2
    }

    fn count_sample(&self, time: Option<Duration>) {
        let earlier = self.votes.load(Relaxed);
        let votes = match time {
            Some(time) if time > DISTANT => MOST_VOTES.min(earlier + 1),
            Some(_) => earlier.saturating_sub(1),
            None => earlier,
        };
        self.votes.store(votes, Relaxed);
        let is_in_doubt = votes != earlier;
        self.bytes_until_sample.store(if is_in_doubt { 0 } else { BYTES_PER_SAMPLE }, Relaxed);
    }
}

/// Whether the kernel copies between these addresses as fast as it can. It always uses the string instruction.
pub fn suits_kernel_copy(from: u64, to: u64) -> bool {
    #[cfg(target_arch = "x86_64")]
    if crate::opaque::is_string_slow() {
        return from.abs_diff(to).is_multiple_of(32);
    }
    let _ = (from, to);
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_way_follows_the_distance_but_not_single_samples() {
        let strategy = CopyStrategy::default();
        let after = |nanoseconds: &[u64]| {
            for time in nanoseconds {
                strategy.count_sample(Some(Duration::from_nanos(*time)));
            }
            strategy.is_distant()
        };
        assert!(!after(&[25, 9000, 25, 25]));
        assert!(after(&[120, 130, 120]));
        assert!(after(&[120, 120, 120, 10, 120]));
        assert!(!after(&[25, 25, 25]));
    }

    #[test]
    fn both_ways_copy_exactly_their_bytes_at_any_alignment() {
        let source = Vec::from_iter((1..=250).cycle().take(40_000));
        for start in 0..70 {
            for len in [0, 5, 64, 130, 500, 2048, 3001, 33_333] {
                let wanted = &source[3..][..len];
                for copy in
                    [|to: Span, from: View| to.copy_from(from), |to: Span, from: View| to.copy_past_caches(from)]
                {
                    let mut target = vec![0; len + 100];
                    copy((&mut target[start..]).into(), wanted.into());
                    assert!(target == [&vec![0; start], wanted, &vec![0; 100 - start]].concat(), "{len} at {start}");
                }
            }
        }
    }
}

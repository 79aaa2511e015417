//! Copies into shared memory that another core is about to read.
//!
//! Between cores that share a cache, plain stores are fastest. Between others, each must first take its line from the
//! reader, and stores that go straight to memory take half the time. The system's account of its caches is wrong in
//! a virtual machine, and processes move. So both ways are timed now and then, and the faster one is used.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU32, fence};
use std::time::Instant;

use crate::lines::{append, copy_lines, stream};
use crate::{Span, View};

/// The trials are repeated after so many copies.
const PERIOD: u32 = 256;
/// They come after so many of those. If they leave the choice in doubt, the period starts anew.
const BEFORE_TRIALS: u32 = 16;
/// One trial can be spoilt by a page fault or an interrupt, so it takes two to change ways.
const MOST_TRUST: u32 = 3;

/// It serves one writer, and its readers.
#[derive(Default)]
pub struct Courier {
    copies: AtomicU32,
    /// The time of the last trial of plain stores, in nanoseconds for a MiB.
    plain_time: AtomicU32,
    /// How well streaming has lately done.
    trust: AtomicU32,
}

impl Courier {
    /// A shorter copy gains less than the fence after streaming costs.
    pub const SHORTEST: usize = 4 << 10;

    /// Copies all of `from` to the start of `to`, which must not overlap it.
    #[inline(always)]
    pub fn copy(&self, from: View, to: Span) {
        self.append(from, to, false);
    }

    /// As [`Courier::copy`], into a queue. If the pages after `to` are in use, it claims their first lines. Asking for
    /// lines of a page that does not exist yet takes long.
    #[inline(always)]
    pub fn append(&self, from: View, to: Span, is_warm: bool) {
        if from.len() < Courier::SHORTEST { to.copy_from(from) } else { self.copy_long(from, to, is_warm) }
    }

    /// If so, each copy ends in a fence, and longer ones do better.
    #[inline]
    pub fn is_streaming(&self) -> bool {
        self.trust.load(Relaxed) > MOST_TRUST / 2
    }

    #[inline(never)]
    fn copy_long(&self, from: View, to: Span, is_warm: bool) {
        let (copies, trust) = ((self.copies.load(Relaxed) + 1) % PERIOD, self.trust.load(Relaxed));
        self.copies.store(copies, Relaxed);
        let time = |copy: &dyn Fn()| {
            let began = Instant::now();
            copy();
            fence(SeqCst);
            u32::try_from((began.elapsed().as_nanos() << 20) / from.len() as u128).unwrap_or(u32::MAX)
        };
        match BEFORE_TRIALS.wrapping_sub(copies) {
            // Lines that have been claimed ahead would flatter the trial.
            3 if !self.is_streaming() => copy_lines([(from, to)]),
            2 => self.plain_time.store(time(&|| copy_lines([(from, to)])), Relaxed),
            1 => {
                // It must win clearly, as it leaves the reader more to do.
                let has_won = time(&|| stream(from, to)) < self.plain_time.load(Relaxed) / 3 * 2;
                let trust = if has_won { MOST_TRUST.min(trust + 1) } else { trust.saturating_sub(1) };
                self.trust.store(trust, Relaxed);
                if (1..MOST_TRUST).contains(&trust) {
                    self.copies.store(0, Relaxed);
                }
            }
            _ if self.is_streaming() => stream(from, to),
            _ if is_warm => append(from, to),
            _ => copy_lines([(from, to)]),
        }
    }
}

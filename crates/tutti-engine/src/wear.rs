//! Knows the buffers that large messages keep using, and moves them onto huge pages.
//!
//! A copy between processes pins each page that it touches, which with small pages takes as long as the copying.

use std::io::ErrorKind;

use rustc_hash::FxHashMap;
use tutti_mem::View;
use tutti_sys::{HUGE_PAGE, make_huge_page};

/// A stretch through which so many bytes have passed is in steady use, and so probably in a cache.
const STEADY: usize = 8 * HUGE_PAGE;
/// Once so many bytes have passed through a stretch, their pinning has cost about what the move will.
const FIRST_MOVE: usize = 16 * HUGE_PAGE;
const MOST_STRETCHES: usize = 4096;

pub(crate) struct Wear {
    /// By their numbers.
    stretches: FxHashMap<usize, Stretch>,
    may_move: bool,
}

#[derive(Default)]
struct Stretch {
    /// The bytes that have passed through it.
    passed: usize,
    is_huge: bool,
}

impl Wear {
    pub(crate) fn new(may_move: bool) -> Wear {
        Wear { stretches: FxHashMap::default(), may_move }
    }

    /// Counts a buffer of this process that is about to be copied from or to. Says whether much of it is in steady
    /// use, and yet slow for the kernel to copy: on small pages, or on any if the caller `avoids_kernel`.
    pub(crate) fn add(&mut self, buffer: View, avoids_kernel: bool) -> bool {
        let (start, end, mut worn) = (buffer.as_ptr().addr(), buffer.as_ptr().addr() + buffer.len(), 0);
        for number in start / HUGE_PAGE..end.div_ceil(HUGE_PAGE) {
            if self.stretches.len() == MOST_STRETCHES {
                self.stretches.clear();
            }
            let Stretch { passed, is_huge } = self.stretches.entry(number).or_default();
            let (before, len) = (*passed, end.min((number + 1) * HUGE_PAGE) - start.max(number * HUGE_PAGE));
            *passed += len;
            // The address may come to mean other memory, so the move is repeated, ever more seldom.
            let is_due = (before / FIRST_MOVE).checked_ilog2() < (*passed / FIRST_MOVE).checked_ilog2();
            match (is_due && self.may_move).then(|| make_huge_page(number * HUGE_PAGE)) {
                // A copy of another message has pinned a page.
                Some(Err(cause)) if cause.kind() == ErrorKind::WouldBlock => *passed = FIRST_MOVE - HUGE_PAGE,
                Some(Err(_)) => self.may_move = false,
                Some(Ok(has_moved)) => *is_huge = has_moved,
                None => {}
            }
            worn += if *passed >= STEADY && (avoids_kernel || !*is_huge) { len } else { 0 };
        }
        worn > buffer.len() / 4
    }
}

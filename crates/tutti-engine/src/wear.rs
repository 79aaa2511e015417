//! Moves the buffers that large messages keep using onto huge pages.
//!
//! A copy between processes pins each page that it touches, which with small pages takes as long as the copying.

use std::io::ErrorKind;

use rustc_hash::FxHashMap;
use tutti_os::{HUGE_PAGE, View, make_huge_page};

/// Once so many bytes have passed through a stretch, their pinning has cost about what the move will.
const FIRST_MOVE: usize = 16 * HUGE_PAGE;
const MOST_STRETCHES: usize = 4096;

pub(crate) struct Wear {
    /// By their numbers. `None` if there are to be no moves.
    stretches: Option<FxHashMap<usize, Stretch>>,
}

#[derive(Default)]
struct Stretch {
    /// The bytes that have passed through it.
    passed: usize,
    is_huge: bool,
}

impl Wear {
    pub(crate) fn new(is_wanted: bool) -> Wear {
        Wear { stretches: is_wanted.then(FxHashMap::default) }
    }

    /// Counts a buffer of this process that is about to be copied from or to. Says whether most of it is on huge pages.
    pub(crate) fn add(&mut self, buffer: View) -> bool {
        let mut huge_bytes = 0;
        let (start, end) = (buffer.as_ptr().addr(), buffer.as_ptr().addr() + buffer.len());
        for number in start / HUGE_PAGE..end.div_ceil(HUGE_PAGE) {
            let Some(stretches) = &mut self.stretches else { return false };
            if stretches.len() == MOST_STRETCHES {
                stretches.clear();
            }
            let Stretch { passed, is_huge } = stretches.entry(number).or_default();
            let (before, len) = (*passed, end.min((number + 1) * HUGE_PAGE) - start.max(number * HUGE_PAGE));
            *passed += len;
            huge_bytes += if *is_huge { len } else { 0 };
            // The address may come to mean other memory, so the move is repeated, ever more seldom.
            let is_due = (before / FIRST_MOVE).checked_ilog2() < (*passed / FIRST_MOVE).checked_ilog2();
            match is_due.then(|| make_huge_page(number * HUGE_PAGE)) {
                // A copy of another message has pinned a page.
                Some(Err(cause)) if cause.kind() == ErrorKind::WouldBlock => *passed = FIRST_MOVE - HUGE_PAGE,
                Some(Err(_)) => self.stretches = None,
                Some(Ok(has_moved)) => *is_huge = has_moved,
                None => {}
            }
        }
        huge_bytes > buffer.len() / 4 * 3
    }
}

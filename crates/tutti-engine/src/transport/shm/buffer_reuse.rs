//! Knows the buffers that long messages keep using, and moves them onto huge pages.
//!
//! A copy between processes pins each page that it touches, which with small pages takes as long as the copying.
//! On huge pages, an exchange of 4 MiB that are really written and read takes half as long as through the ring.

use std::io::ErrorKind;

use rustc_hash::FxHashMap;
use tutti_mem::View;
use tutti_sys::{HUGE_PAGE, make_huge_page};

/// Once so many bytes have passed through a range, their pinning has cost about what the move will.
const FIRST_MOVE: usize = 16 * HUGE_PAGE;
const MOST_RANGES: usize = 4096;

pub(super) struct BufferReuse {
    /// The aligned ranges of 2 MiB, by their numbers.
    ranges: FxHashMap<usize, Range>,
    may_move: bool,
}

#[derive(Default)]
struct Range {
    /// The bytes that have passed through it.
    passed: usize,
    is_huge: bool,
}

impl BufferReuse {
    pub(super) fn new(may_move: bool) -> BufferReuse {
        BufferReuse { ranges: FxHashMap::default(), may_move }
    }

    /// Counts a buffer of this process that is about to be copied from or to. Says whether most of it is on huge
    /// pages.
    pub(super) fn count(&mut self, buffer: View) -> bool {
        let start = buffer.as_ptr().addr();
        let end = start + buffer.len();
        let mut huge_len = 0;
        for number in start / HUGE_PAGE..end.div_ceil(HUGE_PAGE) {
            if self.ranges.len() == MOST_RANGES {
                self.ranges.clear();
            }
            let range = self.ranges.entry(number).or_default();
            let len = end.min((number + 1) * HUGE_PAGE) - start.max(number * HUGE_PAGE);
            // The address may come to mean other memory, so the move is repeated, ever more seldom.
            let is_due =
                (range.passed / FIRST_MOVE).checked_ilog2() < ((range.passed + len) / FIRST_MOVE).checked_ilog2();
            range.passed += len;
            if is_due && self.may_move {
                match make_huge_page(number * HUGE_PAGE) {
                    Ok(has_moved) => range.is_huge = has_moved,
                    // A copy of another message has pinned a page.
                    Err(cause) if cause.kind() == ErrorKind::WouldBlock => range.passed = FIRST_MOVE - HUGE_PAGE,
                    Err(_) => self.may_move = false,
                }
            }
            if range.is_huge {
                huge_len += len;
            }
        }
        huge_len >= buffer.len() / 4 * 3
    }
}

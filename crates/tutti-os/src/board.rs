//! Shared memory in which each member of a group posts data for all the others to read.
//!
//! Members go through the same numbered steps. In each, a member may post once and read any posts of that step. A post's
//! cell is reused [`Board::DEPTH`] steps later, once every member has finished with it.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::atomic::AtomicU64;
use crate::mapping::{Bytes, Padded, Shareable, overlay};
use crate::{Region, Span, View};

/// So much data shares the cache line of its cell's flag.
const INLINE: usize = 48;

pub struct Board {
    block: Region,
    members: u32,
    me: u32,
    /// Every member is known to have finished the steps before this one.
    all_finished: AtomicU64,
}

#[cfg_attr(test, derive(Default))]
#[repr(C)]
pub(crate) struct Column {
    finished: Padded<AtomicU64>,
    cells: [Padded<Cell>; Board::DEPTH as usize],
    bulk: [Bytes<{ Board::CELL_BYTES }>; Board::DEPTH as usize],
}

// SAFETY: all fields, at every depth, are integer atomics or `Bytes`.
unsafe impl Shareable for Column {}

#[cfg_attr(test, derive(Default))]
#[repr(C)]
struct Cell {
    /// One more than the step whose post this is.
    flag: AtomicU64,
    note: AtomicU64,
    inline: Bytes<INLINE>,
}

impl Board {
    pub const DEPTH: u64 = if cfg!(test) { 2 } else { 8 };
    pub const CELL_BYTES: usize = if cfg!(test) { 64 } else { 32 << 10 };

    /// The size of the block for a board.
    pub fn bytes(members: u32) -> usize {
        members as usize * size_of::<Column>()
    }

    pub fn new(block: Region, members: u32, me: u32) -> Board {
        assert!(me < members && block.span().len() == Board::bytes(members));
        Board { block, members, me, all_finished: AtomicU64::new(0) }
    }

    /// This member's `len` bytes for `step`, unless somebody may still be reading them.
    #[inline]
    pub fn draft(&self, step: u64, len: usize) -> Option<Span<'_>> {
        let is_free = |all_finished: u64| step < all_finished + Board::DEPTH;
        if !is_free(self.all_finished.load(Relaxed)) {
            // These pair with the release in `finish_before`.
            let least = (0..self.members).map(|member| self.column(member).finished.load(Acquire)).min()?;
            self.all_finished.store(least, Relaxed);
            is_free(least).then_some(())?;
        }
        Some(self.column(self.me).data(step, len))
    }

    /// Publishes the draft, with a `note` for its readers.
    #[inline]
    pub fn post(&self, step: u64, note: u64) {
        let cell = self.column(self.me).cell(step);
        cell.note.store(note, Relaxed);
        cell.flag.store(step + 1, Release); // pairs with the acquire in `read`
    }

    /// The note and the `len` bytes that `member` posted in `step`, if it has.
    #[inline]
    pub fn read(&self, member: u32, step: u64, len: usize) -> Option<(u64, View<'_>)> {
        let column = self.column(member);
        let cell = column.cell(step);
        (cell.flag.load(Acquire) == step + 1).then(|| (cell.note.load(Relaxed), column.data(step, len).view()))
    }

    /// Says that this member will read nothing more of the steps before `step`.
    #[inline]
    pub fn finish_before(&self, step: u64) {
        self.column(self.me).finished.store(step, Release);
    }

    #[inline]
    fn column(&self, member: u32) -> &Column {
        overlay(self.block.span().slice(member as usize * size_of::<Column>(), size_of::<Column>()))
    }
}

impl Column {
    #[inline]
    fn cell(&self, step: u64) -> &Cell {
        &self.cells[(step % Board::DEPTH) as usize]
    }

    #[inline]
    fn data(&self, step: u64, len: usize) -> Span<'_> {
        match len {
            ..=INLINE => self.cell(step).inline.span().slice(0, len),
            _ => self.bulk[(step % Board::DEPTH) as usize].span().slice(0, len),
        }
    }
}

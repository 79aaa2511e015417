//! Shared memory in which each member of a group posts data for all the others to read.
//!
//! Members go through the same numbered steps. In each, a member may post once and read any posts of that step. A post's
//! cell is reused [`CollectiveArea::DEPTH`] steps later, once every member has finished with it. A long post takes up several
//! cells, and so several steps.

use std::num::NonZeroU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

use crate::atomic::{AtomicU64, fence};
use tutti_mem::{Bytes, Overlaid, Region, Shareable, Span, View};
use tutti_sys::{Padded, prefetch_for_write};

/// So much data shares the cache line of its cell's flag. A longer post has its address there instead.
const INLINE: usize = 48;

pub struct CollectiveArea {
    columns: Overlaid<Column>,
    me: u32,
    /// Every member is known to have finished the steps before this one.
    all_finished: AtomicU64,
}

#[cfg_attr(test, derive(Default))]
#[repr(C)]
pub(crate) struct Column {
    finished: Padded<AtomicU64>,
    cells: [Padded<Cell>; CollectiveArea::DEPTH as usize],
    /// A post that starts near the end runs on into the spare part instead of wrapping.
    bulk: Bytes<{ CollectiveArea::DEPTH as usize * CollectiveArea::CELL_BYTES + CollectiveArea::LONGEST_POST }>,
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

impl CollectiveArea {
    pub const DEPTH: u64 = if cfg!(test) { 2 } else { 32 };
    pub const CELL_BYTES: usize = if cfg!(test) { 64 } else { 32 << 10 };

    pub const LONGEST_POST: usize = CollectiveArea::CELL_BYTES * if cfg!(test) { 1 } else { 8 };

    /// How many steps a post of `len` bytes takes up.
    #[inline(always)]
    pub fn steps(len: usize) -> u64 {
        (len.saturating_sub(1) / CollectiveArea::CELL_BYTES) as u64 + 1
    }

    /// The size of the block for a board.
    pub fn bytes(members: u32) -> usize {
        members as usize * size_of::<Column>()
    }

    pub fn new(block: Region, members: u32, me: u32) -> CollectiveArea {
        assert!(me < members && block.span().len() == CollectiveArea::bytes(members));
        CollectiveArea { columns: Overlaid::new(block), me, all_finished: AtomicU64::new(0) }
    }

    /// This member's `len` bytes for `step`, unless somebody may still be reading them.
    #[inline(always)]
    pub fn draft(&self, step: u64, len: usize) -> Option<Span<'_>> {
        self.all_finished_before((step + CollectiveArea::steps(len)).saturating_sub(CollectiveArea::DEPTH))
            .then(|| self.column(self.me).data(step, len))
    }

    #[inline(always)]
    pub fn all_finished_before(&self, step: u64) -> bool {
        self.all_finished.load(Relaxed) >= step || self.count_finished() >= step
    }

    #[inline]
    pub fn has_finished(&self, member: u32, step: u64) -> bool {
        self.column(member).finished.load(Acquire) > step
    }

    #[inline(never)]
    fn count_finished(&self) -> u64 {
        // These pair with the release in `finish_before`.
        let least = self.columns.iter().map(|column| column.finished.load(Acquire)).min().unwrap_or(0);
        self.all_finished.store(least, Relaxed);
        least
    }

    /// Publishes the draft of `len` bytes, or else the `address` of a longer post's data, with a `note` for its readers.
    #[inline(always)]
    pub fn post(&self, step: u64, len: usize, note: u64, address: Option<NonZeroU64>) {
        let column = self.column(self.me);
        let cell = column.cell(step);
        if len > INLINE {
            cell.inline.span().write(0, &address.map_or(0, u64::from).to_ne_bytes());
        }
        cell.note.store(note, Relaxed);
        cell.flag.store(step + 1, Release); // pairs with the acquire in `read`
        prefetch_for_write(column.cell(step + CollectiveArea::steps(len)));
    }

    /// Takes back all of this member's posts, before the data at their addresses changes.
    pub fn retract(&self) {
        self.column(self.me).cells.iter().for_each(|cell| cell.flag.store(0, Relaxed));
        fence(SeqCst);
    }

    /// The note of `member`'s post in `step`, if that is there, with the address if it has given one.
    #[inline(always)]
    pub fn read(&self, member: u32, step: u64, len: usize) -> Option<(u64, Option<NonZeroU64>)> {
        let (cell, mut address) = (self.column(member).cell(step), [0; 8]);
        (cell.flag.load(Acquire) == step + 1).then_some(())?;
        if len > INLINE {
            cell.inline.span().view().read(0, &mut address);
        }
        Some((cell.note.load(Relaxed), NonZeroU64::new(u64::from_ne_bytes(address))))
    }

    /// The bytes of a post that [`CollectiveArea::read`] has found.
    #[inline(always)]
    pub fn data(&self, member: u32, step: u64, len: usize) -> View<'_> {
        self.column(member).data(step, len).view()
    }

    /// Whether a post has stood all through the reading of its data.
    pub fn stands(&self, member: u32, step: u64) -> bool {
        fence(Acquire);
        self.column(member).cell(step).flag.load(Relaxed) == step + 1
    }

    /// Says that this member will read nothing more of the steps before `step`.
    #[inline]
    pub fn finish_before(&self, step: u64) {
        self.column(self.me).finished.store(step, Release);
    }

    #[inline(always)]
    fn column(&self, member: u32) -> &Column {
        &self.columns[member as usize]
    }
}

impl Column {
    #[inline]
    fn cell(&self, step: u64) -> &Cell {
        &self.cells[(step % CollectiveArea::DEPTH) as usize]
    }

    #[inline]
    fn data(&self, step: u64, len: usize) -> Span<'_> {
        match len {
            ..=INLINE => self.cell(step).inline.span().slice(0, len),
            _ => self.bulk.span().slice((step % CollectiveArea::DEPTH) as usize * CollectiveArea::CELL_BYTES, len),
        }
    }
}

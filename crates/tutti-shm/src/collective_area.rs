//! Shared memory in which each member of a group publishes data for all the others to read.
//!
//! Members go through the same numbered steps. In each, a member may publish once, and read what the others have
//! published in that step. A cell is reused `DEPTH` steps later, once every member has finished with it. Long data
//! takes up several cells, and so several steps.

use std::num::NonZeroU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

use tutti_mem::{Bytes, Overlaid, Region, Shareable, Span, View};
use tutti_sys::{Padded, prefetch, prefetch_for_write};

use crate::atomic::{AtomicU64, fence};
use crate::ring::LONGEST_PREFETCHED;

/// So much data shares the cache line of its cell's flag. For longer data, an address may be there instead.
const INLINE: usize = 48;

pub type CollectiveArea = SizedArea<32, { 32 << 10 }, { (32 + 8) * (32 << 10) }>;

/// `BULK` has room for `DEPTH` cells and the longest data, which runs on past the last cell instead of wrapping.
pub struct SizedArea<const DEPTH: usize, const CELL_BYTES: usize, const BULK: usize> {
    columns: Overlaid<Column<DEPTH, BULK>>,
    me: u32,
    /// Every member is known to have finished the steps before this one.
    all_finished: AtomicU64,
    neighbor_finished: AtomicU64,
}

/// What one member writes.
#[repr(C)]
pub(crate) struct Column<const DEPTH: usize, const BULK: usize> {
    finished: Padded<AtomicU64>,
    cells: [Padded<Cell>; DEPTH],
    bulk: Bytes<BULK>,
}

// SAFETY: all fields, at every depth, are integer atomics or `Bytes`.
unsafe impl<const DEPTH: usize, const BULK: usize> Shareable for Column<DEPTH, BULK> {}

#[derive(Default)]
#[repr(C)]
struct Cell {
    /// One more than the step that the cell holds.
    flag: AtomicU64,
    immediate: AtomicU64,
    inline: Bytes<INLINE>,
}

impl<const DEPTH: usize, const CELL_BYTES: usize, const BULK: usize> SizedArea<DEPTH, CELL_BYTES, BULK> {
    pub const DEPTH: usize = DEPTH;
    pub const CELL_BYTES: usize = CELL_BYTES;
    pub const LONGEST: usize = BULK - DEPTH * CELL_BYTES;

    /// The size of the block for so many members.
    pub fn bytes(members: u32) -> usize {
        members as usize * size_of::<Column<DEPTH, BULK>>()
    }

    pub fn new(block: Region, members: u32, me: u32) -> Self {
        assert!(me < members && block.len() == Self::bytes(members));
        SizedArea {
            columns: Overlaid::new(block),
            me,
            all_finished: AtomicU64::new(0),
            neighbor_finished: AtomicU64::new(0),
        }
    }

    /// How many steps `len` bytes take up.
    #[inline(always)]
    pub fn steps(len: usize) -> u64 {
        (len.saturating_sub(1) / CELL_BYTES) as u64 + 1
    }

    /// This member's `len` bytes for `step`, unless somebody may still be reading them.
    #[inline(always)]
    pub fn reserve(&self, step: u64, len: usize) -> Option<Span<'_>> {
        let is_free = self.all_finished_before((step + Self::steps(len)).saturating_sub(DEPTH as u64));
        is_free.then(|| self.bytes_of(self.me, step, len))
    }

    /// Publishes the `len` bytes that were reserved, or else the `address` where longer data can be attached.
    #[inline(always)]
    pub fn publish(&self, step: u64, len: usize, immediate: u64, address: Option<NonZeroU64>) {
        let cell = self.cell(self.me, step);
        if len > INLINE {
            cell.inline.span().write(0, &address.map_or(0, u64::from).to_ne_bytes());
        }
        cell.immediate.store(immediate, Relaxed);
        cell.flag.store(step + 1, Release); // pairs with the acquire in `immediate`
        prefetch_for_write(self.cell(self.me, step + Self::steps(len)));
    }

    /// Takes back all that this member has published, before the data at its addresses changes.
    pub fn retract(&self) {
        for cell in &self.columns[self.me as usize].cells {
            cell.flag.store(0, Relaxed);
        }
        fence(SeqCst);
    }

    /// The immediate data of `member` in `step`, once that has published.
    #[inline(always)]
    pub fn immediate(&self, member: u32, step: u64) -> Option<u64> {
        let cell = self.cell(member, step);
        (cell.flag.load(Acquire) == step + 1).then(|| cell.immediate.load(Relaxed))
    }

    /// As [`SizedArea::immediate`], for a reader that is waiting for `len` bytes.
    #[inline(always)]
    pub fn poll(&self, member: u32, step: u64, len: usize) -> Option<u64> {
        let immediate = self.immediate(member, step);
        if len > INLINE && len <= LONGEST_PREFETCHED {
            prefetch(self.bytes_of(member, step, len).as_ptr(), len);
        }
        immediate
    }

    /// Says whether the next member has finished a step since this was last asked.
    pub fn has_neighbor_moved(&self) -> bool {
        let finished = self.columns[(self.me as usize + 1) % self.columns.len()].finished.load(Relaxed);
        let known = self.neighbor_finished.load(Relaxed).max(self.all_finished.load(Relaxed));
        self.neighbor_finished.store(finished, Relaxed);
        finished > known
    }

    /// The address that a member has published in the place of its `len` bytes.
    #[inline]
    pub fn address(&self, member: u32, step: u64, len: usize) -> Option<NonZeroU64> {
        let mut address = [0; 8];
        if len > INLINE {
            self.cell(member, step).inline.span().view().read(0, &mut address);
        }
        NonZeroU64::new(u64::from_ne_bytes(address))
    }

    /// The bytes that a member has published.
    #[inline(always)]
    pub fn data(&self, member: u32, step: u64, len: usize) -> View<'_> {
        self.bytes_of(member, step, len).view()
    }

    /// Whether a member has not retracted while its data was being read.
    pub fn still_stands(&self, member: u32, step: u64) -> bool {
        fence(Acquire);
        self.cell(member, step).flag.load(Relaxed) == step + 1
    }

    /// Says that this member will read nothing more of the steps before `step`.
    #[inline(always)]
    pub fn finish_before(&self, step: u64) {
        self.columns[self.me as usize].finished.store(step, Release); // pairs with the acquire in `count_finished`
    }

    #[inline(always)]
    pub fn all_finished_before(&self, step: u64) -> bool {
        self.all_finished.load(Relaxed) >= step || self.count_finished() >= step
    }

    #[inline(never)]
    fn count_finished(&self) -> u64 {
        let least = self.columns.iter().map(|column| column.finished.load(Acquire)).min().unwrap_or(0);
        self.all_finished.store(least, Relaxed);
        least
    }

    #[inline(always)]
    fn cell(&self, member: u32, step: u64) -> &Cell {
        &self.columns[member as usize].cells[step as usize % DEPTH]
    }

    #[inline(always)]
    fn bytes_of(&self, member: u32, step: u64, len: usize) -> Span<'_> {
        if len <= INLINE {
            self.cell(member, step).inline.span().slice(0, len)
        } else {
            self.columns[member as usize].bulk.span().slice(step as usize % DEPTH * CELL_BYTES, len)
        }
    }
}

impl<const DEPTH: usize, const BULK: usize> Default for Column<DEPTH, BULK> {
    fn default() -> Self {
        Column {
            finished: Padded::default(),
            cells: std::array::from_fn(|_| Padded::default()),
            bulk: Bytes::default(),
        }
    }
}

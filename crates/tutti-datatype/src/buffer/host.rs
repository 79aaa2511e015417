//! The loops that move bytes between a layout and a packed stream.

use std::ptr;

use tutti_mem::Span;

use crate::layout::{Layout, Run, Stretch, find_run, spans};

/// Structures are copied one field at a time, in batches that cover this many bytes and so stay in the first cache.
const BATCH_BYTES: usize = 8 << 10;

/// With fewer items than this in a batch, choosing a loop for each field costs more than it saves.
const LEAST_BATCH: usize = 4;

pub(crate) const PACK: bool = true;
pub(crate) const UNPACK: bool = false;

/// Moves the bytes from the packed `position` on between `layout`, at `origin`, and all of `stream`.
///
/// # Safety
/// The memory of the layout must be valid, and the stream too, for the direction. The bytes must be within the layout.
pub(crate) unsafe fn transfer<const PACKS: bool>(layout: &Layout, origin: *mut u8, position: usize, stream: Span) {
    let mut done = 0;
    while done < stream.len() {
        let stretch = layout.stretch_at(position + done);
        let (memory, packed) = (origin.wrapping_offset(stretch.offset), stream.as_ptr().wrapping_add(done));
        let left = stream.len() - done;
        // SAFETY: each call stays within the stretch, and within what is left of the stream.
        done += unsafe {
            if stretch.skip > 0 || left < stretch.size {
                let len = left.min(stretch.size - stretch.skip);
                match stretch.runs {
                    None => bytes::<PACKS>(memory.wrapping_add(stretch.skip), packed, len),
                    Some(runs) => part_of_leaf::<PACKS>(runs, memory, stretch.skip, packed, len),
                }
                len
            } else {
                let count = stretch.count.min(left / stretch.size);
                leaves::<PACKS>(&stretch, memory, packed, count);
                count * stretch.size
            }
        };
    }
}

/// Moves the first `count` leaves of a stretch.
#[inline]
unsafe fn leaves<const PACKS: bool>(stretch: &Stretch, mut memory: *mut u8, mut packed: *mut u8, mut count: usize) {
    let Stretch { stride, size, .. } = *stretch;
    let column = |memory, packed, len, count| {
        let (memory, packed) = (Walk { at: memory, step: stride }, Walk { at: packed, step: size as isize });
        // SAFETY: this is one run of each of `count` leaves, all of which the caller vouches for.
        unsafe { if PACKS { strided(memory, packed, len, count) } else { strided(packed, memory, len, count) } }
    };
    let Some(runs) = stretch.runs else { return column(memory, packed, size, count) };
    // Far-apart items take about a cache line for each run, however long the stride is.
    let most = BATCH_BYTES / stride.unsigned_abs().min(64 * runs.len()).max(size);
    while count > 0 {
        let batch = if count.min(most) < LEAST_BATCH { 1 } else { count.min(most) };
        if batch == 1 {
            // SAFETY: this is one whole leaf.
            unsafe { part_of_leaf::<PACKS>(runs, memory, 0, packed, size) };
        } else {
            spans(runs).fold(packed, |packed, (offset, len)| {
                column(memory.wrapping_offset(offset), packed, len, batch);
                packed.wrapping_add(len)
            });
        }
        memory = memory.wrapping_offset(stride.wrapping_mul(batch as isize));
        (packed, count) = (packed.wrapping_add(size * batch), count - batch);
    }
}

/// Moves `len` bytes of a leaf, from its packed position `start` on.
unsafe fn part_of_leaf<const PACKS: bool>(runs: &[Run], memory: *mut u8, start: usize, packed: *mut u8, len: usize) {
    let ((first, mut skip), mut position, end) = (find_run(runs, start), start, start + len);
    for run in &runs[first..] {
        let (place, stop) = (memory.wrapping_offset(run.offset).wrapping_add(skip), run.end.min(end));
        // SAFETY: these bytes are in the run, and among the `len` that the caller vouches for.
        unsafe { bytes::<PACKS>(place, packed.wrapping_add(position - start), stop - position) };
        if stop == end {
            break;
        }
        (position, skip) = (stop, 0);
    }
}

#[inline(always)]
unsafe fn bytes<const PACKS: bool>(memory: *mut u8, packed: *mut u8, len: usize) {
    // SAFETY: the caller passes `len` valid bytes on each side.
    let (memory, packed) = unsafe { (Span::from_raw(memory, len), Span::from_raw(packed, len)) };
    if PACKS { packed.copy_from(memory.view()) } else { memory.copy_from(packed.view()) }
}

/// Evenly spaced addresses.
#[derive(Clone, Copy)]
struct Walk {
    at: *mut u8,
    step: isize,
}

impl Walk {
    #[inline(always)]
    fn next(&mut self) -> *mut u8 {
        let next = self.at.wrapping_offset(self.step);
        std::mem::replace(&mut self.at, next)
    }
}

/// Copies `count` blocks of `len` bytes. Up to 64 bytes, a block is one or two moves of a fixed width.
#[inline(never)]
unsafe fn strided(mut from: Walk, mut to: Walk, len: usize, count: usize) {
    // SAFETY: the caller passes `count` valid blocks on each side, and no width exceeds `len`.
    unsafe {
        match len {
            1 => exact::<u8>(from, to, count),
            2 => exact::<u16>(from, to, count),
            4 => exact::<u32>(from, to, count),
            8 => exact::<u64>(from, to, count),
            16 => exact::<[u8; 16]>(from, to, count),
            3 => ends::<u16>(from, to, len, count),
            5..8 => ends::<u32>(from, to, len, count),
            9..16 => ends::<u64>(from, to, len, count),
            17..=32 => ends::<[u8; 16]>(from, to, len, count),
            33..=64 => ends::<[u8; 32]>(from, to, len, count),
            _ => (0..count).for_each(|_| ptr::copy(from.next(), to.next(), len)),
        }
    }
}

/// Bytes that may be padding, and so have no value.
type Raw<Word> = std::mem::MaybeUninit<Word>;

#[inline(always)]
unsafe fn exact<Word>(mut from: Walk, mut to: Walk, count: usize) {
    for _ in 0..count {
        // SAFETY: each block is one word.
        unsafe { to.next().cast::<Raw<Word>>().write_unaligned(from.next().cast::<Raw<Word>>().read_unaligned()) };
    }
}

#[inline(always)]
unsafe fn ends<Word>(mut from: Walk, mut to: Walk, len: usize, count: usize) {
    let last = len - size_of::<Word>();
    for _ in 0..count {
        let (from, to) = (from.next().cast::<Raw<Word>>(), to.next().cast::<Raw<Word>>());
        // SAFETY: a block is one to two words long, so its first and its last word cover it.
        unsafe {
            to.write_unaligned(from.read_unaligned());
            to.byte_add(last).write_unaligned(from.byte_add(last).read_unaligned());
        }
    }
}

//! The loops that move bytes between a layout in host memory and a packed stream.

use tutti_mem::Span;
use tutti_mem::opaque::{self, Word, Word128};

use crate::layout::{Layout, Leaves, Run, find_run};

/// Structures are copied one field at a time, in batches that cover this many bytes and so stay in the first cache.
const BATCH_BYTES: usize = 8 << 10;
/// With fewer items than this in a batch, choosing a loop for each field costs more than it saves.
const LEAST_BATCH: usize = 4;
const CACHE_LINE: usize = 64;

pub(super) const PACK: bool = true;
pub(super) const UNPACK: bool = false;

/// Moves the bytes from `position` on between `layout`, at `origin`, and all of `stream`.
///
/// # Safety
/// The memory of the layout must be valid, and the stream too, for the direction. The bytes must be within the layout.
#[inline]
pub(super) unsafe fn transfer<const PACKS: bool>(layout: &Layout, origin: *mut u8, position: usize, stream: Span) {
    let mut done = 0;
    while done < stream.len() {
        let leaves = layout.leaves_at(position + done);
        let memory = origin.wrapping_offset(leaves.offset);
        let packed = stream.as_ptr().wrapping_add(done);
        let left = stream.len() - done;
        if leaves.skip > 0 || left < leaves.size {
            let len = left.min(leaves.size - leaves.skip);
            // SAFETY: these bytes are within the first leaf, and within what is left of the stream.
            unsafe {
                match leaves.runs {
                    None => move_bytes::<PACKS>(memory.wrapping_add(leaves.skip), packed, len),
                    Some(runs) => move_runs::<PACKS>(runs, memory, leaves.skip, packed, len),
                }
            }
            done += len;
        } else {
            let count = leaves.count.min(left / leaves.size);
            // SAFETY: there are so many leaves, and the stream has room for them.
            unsafe { move_leaves::<PACKS>(&leaves, memory, packed, count) };
            done += count * leaves.size;
        }
    }
}

/// Moves the first `count` of some leaves.
#[inline]
unsafe fn move_leaves<const PACKS: bool>(leaves: &Leaves, memory: *mut u8, packed: *mut u8, mut count: usize) {
    let mut memory = Strided { next: memory, stride: leaves.stride };
    let mut packed = Strided { next: packed, stride: leaves.size as isize };
    let Some(runs) = leaves.runs else {
        // SAFETY: each leaf is one block.
        return unsafe { move_blocks::<PACKS>(memory, packed, leaves.size, count) };
    };
    // Far-apart items take about a cache line for each run, however long the stride is.
    let bytes_per_leaf = leaves.stride.unsigned_abs().min(CACHE_LINE * runs.len()).max(leaves.size);
    let longest_batch = BATCH_BYTES / bytes_per_leaf;
    while count > 0 {
        let mut batch = count.min(longest_batch);
        if batch < LEAST_BATCH {
            batch = 1;
            // SAFETY: this is one whole leaf.
            unsafe { move_runs::<PACKS>(runs, memory.next, 0, packed.next, leaves.size) };
        } else {
            let mut start = 0;
            for run in runs.iter() {
                let len = run.end - start;
                // SAFETY: this is one run of each leaf in the batch.
                unsafe { move_blocks::<PACKS>(memory.shifted(run.offset), packed.shifted(start as isize), len, batch) };
                start = run.end;
            }
        }
        memory.skip(batch);
        packed.skip(batch);
        count -= batch;
    }
}

/// Moves `len` bytes of a leaf, from its position `start` on.
unsafe fn move_runs<const PACKS: bool>(runs: &[Run], memory: *mut u8, start: usize, packed: *mut u8, len: usize) {
    let (first, mut skip) = find_run(runs, start);
    let end = start + len;
    let mut position = start;
    for run in &runs[first..] {
        let in_memory = memory.wrapping_offset(run.offset).wrapping_add(skip);
        let stop = run.end.min(end);
        // SAFETY: these bytes are in the run, and among the `len` that the caller vouches for.
        unsafe { move_bytes::<PACKS>(in_memory, packed.wrapping_add(position - start), stop - position) };
        if stop == end {
            break;
        }
        position = stop;
        skip = 0;
    }
}

#[inline]
unsafe fn move_bytes<const PACKS: bool>(memory: *mut u8, packed: *mut u8, len: usize) {
    // SAFETY: the caller passes `len` valid bytes on each side.
    unsafe { if PACKS { opaque::copy(memory, packed, len) } else { opaque::copy(packed, memory, len) } }
}

#[inline]
unsafe fn move_blocks<const PACKS: bool>(memory: Strided, packed: Strided, len: usize, count: usize) {
    // SAFETY: the caller passes `count` valid blocks on each side.
    unsafe { if PACKS { copy_blocks(memory, packed, len, count) } else { copy_blocks(packed, memory, len, count) } }
}

/// Evenly spaced addresses.
#[derive(Clone, Copy)]
struct Strided {
    next: *mut u8,
    stride: isize,
}

impl Strided {
    fn shifted(self, by: isize) -> Strided {
        Strided { next: self.next.wrapping_offset(by), stride: self.stride }
    }

    fn skip(&mut self, count: usize) {
        self.next = self.next.wrapping_offset(self.stride.wrapping_mul(count as isize));
    }

    fn take(&mut self) -> *mut u8 {
        let address = self.next;
        self.skip(1);
        address
    }
}

/// Copies `count` blocks of `len` bytes. Up to 64 bytes, a block is one or two moves of a fixed width.
#[inline(never)]
unsafe fn copy_blocks(from: Strided, to: Strided, len: usize, count: usize) {
    // SAFETY: the caller passes `count` valid blocks on each side, and no word is wider than `len`.
    unsafe {
        match len {
            1 => for_each_block(from, to, count, |from, to| u8::load(from, 0).store(to, 0)),
            2 => for_each_block(from, to, count, |from, to| u16::load(from, 0).store(to, 0)),
            4 => for_each_block(from, to, count, |from, to| u32::load(from, 0).store(to, 0)),
            8 => for_each_block(from, to, count, |from, to| u64::load(from, 0).store(to, 0)),
            16 => for_each_block(from, to, count, |from, to| Word128::load(from, 0).store(to, 0)),
            3 => for_each_block(from, to, count, |from, to| opaque::copy_ends::<u16>(from, to, len)),
            5..8 => for_each_block(from, to, count, |from, to| opaque::copy_ends::<u32>(from, to, len)),
            9..16 => for_each_block(from, to, count, |from, to| opaque::copy_ends::<u64>(from, to, len)),
            17..=32 => for_each_block(from, to, count, |from, to| opaque::copy_ends::<Word128>(from, to, len)),
            33..=64 => for_each_block(from, to, count, |from, to| opaque::copy_ends::<[Word128; 2]>(from, to, len)),
            _ => for_each_block(from, to, count, |from, to| opaque::memmove(from, to, len)),
        }
    }
}

/// It takes eight blocks at a time, since the compiler does not unroll a loop that has assembly in it.
#[inline]
fn for_each_block(mut from: Strided, mut to: Strided, count: usize, copy: impl Fn(*mut u8, *mut u8)) {
    const UNROLL: usize = 8;
    for _ in 0..count / UNROLL {
        for _ in 0..UNROLL {
            copy(from.take(), to.take());
        }
    }
    for _ in 0..count % UNROLL {
        copy(from.take(), to.take());
    }
}

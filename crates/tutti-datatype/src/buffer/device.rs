//! Moves bytes between a layout on a device and a packed stream on the host, by two-dimensional copies.
//!
//! Of the loops around each run, the longest becomes the rows of one copy, and the others are walked. So a vector takes
//! one copy, an array of structures one for each field, and an `a` by `b` grid of runs the lesser of `a` and `b`. Only an
//! irregular list, or items that overlap, take a copy for each run.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use tutti_base::{Error, Result};
use tutti_mem::{Copy2d, Device, MemoryKind, Pitched, Region, Span};

use crate::layout::{Layout, Shape, find_run};

pub(super) struct DeviceMemory {
    device: Arc<dyn Device>,
    first_failure: OnceLock<Error>,
}

impl DeviceMemory {
    pub fn new(device: Arc<dyn Device>) -> DeviceMemory {
        DeviceMemory { device, first_failure: OnceLock::new() }
    }

    pub fn kind(&self) -> MemoryKind {
        MemoryKind::Device(self.device.id())
    }

    pub fn status(&self) -> Result {
        match self.first_failure.get() {
            Some(error) => Err(error.clone()),
            None => Ok(()),
        }
    }

    /// Packs or unpacks the bytes from `position` on. Even after a failure, packing has written all of `stream`.
    ///
    /// # Safety
    /// As for [`super::host::transfer`], with the layout on this device.
    #[inline(never)]
    pub unsafe fn transfer(&self, packs: bool, layout: &Layout, origin: *mut u8, position: usize, stream: Span) {
        let first = Place { memory: origin, packed: 0 };
        let outcome = visit(layout, position..position + stream.len(), first, Loop::ONCE, &mut |rows| {
            // SAFETY: the rows are bytes of the layout.
            unsafe { self.move_rows(packs, rows, stream) }
        });
        if let Err(error) = outcome {
            self.first_failure.get_or_init(|| error);
            if packs {
                stream.write(0, &vec![0; stream.len()]);
            }
        }
    }

    /// # Safety
    /// Both runs must be valid on this device.
    pub unsafe fn copy_within(&self, from: *mut u8, to: *mut u8, len: usize) {
        let run = |start| Pitched { kind: self.kind(), start, pitch: len };
        // SAFETY: the caller's promise.
        let outcome =
            unsafe { self.device.copy(&Copy2d { source: run(from), target: run(to), row_len: len, rows: 1 }) };
        if let Err(error) = outcome {
            self.first_failure.get_or_init(|| error);
        }
    }

    /// # Safety
    /// The rows must be valid on this device.
    unsafe fn move_rows(&self, packs: bool, rows: Rows, stream: Span) -> Result {
        let Rows { first, len, repeat } = rows;
        // SAFETY: each call covers some of the same rows.
        unsafe {
            if repeat.count == 1 || repeat.stride.unsigned_abs() < len {
                for index in 0..repeat.count {
                    let row = Rows { first: first.after(index, repeat), len, repeat: Loop::adjacent(1, len) };
                    self.copy_rising(packs, row, stream)?;
                }
                Ok(())
            } else if repeat.stride < 0 {
                self.copy_falling(packs, rows, stream)
            } else {
                self.copy_rising(packs, rows, stream)
            }
        }
    }

    /// # Safety
    /// The rows must be valid on this device, and their stride at least their length.
    unsafe fn copy_rising(&self, packs: bool, rows: Rows, stream: Span) -> Result {
        let Rows { first, len, repeat } = rows;
        let packed = stream.slice(first.packed, (repeat.count - 1) * repeat.packed_stride + len);
        let on_host = Pitched { kind: MemoryKind::Host, start: packed.as_ptr(), pitch: repeat.packed_stride };
        let on_device = Pitched { kind: self.kind(), start: first.memory, pitch: repeat.stride as usize };
        let copy = if packs {
            Copy2d { source: on_device, target: on_host, row_len: len, rows: repeat.count }
        } else {
            Copy2d { source: on_host, target: on_device, row_len: len, rows: repeat.count }
        };
        // SAFETY: the caller vouches for the device's rows, and `slice` has checked the host's.
        unsafe { self.device.copy(&copy) }
    }

    /// A pitch cannot be negative, so the device copies from the last row on, and the host turns the rows round.
    ///
    /// # Safety
    /// The rows must be valid on this device, and must not overlap.
    unsafe fn copy_falling(&self, packs: bool, rows: Rows, stream: Span) -> Result {
        let Rows { first, len, repeat } = rows;
        let last_index = repeat.count - 1;
        let stage = Region::scratch(repeat.count * len);
        let in_stage = |index: usize| stage.span().slice((last_index - index) * len, len);
        let in_stream = |index: usize| stream.slice(first.after(index, repeat).packed, len);
        if !packs {
            for index in 0..repeat.count {
                in_stage(index).copy_from(in_stream(index).view());
            }
        }
        let rising = Rows {
            first: Place { memory: first.after(last_index, repeat).memory, packed: 0 },
            len,
            repeat: Loop { count: repeat.count, stride: -repeat.stride, packed_stride: len },
        };
        // SAFETY: these are the same rows.
        unsafe { self.copy_rising(packs, rising, stage.span()) }?;
        if packs {
            for index in 0..repeat.count {
                in_stream(index).copy_from(in_stage(index).view());
            }
        }
        Ok(())
    }
}

/// An address on the device, and an offset in the stream.
#[derive(Clone, Copy)]
struct Place {
    memory: *mut u8,
    packed: usize,
}

impl Place {
    fn moved(self, in_memory: isize, in_stream: usize) -> Place {
        Place { memory: self.memory.wrapping_offset(in_memory), packed: self.packed + in_stream }
    }

    fn after(self, steps: usize, of: Loop) -> Place {
        self.moved(of.stride.wrapping_mul(steps as isize), of.packed_stride * steps)
    }
}

/// Even steps through the memory and the stream.
#[derive(Clone, Copy)]
struct Loop {
    count: usize,
    stride: isize,
    packed_stride: usize,
}

impl Loop {
    const ONCE: Loop = Loop::adjacent(1, 0);

    const fn adjacent(count: usize, len: usize) -> Loop {
        Loop { count, stride: len as isize, packed_stride: len }
    }
}

/// Evenly spaced runs of `len` bytes.
#[derive(Clone, Copy)]
struct Rows {
    first: Place,
    len: usize,
    repeat: Loop,
}

/// Gives `emit` the bytes at the positions `wanted` of a layout, which the loop `repeat` is around.
///
/// `place` has the layout's origin, and the offset in the stream of the first byte that is wanted.
fn visit(
    layout: &Layout,
    wanted: Range<usize>,
    place: Place,
    repeat: Loop,
    emit: &mut dyn FnMut(Rows) -> Result,
) -> Result {
    let mut position = wanted.start;
    while position < wanted.end {
        let here = place.moved(layout.offset, position - wanted.start);
        let left = wanted.end - position;
        position += match &layout.shape {
            Shape::Dense => {
                emit(Rows { first: here.moved(position as isize, 0), len: left, repeat })?;
                left
            }
            Shape::Runs(runs) => {
                let (index, skip) = find_run(runs, position);
                let len = left.min(runs[index].end - position);
                emit(Rows { first: here.moved(runs[index].offset.wrapping_add_unsigned(skip), 0), len, repeat })?;
                len
            }
            Shape::Sequence(parts) => {
                let part = &parts[parts.partition_point(|part| part.start <= position) - 1];
                let skip = position - part.start;
                let len = left.min(part.layout.size - skip);
                visit(&part.layout, skip..skip + len, here, repeat, emit)?;
                len
            }
            Shape::Strided { stride, item, .. } => {
                let first = here.moved(stride.wrapping_mul((position / item.size) as isize), 0);
                let skip = position % item.size;
                if skip > 0 || left < item.size {
                    let len = left.min(item.size - skip);
                    visit(item, skip..skip + len, first, repeat, emit)?;
                    len
                } else {
                    let items = Loop { count: left / item.size, stride: *stride, packed_stride: item.size };
                    let (longer, shorter) = if items.count > repeat.count { (items, repeat) } else { (repeat, items) };
                    for index in 0..shorter.count {
                        visit(item, 0..item.size, first.after(index, shorter), longer, emit)?;
                    }
                    items.count * item.size
                }
            }
        };
    }
    Ok(())
}

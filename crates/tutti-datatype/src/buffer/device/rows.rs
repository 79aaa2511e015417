//! A layout as a list of two-dimensional copies.
//!
//! Of the loops around each run, the longest becomes the rows of one copy, and the others are walked. So a vector takes
//! one copy, an array of structures one for each field, and an `a` by `b` grid of runs the lesser of `a` and `b`. A list
//! that repeats a pattern takes one for each run of the pattern.

use std::ops::{ControlFlow, Range};

use tutti_mem::{MemoryKind, Pitched, Span};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::layout::{Layout, Shape, find_run};

/// The longest pattern that is looked for in a list, in runs.
const LONGEST_PATTERN: usize = 16;

/// Evenly spaced runs of `len` bytes.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub(super) struct Rows {
    pub first: Place,
    pub len: usize,
    pub repeat: Loop,
}

/// An address on the device, and an offset in the packed stream.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub(super) struct Place {
    pub address: usize,
    pub packed: usize,
}

/// Even steps through the memory and the stream.
#[derive(Clone, Copy, PartialEq, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub(super) struct Loop {
    pub count: usize,
    pub stride: isize,
    pub packed_stride: usize,
}

/// The bytes at the positions `wanted` of a layout. The rows of an entry never overlap, and its packed offset counts from
/// the first of those bytes. `None` if more than `most` entries come up.
pub(super) fn rows_of(layout: &Layout, origin: usize, wanted: Range<usize>, most: usize) -> Option<Vec<Rows>> {
    let mut list = Vec::new();
    let mut add = |rows: Rows| {
        if rows.repeat.count > 1 && rows.repeat.stride.unsigned_abs() >= rows.len {
            list.push(rows);
        } else {
            list.extend(rows.runs());
        }
        if list.len() > most { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    visit(layout, wanted, Place { address: origin, packed: 0 }, Loop::once(0), &mut add).continue_value()?;
    Some(if list.len() > 1 { fold_patterns(&list) } else { list })
}

impl Rows {
    /// Each row alone.
    pub fn runs(self) -> impl Iterator<Item = Rows> {
        let Rows { first, len, repeat } = self;
        (0..repeat.count).map(move |index| Rows { first: first.after(index, repeat), len, repeat: Loop::once(len) })
    }

    /// A pitch cannot be negative, so such rows are copied from the last on, and the host turns them round.
    pub fn is_falling(&self) -> bool {
        self.repeat.stride < 0
    }

    /// Reverses the order of the rows in the stream.
    pub fn turn_round(&self, stream: Span) {
        let row = |index| stream.slice(self.first.after(index, self.repeat).packed, self.len);
        let mut kept = vec![0; self.len];
        for low in 0..self.repeat.count / 2 {
            let high = self.repeat.count - 1 - low;
            row(low).view().read(0, &mut kept);
            row(low).copy_from(row(high).view());
            row(high).write(0, &kept);
        }
    }

    /// The rows on the device, from the lowest on.
    pub fn in_memory(&self, kind: MemoryKind) -> Pitched {
        let lowest = if self.is_falling() { self.first.after(self.repeat.count - 1, self.repeat) } else { self.first };
        Pitched { kind, start: lowest.address, pitch: self.repeat.stride.unsigned_abs() }
    }

    /// The rows in a packed stream that lies at `start`.
    pub fn in_stream(&self, kind: MemoryKind, start: usize) -> Pitched {
        Pitched { kind, start: start + self.first.packed, pitch: self.repeat.packed_stride }
    }
}

impl Place {
    fn moved(self, in_memory: isize, in_stream: usize) -> Place {
        Place { address: self.address.wrapping_add_signed(in_memory), packed: self.packed + in_stream }
    }

    fn after(self, steps: usize, of: Loop) -> Place {
        self.moved(of.stride.wrapping_mul(steps as isize), of.packed_stride * steps)
    }
}

impl Loop {
    pub const fn once(len: usize) -> Loop {
        Loop { count: 1, stride: len as isize, packed_stride: len }
    }
}

/// Joins the single runs that repeat a pattern.
fn fold_patterns(mut list: &[Rows]) -> Vec<Rows> {
    let mut folded = Vec::new();
    while let Some(first) = list.first() {
        // Of equals, this gives the last, which is the longest pattern.
        let patterns = (1..=LONGEST_PATTERN).filter_map(|period| Some((period, repetition(list, period)?)));
        let Some((period, repeat)) = patterns.max_by_key(|(_, repeat)| repeat.count) else {
            folded.push(*first);
            list = &list[1..];
            continue;
        };
        folded.extend(list[..period].iter().map(|run| Rows { repeat, ..*run }));
        list = &list[period * repeat.count..];
    }
    folded
}

/// How the first `period` entries recur, if they are single runs and do.
fn repetition(list: &[Rows], period: usize) -> Option<Loop> {
    let second = list.get(period)?.first;
    let stride = second.address.wrapping_sub(list[0].first.address) as isize;
    let packed_stride = second.packed.checked_sub(list[0].first.packed)?;
    let recurs = |(run, next): &(&Rows, &Rows)| {
        let expected = run.first.moved(stride, packed_stride);
        let are_alike = run.repeat.count == 1 && next.repeat.count == 1 && next.len == run.len;
        let is_in_step = next.first.address == expected.address && next.first.packed == expected.packed;
        are_alike && is_in_step && run.len <= stride.unsigned_abs()
    };
    let count = 1 + list.iter().zip(&list[period..]).take_while(recurs).count() / period;
    (count > 1).then_some(Loop { count, stride, packed_stride })
}

/// Gives `emit` the bytes at the positions `wanted` of a layout, which the loop `repeat` is around.
///
/// `place` has the layout's origin, and the offset in the stream of the first byte that is wanted.
fn visit(
    layout: &Layout,
    wanted: Range<usize>,
    place: Place,
    repeat: Loop,
    emit: &mut dyn FnMut(Rows) -> ControlFlow<()>,
) -> ControlFlow<()> {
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
    ControlFlow::Continue(())
}

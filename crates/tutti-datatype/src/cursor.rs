//! Walks the places of a datatype's bytes without touching them.

use std::ops::Range;
use std::sync::Arc;

use tutti_base::Result;

use crate::checked::too_large;
use crate::datatype::Datatype;
use crate::layout::{Layout, Run, find_run, run_len};

/// The displacement and the length of each run of adjacent bytes, in packed order. Runs that touch come as one.
#[derive(Clone, Debug)]
pub struct Cursor {
    layout: Layout,
    /// The packed positions of the next byte and of the end.
    position: usize,
    end: usize,
    place: Place,
}

/// `count` runs of `len` bytes, which start `stride` apart.
#[derive(Clone, Copy, Debug)]
pub struct Series {
    pub offset: isize,
    pub len: usize,
    pub count: usize,
    pub stride: isize,
}

impl Series {
    #[inline]
    pub fn offsets(self) -> impl Iterator<Item = isize> {
        (0..self.count as isize).map(move |index| self.offset.wrapping_add(self.stride.wrapping_mul(index)))
    }
}

/// A byte within some [`crate::layout::Leaves`].
#[derive(Clone, Debug, Default)]
struct Place {
    /// The displacement of the leaf.
    offset: isize,
    /// Leaves left, with this one. At 0, the next ones must be looked up.
    count: usize,
    stride: isize,
    size: usize,
    runs: Option<Arc<[Run]>>,
    run: usize,
    /// Bytes of the run that are behind.
    skip: usize,
}

impl Place {
    fn at(layout: &Layout, position: usize) -> Place {
        let leaves = layout.leaves_at(position);
        let (run, skip) = match leaves.runs {
            Some(runs) => find_run(runs, leaves.skip),
            None => (0, leaves.skip),
        };
        let runs = leaves.runs.cloned();
        Place { offset: leaves.offset, count: leaves.count, stride: leaves.stride, size: leaves.size, runs, run, skip }
    }

    #[inline]
    fn skip_leaves(&mut self, count: usize) {
        self.offset = self.offset.wrapping_add(self.stride.wrapping_mul(count as isize));
        self.count -= count;
        self.run = 0;
    }
}

impl Datatype {
    /// The runs of the `len` packed bytes from `offset` on, in a stream of as many items as that takes.
    pub fn cursor(&self, offset: usize, len: usize) -> Result<Cursor> {
        let end = offset.checked_add(len).ok_or_else(too_large)?;
        if len > 0 && self.size() == 0 {
            return Err(too_large());
        }
        let layout = self.layout_of(end.div_ceil(self.size().max(1)))?;
        Ok(Cursor::new(layout, offset..end))
    }
}

impl Cursor {
    #[inline]
    pub(crate) fn new(layout: Layout, packed: Range<usize>) -> Cursor {
        Cursor { layout, position: packed.start, end: packed.end, place: Place::default() }
    }

    /// The next run, with those of its kind that follow it at even steps.
    #[inline]
    pub fn next_series(&mut self) -> Option<Series> {
        if self.position >= self.end {
            return None;
        }
        let (offset, len) = self.current();
        let left = self.end - self.position;
        let is_whole_leaf = self.place.runs.is_none() && self.place.skip == 0 && len <= left;
        if !is_whole_leaf || self.place.count == 1 {
            return Some(Series { offset, len: self.advance(len), count: 1, stride: 0 });
        }
        let count = self.place.count.min(left / len);
        self.place.skip_leaves(count);
        self.position += count * len;
        Some(Series { offset, len, count, stride: self.place.stride })
    }

    /// The displacement and the length of what is left of the current run, whatever the end.
    #[inline]
    fn current(&mut self) -> (isize, usize) {
        if self.place.count == 0 {
            self.place = Place::at(&self.layout, self.position);
        }
        let place = &self.place;
        let start = place.offset.wrapping_add_unsigned(place.skip);
        match &place.runs {
            None => (start, place.size - place.skip),
            Some(runs) => (start.wrapping_add(runs[place.run].offset), run_len(runs, place.run) - place.skip),
        }
    }

    /// Moves past the current run, of which `len` bytes are left, and tells how many of them are before the end.
    #[inline]
    fn advance(&mut self, len: usize) -> usize {
        let place = &mut self.place;
        place.run += 1;
        place.skip = 0;
        if place.runs.as_ref().is_none_or(|runs| place.run == runs.len()) {
            place.skip_leaves(1);
        }
        let len = len.min(self.end - self.position);
        self.position += len;
        len
    }
}

impl Iterator for Cursor {
    type Item = (isize, usize);

    #[inline]
    fn next(&mut self) -> Option<(isize, usize)> {
        if self.position >= self.end {
            return None;
        }
        // Most runs are one of many whole blocks, with a gap behind it.
        let place = &mut self.place;
        let is_block = place.count > 1 && place.runs.is_none() && place.skip == 0;
        if is_block && place.stride != place.size as isize && place.size <= self.end - self.position {
            let run = (place.offset, place.size);
            place.skip_leaves(1);
            self.position += place.size;
            return Some(run);
        }
        let (start, len) = self.current();
        let mut total = self.advance(len);
        while self.position < self.end {
            let (offset, len) = self.current();
            if offset != start.wrapping_add_unsigned(total) {
                break;
            }
            total += self.advance(len);
        }
        Some((start, total))
    }
}

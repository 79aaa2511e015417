//! Walks the places of a datatype's bytes without touching them.

use std::sync::Arc;

use tutti_base::Result;

use crate::datatype::Datatype;
use crate::layout::{Layout, Run, find_run};
use crate::typemap::too_large;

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

/// A byte within a [`crate::layout::Stretch`].
#[derive(Clone, Debug, Default)]
struct Place {
    offset: isize,
    /// Leaves left, with this one.
    count: usize,
    stride: isize,
    size: usize,
    runs: Option<Arc<[Run]>>,
    run: usize,
    /// Bytes of the run that are behind.
    skip: usize,
}

impl Datatype {
    /// The runs of the `len` packed bytes from `offset` on, in a stream of as many items as that takes.
    pub fn cursor(&self, offset: usize, len: usize) -> Result<Cursor> {
        let end = offset.checked_add(len).filter(|_| len == 0 || self.size() > 0).ok_or_else(too_large)?;
        let layout = self.layout_of(end.div_ceil(self.size().max(1)))?;
        Ok(Cursor { layout, position: offset, end, place: Place::default() })
    }

    /// The layout of `count` items.
    pub(crate) fn layout_of(&self, count: usize) -> Result<Layout> {
        self.footprint(count)?;
        Ok(self.map().layout.repeated(count, self.extent()))
    }
}

impl Cursor {
    /// The next run, with those of its kind that follow it at even steps.
    #[inline]
    pub fn next_series(&mut self) -> Option<Series> {
        let (offset, len) = (self.position < self.end).then(|| self.current())?;
        let (place, left) = (&mut self.place, self.end - self.position);
        if place.count == 1 || place.runs.is_some() || place.skip > 0 || left < len {
            return Some(Series { offset, len: self.advance(len), count: 1, stride: 0 });
        }
        let (count, stride) = (place.count.min(left / len), place.stride);
        (place.offset, place.count) = (offset.wrapping_add(stride.wrapping_mul(count as isize)), place.count - count);
        self.position += count * len;
        Some(Series { offset, len, count, stride })
    }

    /// What is left of the current run, whatever the end.
    #[inline]
    fn current(&mut self) -> (isize, usize) {
        if self.place.count == 0 {
            let found = self.layout.stretch_at(self.position);
            let (run, skip) = found.runs.map_or((0, found.skip), |runs| find_run(runs, found.skip));
            let (offset, runs) = (found.offset, found.runs.cloned());
            self.place = Place { offset, count: found.count, stride: found.stride, size: found.size, runs, run, skip };
        }
        let place = &self.place;
        let (offset, len) = match (&place.runs, place.run) {
            (None, _) => (0, place.size),
            (Some(runs), 0) => (runs[0].offset, runs[0].end),
            (Some(runs), index) => (runs[index].offset, runs[index].end - runs[index - 1].end),
        };
        (place.offset.wrapping_add(offset).wrapping_add_unsigned(place.skip), len - place.skip)
    }

    /// Moves past the current run, of which `len` bytes are left, and tells how many of them are before the end.
    #[inline]
    fn advance(&mut self, len: usize) -> usize {
        let (place, len) = (&mut self.place, len.min(self.end - self.position));
        (place.run, place.skip) = (place.run + 1, 0);
        if place.runs.as_ref().is_none_or(|runs| place.run == runs.len()) {
            (place.offset, place.count, place.run) = (place.offset.wrapping_add(place.stride), place.count - 1, 0);
        }
        self.position += len;
        len
    }
}

impl Iterator for Cursor {
    type Item = (isize, usize);

    #[inline]
    fn next(&mut self) -> Option<(isize, usize)> {
        let mut run = None;
        while self.position < self.end {
            let (offset, len) = self.current();
            let (start, total) = run.get_or_insert((offset, 0));
            if start.wrapping_add_unsigned(*total) != offset {
                break;
            }
            *total += self.advance(len);
        }
        run
    }
}

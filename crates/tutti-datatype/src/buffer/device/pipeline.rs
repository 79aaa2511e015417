//! Moves packed bytes between a device and the host in long chunks, however short the parts are that callers ask for.
//!
//! While the host works on one chunk, the device copies the next.

use std::collections::VecDeque;
use std::ops::Range;

use tutti_base::Result;
use tutti_mem::{Copy2d, Copying, Device, MemoryKind, Span, Stage, View};

use super::cover::Cover;
use super::rows::{Rows, rows_of};
use crate::layout::Layout;

/// How many chunks a transfer holds at most.
const DEPTH: usize = 2;

/// A layout on a device.
#[derive(Clone, Copy)]
pub(in crate::buffer) struct Items<'a> {
    pub device: &'a Device,
    pub layout: &'a Layout,
    pub origin: usize,
}

/// Dropping it waits for its copies, and forgets what has not been started.
#[derive(Default)]
pub(super) struct Pipeline {
    /// What has been read ahead, in order.
    reading: VecDeque<Chunk>,
    filling: Option<Chunk>,
    writing: VecDeque<Chunk>,
}

/// Some packed bytes, at the start of a stage.
struct Chunk {
    /// It is dropped first, as it uses the stage.
    copying: Option<Copying>,
    stage: Stage,
    positions: Range<usize>,
    /// The rows that must be turned round once they have been read.
    falling: Vec<Rows>,
}

impl Pipeline {
    /// Fills `into` with the bytes from `position` on, and reads ahead up to `end`.
    ///
    /// # Safety
    /// The items must be readable until the pipeline is finished or dropped.
    pub unsafe fn read(&mut self, items: Items, mut position: usize, mut into: Span, end: usize) -> Result {
        while !into.is_empty() {
            if self.reading.front().is_some_and(|chunk| !chunk.positions.contains(&position)) {
                self.reading.clear();
            }
            let mut next = self.reading.back().map_or(position, |chunk| chunk.positions.end);
            while self.reading.len() < DEPTH && next < end {
                let positions = next..end.min(next + Stage::BYTES);
                next = positions.end;
                // SAFETY: the caller's promise.
                self.reading.push_back(unsafe { Chunk::start_reading(items, positions) }?);
            }
            let chunk = &mut self.reading[0];
            chunk.wait()?;
            let len = into.len().min(chunk.positions.end - position);
            into.copy_from(chunk.stage.span().view().slice(position - chunk.positions.start, len));
            into = into.slice(len, into.len() - len);
            position += len;
            if position == chunk.positions.end {
                self.reading.pop_front();
            }
        }
        Ok(())
    }

    /// Takes `from` as the bytes from `position` on. They are surely stored only after [`Pipeline::finish`].
    ///
    /// # Safety
    /// The items must be writable until the pipeline is finished or dropped.
    pub unsafe fn write(&mut self, items: Items, mut position: usize, mut from: View) -> Result {
        while !from.is_empty() {
            if self.filling.as_ref().is_some_and(|chunk| chunk.positions.end != position) {
                // SAFETY: the caller's promise.
                unsafe { self.flush(items) }?;
            }
            let chunk = match &mut self.filling {
                Some(chunk) => chunk,
                none => none.insert(Chunk::new(items.device, position..position)?),
            };
            let len = from.len().min(Stage::BYTES - chunk.positions.len());
            chunk.stage.span().slice(chunk.positions.len(), len).copy_from(from.slice(0, len));
            from = from.slice(len, from.len() - len);
            position += len;
            chunk.positions.end = position;
            if chunk.positions.len() == Stage::BYTES {
                // SAFETY: the caller's promise.
                unsafe { self.flush(items) }?;
            }
        }
        Ok(())
    }

    /// Completes all copies.
    ///
    /// # Safety
    /// The items are those of the earlier calls.
    pub unsafe fn finish(mut self, items: Items) -> Result {
        // SAFETY: the promise that came with the bytes.
        unsafe { self.flush(items) }?;
        self.writing.iter_mut().try_for_each(Chunk::wait)
    }

    unsafe fn flush(&mut self, items: Items) -> Result {
        let Some(mut chunk) = self.filling.take() else { return Ok(()) };
        let mut copies = Vec::new();
        for rows in chunk.rows(items) {
            if rows.is_falling() {
                rows.turn_round(chunk.stage.span());
            }
            let read = chunk.copy_of(&rows, items.device);
            copies.push(Copy2d { source: read.target, target: read.source, ..read });
        }
        // SAFETY: the caller vouches for the rows, and the chunk keeps its stage.
        chunk.copying = Some(unsafe { items.device.start(&copies) }?);
        self.writing.push_back(chunk);
        if self.writing.len() == DEPTH {
            self.writing[0].wait()?;
            self.writing.pop_front();
        }
        Ok(())
    }
}

impl Chunk {
    fn new(device: &Device, positions: Range<usize>) -> Result<Chunk> {
        Ok(Chunk { copying: None, stage: device.stage()?, positions, falling: Vec::new() })
    }

    unsafe fn start_reading(items: Items, positions: Range<usize>) -> Result<Chunk> {
        let mut chunk = Chunk::new(items.device, positions)?;
        let list = chunk.rows(items);
        if let Some(cover) = Cover::plan(items.device, &list, chunk.positions.len()) {
            // SAFETY: the caller vouches for the rows.
            unsafe { cover.read(items.device, chunk.stage.span()) }?;
            return Ok(chunk);
        }
        let copies: Vec<Copy2d> = list.iter().map(|rows| chunk.copy_of(rows, items.device)).collect();
        // SAFETY: the caller vouches for the rows, and the chunk keeps its stage.
        chunk.copying = Some(unsafe { items.device.start(&copies) }?);
        chunk.falling = list.into_iter().filter(Rows::is_falling).collect();
        Ok(chunk)
    }

    fn rows(&self, items: Items) -> Vec<Rows> {
        rows_of(items.layout, items.origin, self.positions.clone(), usize::MAX).expect("there is no limit")
    }

    /// From the device to the stage.
    fn copy_of(&self, rows: &Rows, device: &Device) -> Copy2d {
        let target = rows.in_stream(MemoryKind::Host, self.stage.span().as_ptr().expose_provenance());
        Copy2d { source: rows.in_memory(device.kind()), target, row_len: rows.len, rows: rows.repeat.count }
    }

    fn wait(&mut self) -> Result {
        if let Some(copying) = &mut self.copying {
            copying.wait()?;
        }
        for rows in self.falling.drain(..) {
            rows.turn_round(self.stage.span());
        }
        Ok(())
    }
}

//! Frames that wait for room.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use crate::frame::Frame;
use crate::operation::OperationId;

#[derive(Default)]
pub(crate) struct Backlog {
    frames: VecDeque<Frame>,
    /// How many frames have left. A frame's number is this plus its place in the queue.
    popped: usize,
    /// The numbers of the frames of sends, up to the number `indexed`. It is filled only when a send is cancelled.
    numbers: FxHashMap<OperationId, usize>,
    indexed: usize,
}

impl Backlog {
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.frames.is_empty()
    }

    pub(crate) fn push(&mut self, frame: Frame) {
        self.frames.push_back(frame);
    }

    pub(crate) fn front(&self) -> Option<&Frame> {
        self.frames.front()
    }

    pub(crate) fn pop(&mut self) -> Option<Frame> {
        let frame = self.frames.pop_front()?;
        if self.popped < self.indexed
            && let Some(send) = frame.send()
        {
            self.numbers.remove(&send);
        }
        self.popped += 1;
        Some(frame)
    }

    /// Makes the frame of a send let go of the user's memory, by taking a copy of it.
    pub(crate) fn release(&mut self, send: OperationId) {
        for number in self.indexed.max(self.popped)..self.popped + self.frames.len() {
            self.numbers.extend(self.frames[number - self.popped].send().map(|send| (send, number)));
        }
        self.indexed = self.popped + self.frames.len();
        if let Some(number) = self.numbers.remove(&send)
            && let Some(payload) = &mut self.frames[number - self.popped].payload
        {
            payload.buffer = payload.buffer.snapshot().into();
        }
    }
}

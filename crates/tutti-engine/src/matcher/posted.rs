//! Receives that wait for a message.

use std::hash::Hash;

use super::index::Index;
use super::queue::{Glance, Queue};
use crate::envelope::{Envelope, Pattern};

pub(crate) struct Posted<T> {
    queue: Queue<(Pattern, T)>,
    by_pattern: Index<Pattern>,
    /// A bit for each shape of wildcards that has been indexed, which spares a lookup for the others.
    shapes: u8,
    by_receive: Index<T>,
}

impl<T: Copy + Eq + Hash> Posted<T> {
    pub(crate) fn new() -> Self {
        Posted { queue: Queue::new(), by_pattern: Index::new(), shapes: 0, by_receive: Index::new() }
    }

    #[inline]
    pub(crate) fn push(&mut self, pattern: Pattern, receive: T) {
        self.queue.push((pattern, receive));
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.queue.len()
    }

    /// Removes the oldest receive that accepts `envelope`.
    #[inline(always)]
    pub(crate) fn take(&mut self, envelope: Envelope) -> Option<T> {
        match self.queue.pop_if(|(pattern, _)| pattern.matches(envelope)) {
            Some((_, receive)) => Some(receive),
            None => self.take_later(envelope),
        }
    }

    pub(crate) fn remove(&mut self, receive: T) {
        self.by_receive.catch_up(&self.queue, |(_, each)| *each);
        if let Some(position) = self.by_receive.oldest(&self.queue, receive) {
            self.queue.remove(position);
        }
    }

    #[inline(never)]
    fn take_later(&mut self, envelope: Envelope) -> Option<T> {
        let position = match self.queue.glance(|(pattern, _)| pattern.matches(envelope)) {
            Glance::Found(position) => position,
            Glance::Absent => return None,
            Glance::Unknown => self.look_up(envelope)?,
        };
        Some(self.queue.remove(position).1)
    }

    fn look_up(&mut self, envelope: Envelope) -> Option<usize> {
        self.by_pattern.catch_up(&self.queue, |(pattern, _)| {
            self.shapes |= 1 << pattern.shape();
            *pattern
        });
        let shapes = (0..Pattern::SHAPES).filter(|shape| self.shapes & 1 << shape != 0);
        shapes.filter_map(|shape| self.by_pattern.oldest(&self.queue, envelope.pattern(shape))).min()
    }
}

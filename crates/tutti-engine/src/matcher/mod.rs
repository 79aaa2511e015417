//! Pairs messages with receives in the order that MPI demands, in constant time.
//!
//! Both sides wait in a [`Queue`], in order of arrival. A search first looks at the few oldest entries, so ordinary
//! traffic never hashes. Only a miss brings an [`Index`] up to date and asks it.

mod queue;
#[cfg(test)]
mod tests;

use queue::{Index, Queue};

use crate::{Envelope, Pattern};

/// Receives that wait for a message.
pub(crate) struct Posted<T> {
    queue: Queue<(Pattern, T)>,
    index: Index,
}

impl<T: Copy + PartialEq> Posted<T> {
    pub(crate) fn new() -> Self {
        Posted { queue: Queue::new(), index: Index::default() }
    }

    #[inline]
    pub(crate) fn push(&mut self, pattern: Pattern, receive: T) {
        self.queue.push((pattern, receive));
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }

    /// Removes the oldest receive that accepts `envelope`.
    #[inline(always)]
    pub(crate) fn take(&mut self, envelope: Envelope) -> Option<T> {
        let oldest = self.queue.pop_if(|(pattern, _)| pattern.matches(envelope));
        oldest.map(|(_, receive)| receive).or_else(|| self.take_later(envelope))
    }

    #[inline(never)]
    fn take_later(&mut self, envelope: Envelope) -> Option<T> {
        let glance = self.queue.glance(|(pattern, _)| pattern.matches(envelope));
        let position = glance.unwrap_or_else(|| self.look_up(envelope))?;
        Some(self.queue.remove(position).1)
    }

    fn look_up(&mut self, envelope: Envelope) -> Option<usize> {
        self.index.catch_up(&self.queue, |(pattern, _)| *pattern);
        (0..Pattern::SHAPES).filter_map(|shape| self.index.oldest(&self.queue, envelope.pattern(shape))).min()
    }

    pub(crate) fn remove(&mut self, receive: T) {
        if let Some(position) = self.queue.position(|(_, each)| *each == receive) {
            self.queue.remove(position);
        }
    }
}

/// Messages that wait for a receive.
pub(crate) struct Unexpected<T> {
    queue: Queue<(Envelope, T)>,
    /// Each is built only when a receive with that shape of wildcards asks.
    indexes: [Index; Pattern::SHAPES],
}

impl<T> Unexpected<T> {
    pub(crate) fn new() -> Self {
        Unexpected { queue: Queue::new(), indexes: Default::default() }
    }

    #[inline]
    pub(crate) fn push(&mut self, envelope: Envelope, message: T) {
        self.queue.push((envelope, message));
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }

    /// The oldest message that `pattern` accepts.
    pub(crate) fn peek(&mut self, pattern: Pattern) -> Option<&T> {
        self.find(pattern).and_then(|position| self.queue.get(position)).map(|(_, message)| message)
    }

    #[inline]
    pub(crate) fn take(&mut self, pattern: Pattern) -> Option<T> {
        self.find(pattern).map(|position| self.queue.remove(position).1)
    }

    /// Removes the oldest message that is `wanted`, in linear time.
    pub(crate) fn take_if(&mut self, wanted: impl Fn(&T) -> bool) -> Option<T> {
        self.queue.position(|(_, message)| wanted(message)).map(|position| self.queue.remove(position).1)
    }

    #[inline]
    fn find(&mut self, pattern: Pattern) -> Option<usize> {
        (!self.queue.is_empty()).then_some(())?;
        self.queue.glance(|(envelope, _)| pattern.matches(*envelope)).unwrap_or_else(|| self.look_up(pattern))
    }

    #[inline(never)]
    fn look_up(&mut self, pattern: Pattern) -> Option<usize> {
        let index = &mut self.indexes[pattern.shape()];
        index.catch_up(&self.queue, |(envelope, _)| envelope.pattern(pattern.shape()));
        index.oldest(&self.queue, pattern)
    }
}

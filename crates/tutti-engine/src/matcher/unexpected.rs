//! Messages that wait for a receive.

use std::hash::Hash;

use super::index::Index;
use super::queue::{Glance, Queue};
use crate::envelope::{Envelope, Pattern};

/// A message can also be found by a `Key` of its own, as when its sender cancels it.
pub(crate) struct Unexpected<T, Key> {
    queue: Queue<(Envelope, T)>,
    /// Each is built only when a receive with that shape of wildcards asks.
    by_pattern: [Index<Pattern>; Pattern::SHAPES],
    by_key: Index<Key>,
}

impl<T, Key: Eq + Hash> Unexpected<T, Key> {
    pub(crate) fn new() -> Self {
        Unexpected { queue: Queue::new(), by_pattern: std::array::from_fn(|_| Index::new()), by_key: Index::new() }
    }

    #[inline]
    pub(crate) fn push(&mut self, envelope: Envelope, message: T) {
        self.queue.push((envelope, message));
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.queue.len() == 0
    }

    /// The oldest message that `pattern` accepts.
    pub(crate) fn peek(&mut self, pattern: Pattern) -> Option<&T> {
        let position = self.find(pattern)?;
        self.queue.get(position).map(|(_, message)| message)
    }

    #[inline]
    pub(crate) fn take(&mut self, pattern: Pattern) -> Option<T> {
        let position = self.find(pattern)?;
        Some(self.queue.remove(position).1)
    }

    /// `key_of` must be the same function at every call.
    pub(crate) fn take_by_key(&mut self, key: Key, key_of: impl Fn(&T) -> Key) -> Option<T> {
        self.by_key.catch_up(&self.queue, |(_, message)| key_of(message));
        let position = self.by_key.oldest(&self.queue, key)?;
        Some(self.queue.remove(position).1)
    }

    /// Oldest first.
    pub(crate) fn iter(&self) -> impl Iterator<Item = &T> {
        self.queue.iter().map(|(_, message)| message)
    }

    /// Oldest first.
    pub(crate) fn take_all(&mut self) -> Vec<T> {
        std::iter::from_fn(|| self.queue.pop_if(|_| true)).map(|(_, message)| message).collect()
    }

    #[inline]
    fn find(&mut self, pattern: Pattern) -> Option<usize> {
        if self.is_empty() {
            return None;
        }
        match self.queue.glance(|(envelope, _)| pattern.matches(*envelope)) {
            Glance::Found(position) => Some(position),
            Glance::Absent => None,
            Glance::Unknown => self.look_up(pattern),
        }
    }

    #[inline(never)]
    fn look_up(&mut self, pattern: Pattern) -> Option<usize> {
        let index = &mut self.by_pattern[pattern.shape()];
        index.catch_up(&self.queue, |(envelope, _)| envelope.pattern(pattern.shape()));
        index.oldest(&self.queue, pattern)
    }
}

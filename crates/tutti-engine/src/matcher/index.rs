//! A lazy index over a queue.

use std::collections::hash_map::Entry;
use std::hash::Hash;

use rustc_hash::FxHashMap;

use super::queue::Queue;

/// Chains the positions of a queue by key. It learns of removals only when it meets their holes.
pub(super) struct Index<Key> {
    chains: FxHashMap<Key, Chain>,
    /// For each position indexed so far, the next one in its chain.
    next: Vec<u32>,
    epoch: u64,
}

#[derive(Clone, Copy)]
struct Chain {
    first: u32,
    last: u32,
}

impl<Key: Eq + Hash> Index<Key> {
    pub(super) fn new() -> Self {
        Index { chains: FxHashMap::default(), next: Vec::new(), epoch: 0 }
    }

    pub(super) fn catch_up<T>(&mut self, queue: &Queue<T>, mut key_of: impl FnMut(&T) -> Key) {
        if self.epoch != queue.epoch() {
            self.chains.clear();
            // Clearing takes time in proportion to the capacity, which one burst must not fix for ever.
            self.chains.shrink_to(32 * queue.end());
            self.chains.reserve(queue.len());
            self.next.clear();
            self.epoch = queue.epoch();
        }
        for position in self.next.len() as u32..queue.end() as u32 {
            self.next.push(0);
            let Some(entry) = queue.get(position as usize) else { continue };
            let chain = self.chains.entry(key_of(entry)).or_insert(Chain { first: position, last: position });
            self.next[chain.last as usize] = position;
            chain.last = position;
        }
    }

    pub(super) fn oldest<T>(&mut self, queue: &Queue<T>, key: Key) -> Option<usize> {
        let Entry::Occupied(mut chain) = self.chains.entry(key) else { return None };
        loop {
            let Chain { first, last } = *chain.get();
            if queue.get(first as usize).is_some() {
                return Some(first as usize);
            }
            if first == last {
                chain.remove();
                return None;
            }
            chain.get_mut().first = self.next[first as usize];
        }
    }
}

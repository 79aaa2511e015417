//! A queue from which any entry can be removed, and a lazy index over it.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use crate::Pattern;

/// Comparing this many entries costs about as much as one insertion into an index.
const GLANCE: usize = 8;

/// Removal leaves a hole. Holes are closed once they far outnumber the entries, which changes all positions.
pub(super) struct Queue<T> {
    entries: Vec<Option<T>>,
    /// The position of the oldest entry.
    start: usize,
    live: usize,
    /// Counts the changes of positions, so that an index can tell that it is out of date.
    epoch: u64,
}

impl<T> Queue<T> {
    pub(super) fn new() -> Self {
        Queue { entries: Vec::new(), start: 0, live: 0, epoch: 0 }
    }

    #[inline]
    pub(super) fn push(&mut self, entry: T) {
        self.entries.push(Some(entry));
        self.live += 1;
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.live == 0
    }

    #[inline]
    pub(super) fn get(&self, position: usize) -> Option<&T> {
        self.entries[position].as_ref()
    }

    /// As [`Queue::position`], but gives no answer at all if the oldest few entries do not settle it.
    #[inline]
    pub(super) fn glance(&self, wanted: impl Fn(&T) -> bool) -> Option<Option<usize>> {
        let end = self.entries.len().min(self.start + GLANCE);
        let found = (self.start..end).find(|&position| self.get(position).is_some_and(&wanted));
        (found.is_some() || end == self.entries.len()).then_some(found)
    }

    pub(super) fn position(&self, wanted: impl Fn(&T) -> bool) -> Option<usize> {
        (self.start..self.entries.len()).find(|&position| self.get(position).is_some_and(&wanted))
    }

    /// Removes the oldest entry, if it is `wanted`.
    #[inline(always)]
    pub(super) fn pop_if(&mut self, wanted: impl Fn(&T) -> bool) -> Option<T> {
        let entry = self.entries.get_mut(self.start)?.take_if(|entry| wanted(entry))?;
        self.start += 1;
        self.tidy();
        Some(entry)
    }

    #[inline]
    pub(super) fn remove(&mut self, position: usize) -> T {
        let entry = self.entries[position].take().expect("a position is that of an entry");
        self.tidy();
        entry
    }

    /// Follows a removal.
    #[inline(always)]
    fn tidy(&mut self) {
        self.live -= 1;
        if self.live == 0 {
            self.entries.clear();
            self.renumbered();
        } else if self.entries.len() > 4 * self.live + 64 {
            self.close_holes();
        } else {
            while let Some(None) = self.entries.get(self.start) {
                self.start += 1;
            }
        }
    }

    #[cold]
    fn close_holes(&mut self) {
        self.entries.retain(Option::is_some);
        self.renumbered();
    }

    #[inline]
    fn renumbered(&mut self) {
        self.start = 0;
        self.epoch += 1;
    }
}

/// Chains the positions of a queue by key. It learns of removals only when it meets their holes.
#[derive(Default)]
pub(super) struct Index {
    /// The first and last position of each chain.
    chains: FxHashMap<Pattern, (u32, u32)>,
    /// For each position indexed so far, the next one in its chain.
    next: Vec<u32>,
    /// A bit for each shape among the keys, which spares a lookup for the others.
    shapes: u8,
    epoch: u64,
}

impl Index {
    pub(super) fn catch_up<T>(&mut self, queue: &Queue<T>, key: impl Fn(&T) -> Pattern) {
        if self.epoch != queue.epoch {
            self.chains.clear();
            // Clearing takes time in proportion to the capacity, which one burst must not fix for ever.
            self.chains.shrink_to(32 * queue.entries.len());
            self.next.clear();
            (self.shapes, self.epoch) = (0, queue.epoch);
        }
        for position in self.next.len() as u32..queue.entries.len() as u32 {
            self.next.push(0);
            let Some(key) = queue.get(position as usize).map(&key) else { continue };
            self.shapes |= 1 << key.shape();
            let append = |(_, last): &mut (u32, u32)| self.next[std::mem::replace(last, position) as usize] = position;
            self.chains.entry(key).and_modify(append).or_insert((position, position));
        }
    }

    pub(super) fn oldest<T>(&mut self, queue: &Queue<T>, key: Pattern) -> Option<usize> {
        if self.shapes & 1 << key.shape() == 0 {
            return None;
        }
        let Entry::Occupied(mut chain) = self.chains.entry(key) else { return None };
        loop {
            let (first, last) = *chain.get();
            if queue.get(first as usize).is_some() {
                return Some(first as usize);
            }
            if first == last {
                chain.remove();
                return None;
            }
            chain.get_mut().0 = self.next[first as usize];
        }
    }
}

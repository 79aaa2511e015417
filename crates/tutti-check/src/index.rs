//! Finds, among many sets of bytes, one that shares a byte with another set.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::footprint::Footprint;

/// A search gives up after so many entries, or after so many steps through their runs. Only sets that lie within each
/// other's bounds take more than a few.
const MAX_CANDIDATES: usize = 256;
const MAX_STEPS: usize = 1 << 16;

/// The entries are sorted by the logarithm of their span, and then by their start. So each class has a short range of
/// entries that can reach a given byte.
pub(crate) struct Index<T> {
    entries: BTreeMap<Key, (Footprint, T)>,
    class_sizes: [u32; usize::BITS as usize],
    /// A bit for each class that has entries.
    classes: usize,
    insertions: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Key {
    class: u32,
    start: usize,
    number: u64,
}

impl<T> Index<T> {
    pub const fn new() -> Index<T> {
        Index { entries: BTreeMap::new(), class_sizes: [0; usize::BITS as usize], classes: 0, insertions: 0 }
    }

    /// An empty set is left out.
    pub fn insert(&mut self, footprint: Footprint, value: T) -> Option<Key> {
        let bounds = footprint.bounds()?;
        self.insertions += 1;
        let key = Key { class: bounds.len().ilog2(), start: bounds.start, number: self.insertions };
        self.class_sizes[key.class as usize] += 1;
        self.classes |= 1 << key.class;
        self.entries.insert(key, (footprint, value));
        Some(key)
    }

    pub fn remove(&mut self, key: Key) {
        if self.entries.remove(&key).is_some() {
            self.class_sizes[key.class as usize] -= 1;
            if self.class_sizes[key.class as usize] == 0 {
                self.classes &= !(1 << key.class);
            }
        }
    }

    /// A `wanted` entry with the first bytes that it shares. Of entries with one start, it tries the newest first.
    pub fn find(&self, footprint: &Footprint, mut wanted: impl FnMut(&T) -> bool) -> Option<(&T, Range<usize>)> {
        let bounds = footprint.bounds()?;
        let mut steps = 0;
        let mut classes = self.classes;
        while classes != 0 {
            let class = classes.trailing_zeros();
            classes &= classes - 1;
            let longest = usize::MAX >> (usize::BITS - 1 - class);
            let first = Key { class, start: bounds.start.saturating_sub(longest), number: 0 };
            let end = Key { class, start: bounds.end, number: 0 };
            for (_, (theirs, value)) in self.entries.range(first..end).rev().take(MAX_CANDIDATES) {
                if !wanted(value) {
                    continue;
                }
                if let Some(shared) = footprint.first_shared(theirs) {
                    return Some((value, shared));
                }
                steps += footprint.runs().len().min(theirs.runs().len());
                if steps > MAX_STEPS.max(8 * footprint.runs().len()) {
                    return None;
                }
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_a_shared_byte_whenever_a_bitmap_does() {
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut index = Index::new();
            let mut model: Vec<(Key, u128)> = Vec::new();
            for _ in 0..60 {
                let mut run = || {
                    let start = random.usize(..120);
                    start..start + random.usize(1..8)
                };
                let runs = [run(), run()];
                let runs = &runs[..random.usize(1..=2)];
                let bits = runs.iter().cloned().flatten().fold(0u128, |bits, byte| bits | 1 << byte);
                let footprint: Footprint = runs.iter().cloned().collect();
                let named: usize = runs.iter().map(Range::len).sum();
                assert_eq!(footprint.repeated.is_some(), named > bits.count_ones() as usize, "seed {seed}");
                match index.find(&footprint, |_| true) {
                    Some((theirs, shared)) => assert_eq!(shared.start, u128::trailing_zeros(theirs & bits) as usize),
                    None => assert!(model.iter().all(|(_, theirs)| theirs & bits == 0), "seed {seed}"),
                }
                model.push((index.insert(footprint, bits).unwrap(), bits));
                if model.len() > 5 {
                    index.remove(model.swap_remove(random.usize(..model.len())).0);
                }
            }
        }
    }

    #[test]
    fn a_search_among_100_000_buffers_looks_at_a_few() {
        let mut index = Index::new();
        let mut looks = 0;
        for start in (0..100_000).map(|number| 8 * number) {
            let footprint: Footprint = std::iter::once(start..start + 8).collect();
            let count = |_: &()| {
                looks += 1;
                true
            };
            assert!(index.find(&footprint, count).is_none());
            index.insert(footprint, ());
        }
        assert!(looks <= 200_000, "{looks} looks");
    }
}

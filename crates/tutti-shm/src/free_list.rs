//! The free ranges of one chunk of a heap. Each step takes logarithmic time.

use std::collections::{BTreeMap, BTreeSet};

pub(crate) struct FreeList {
    /// The length of each range, by its offset.
    by_offset: BTreeMap<usize, usize>,
    /// Each range's length and offset.
    by_len: BTreeSet<(usize, usize)>,
}

impl FreeList {
    pub(crate) fn new(len: usize) -> FreeList {
        FreeList { by_offset: [(0, len)].into(), by_len: [(len, 0)].into() }
    }

    /// The offset of `len` bytes, from the shortest range that has them.
    pub(crate) fn take(&mut self, len: usize) -> Option<usize> {
        let &(room, offset) = self.by_len.range((len, 0)..).next()?;
        self.remove(offset, room);
        if room > len {
            self.insert(offset + len, room - len);
        }
        Some(offset)
    }

    pub(crate) fn give_back(&mut self, mut offset: usize, mut len: usize) {
        if let Some(&next_len) = self.by_offset.get(&(offset + len)) {
            self.remove(offset + len, next_len);
            len += next_len;
        }
        if let Some((&previous, &previous_len)) = self.by_offset.range(..offset).next_back()
            && previous + previous_len == offset
        {
            self.remove(previous, previous_len);
            offset = previous;
            len += previous_len;
        }
        self.insert(offset, len);
    }

    fn insert(&mut self, offset: usize, len: usize) {
        self.by_offset.insert(offset, len);
        self.by_len.insert((len, offset));
    }

    fn remove(&mut self, offset: usize, len: usize) {
        self.by_offset.remove(&offset);
        self.by_len.remove(&(len, offset));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_byte_is_given_twice_and_all_come_back() {
        for seed in 0..50 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut list = FreeList::new(1000);
            let mut is_used = [false; 1000];
            let mut taken = Vec::new();
            for _ in 0..500 {
                let len = random.usize(1..60);
                if random.bool() && !taken.is_empty() {
                    let (offset, len) = taken.swap_remove(random.usize(..taken.len()));
                    is_used[offset..][..len].fill(false);
                    list.give_back(offset, len);
                } else if let Some(offset) = list.take(len) {
                    assert!(!is_used[offset..][..len].contains(&true), "seed {seed}");
                    is_used[offset..][..len].fill(true);
                    taken.push((offset, len));
                } else {
                    assert!(is_used.windows(len).all(|range| range.contains(&true)), "seed {seed}");
                }
            }
            for (offset, len) in taken {
                list.give_back(offset, len);
            }
            assert_eq!(list.take(1000), Some(0), "seed {seed}");
        }
    }
}

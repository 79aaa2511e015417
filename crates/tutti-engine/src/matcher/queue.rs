//! A queue from which any entry can be removed.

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

pub(super) enum Glance {
    Found(usize),
    Absent,
    Unknown,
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
    pub(super) fn len(&self) -> usize {
        self.live
    }

    /// The position of the next entry.
    pub(super) fn end(&self) -> usize {
        self.entries.len()
    }

    pub(super) fn epoch(&self) -> u64 {
        self.epoch
    }

    #[inline]
    pub(super) fn get(&self, position: usize) -> Option<&T> {
        self.entries[position].as_ref()
    }

    /// Oldest first.
    pub(super) fn iter(&self) -> impl Iterator<Item = &T> {
        self.entries[self.start..].iter().flatten()
    }

    /// Looks for the oldest entry that is `wanted`, among the first few only.
    #[inline]
    pub(super) fn glance(&self, wanted: impl Fn(&T) -> bool) -> Glance {
        let end = self.entries.len().min(self.start + GLANCE);
        match (self.start..end).find(|&position| self.get(position).is_some_and(&wanted)) {
            Some(position) => Glance::Found(position),
            None if end == self.entries.len() => Glance::Absent,
            None => Glance::Unknown,
        }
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

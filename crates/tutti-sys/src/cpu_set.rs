//! Sets of CPUs, however many the host has.

use std::ffi::c_ulong;
use std::{fmt, io};

/// No kernel can be built for as many. It bounds what a list may ask for.
pub const MAX_CPUS: u32 = 1 << 16;

const WORD_BITS: u32 = c_ulong::BITS;

/// Hardware threads, by the numbers that Linux gives them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CpuSet {
    /// The kernel's mask. The last word is never zero.
    words: Vec<c_ulong>,
}

impl CpuSet {
    /// Those that this thread may run on.
    pub fn own() -> io::Result<CpuSet> {
        let mut words: Vec<c_ulong> = vec![0; 1024 / WORD_BITS as usize];
        // SAFETY: the call writes no more than the size that it is given.
        while unsafe { libc::sched_getaffinity(0, size_of_val(&words[..]), words.as_mut_ptr().cast()) } != 0 {
            // The kernel refuses a mask that has no room for every CPU that the host could have.
            let cause = io::Error::last_os_error();
            if cause.raw_os_error() != Some(libc::EINVAL) || words.len() as u32 * WORD_BITS >= MAX_CPUS {
                return Err(cause);
            }
            words.resize(2 * words.len(), 0);
        }
        while words.last() == Some(&0) {
            words.pop();
        }
        Ok(CpuSet { words })
    }

    /// Keeps this thread on them. It makes one system call and nothing else, so it may follow a `fork`.
    pub fn bind(&self) -> io::Result<()> {
        // SAFETY: the call reads no more than the size that it is given.
        match unsafe { libc::sched_setaffinity(0, size_of_val(&self.words[..]), self.words.as_ptr().cast()) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }

    /// Reads a list such as `0-3,8`.
    pub fn parse(list: &str) -> Option<CpuSet> {
        let mut set = CpuSet::default();
        for range in list.trim().split_terminator(',') {
            let (first, last) = range.split_once('-').unwrap_or((range, range));
            let first: u32 = first.parse().ok()?;
            let last: u32 = last.parse().ok().filter(|last| (first..MAX_CPUS).contains(last))?;
            set.extend(first..=last);
        }
        Some(set)
    }

    pub fn contains(&self, cpu: u32) -> bool {
        self.words.get((cpu / WORD_BITS) as usize).is_some_and(|word| word >> (cpu % WORD_BITS) & 1 == 1)
    }

    pub fn len(&self) -> usize {
        self.words.iter().map(|word| word.count_ones() as usize).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    /// In rising order.
    pub fn iter(&self) -> impl Iterator<Item = u32> {
        (0..self.words.len() as u32 * WORD_BITS).filter(|cpu| self.contains(*cpu))
    }

    pub fn first(&self) -> Option<u32> {
        self.iter().next()
    }

    pub fn is_subset(&self, other: &CpuSet) -> bool {
        self.words.len() <= other.words.len()
            && self.words.iter().zip(&other.words).all(|(ours, theirs)| ours & !theirs == 0)
    }

    pub fn overlaps(&self, other: &CpuSet) -> bool {
        self.words.iter().zip(&other.words).any(|(ours, theirs)| ours & theirs != 0)
    }
}

impl Extend<u32> for CpuSet {
    fn extend<I: IntoIterator<Item = u32>>(&mut self, cpus: I) {
        for cpu in cpus {
            let index = (cpu / WORD_BITS) as usize;
            if index >= self.words.len() {
                self.words.resize(index + 1, 0);
            }
            self.words[index] |= 1 << (cpu % WORD_BITS);
        }
    }
}

impl FromIterator<u32> for CpuSet {
    fn from_iter<I: IntoIterator<Item = u32>>(cpus: I) -> CpuSet {
        let mut set = CpuSet::default();
        set.extend(cpus);
        set
    }
}

/// As a list such as `0-3,8`.
impl fmt::Display for CpuSet {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let cpus: Vec<u32> = self.iter().collect();
        let mut separator = "";
        for run in cpus.chunk_by(|before, after| before + 1 == *after) {
            match run {
                [first, .., last] => write!(out, "{separator}{first}-{last}")?,
                _ => write!(out, "{separator}{}", run[0])?,
            }
            separator = ",";
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_comes_back_as_it_was_written() {
        for list in ["", "0", "0-3,8", "63-64,1023-1025,4095"] {
            assert_eq!(CpuSet::parse(list).unwrap().to_string(), list);
        }
        for bad in ["a", "3-1", "1,,2", "-1", "0-65536"] {
            assert_eq!(CpuSet::parse(bad), None, "{bad}");
        }
    }

    #[test]
    fn sets_of_different_lengths_compare() {
        let [short, long, far] = ["1", "1,2000", "2000"].map(|list| CpuSet::parse(list).unwrap());
        assert!(short.is_subset(&long) && !long.is_subset(&short) && !far.is_subset(&short));
        assert!(long.overlaps(&short) && !far.overlaps(&short));
    }

    #[test]
    fn a_thread_has_the_cpus_that_it_was_bound_to() {
        let last = CpuSet::from_iter(CpuSet::own().unwrap().iter().last());
        last.bind().unwrap();
        assert_eq!(CpuSet::own().unwrap(), last);
    }
}

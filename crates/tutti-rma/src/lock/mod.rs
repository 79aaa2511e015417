//! The words that guard one rank's memory in a window.
//!
//! Origins on its host take them directly, and the rank itself takes them for origins that send messages. So locks are
//! exclusive and accumulates atomic, whatever mix of paths leads there.
//!
//! An adapter's atomics are not atomic with a processor's. So each lock has a second word, its claims, which only
//! adapters change. As in Dekker's algorithm, whoever wants the lock first changes the word of its own side, and then
//! reads the other. If that is in conflict, it undoes its change.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};

use tutti_base::Result;
use tutti_core::{Comm, until};
use tutti_engine::Config;
use tutti_mem::{Overlaid, Region};

// The words. Each group has a pair of cache lines to itself.
/// [`EXCLUSIVE`], or the number of shared holders.
const WINDOW_LOCK: usize = 0;
/// A bit for each process of the host that waits for the window lock. Many may share one.
const WAITERS: usize = 1;
/// The sum of the weights of the origins that hold or try the window lock through an adapter.
const WINDOW_CLAIMS: usize = 2;
const ATOMICS_LOCK: usize = 16;
const ATOMICS_CLAIMS: usize = 17;

const EXCLUSIVE: u64 = 1 << 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LockKind {
    Exclusive,
    Shared,
}

/// Where an adapter finds a lock, in bytes from the start of the words.
#[derive(Clone, Copy)]
pub(crate) struct LockOffsets {
    pub holders: usize,
    pub claims: usize,
}

pub(crate) struct LockWords(Overlaid<AtomicU64>);

/// While it lives, nobody else makes an atomic access to the rank's memory.
pub(crate) struct AtomicsGuard<'a>(&'a AtomicU64);

/// Those who waited for a lock when it was released.
#[must_use]
pub(crate) struct Waiters(u64);

impl LockKind {
    /// What a holder adds to a word.
    pub(crate) fn weight(self) -> u64 {
        if self == LockKind::Exclusive { EXCLUSIVE } else { 1 }
    }

    /// Whether none of those who have added to a word is in conflict with a lock of this kind.
    pub(crate) fn is_allowed_by(self, word: u64) -> bool {
        if self == LockKind::Exclusive { word == 0 } else { word < EXCLUSIVE }
    }
}

impl LockWords {
    pub const BYTES: usize = 256;
    pub const WINDOW: LockOffsets = LockOffsets { holders: 8 * WINDOW_LOCK, claims: 8 * WINDOW_CLAIMS };
    pub const ATOMICS: LockOffsets = LockOffsets { holders: 8 * ATOMICS_LOCK, claims: 8 * ATOMICS_CLAIMS };

    /// Zeroes mean that nothing is locked.
    pub fn new(memory: &Region) -> LockWords {
        LockWords(Overlaid::new(memory.slice(0, LockWords::BYTES)))
    }

    /// If it fails, the process with this index on the host is woken at the next release by a processor. An adapter
    /// wakes nobody, but a process that has one never sleeps for long.
    ///
    /// A shared lock does not wait behind a waiting exclusive one. `MPI_Win_lock_all` takes its locks in any order, so
    /// that could deadlock.
    pub fn try_lock(&self, kind: LockKind, local_index: u32) -> bool {
        let take = |lock: u64| kind.is_allowed_by(lock).then(|| lock + kind.weight());
        let attempt = || {
            if self.0[WINDOW_LOCK].fetch_update(SeqCst, SeqCst, take).is_err() {
                return false;
            }
            let is_allowed = kind.is_allowed_by(self.0[WINDOW_CLAIMS].load(SeqCst));
            if !is_allowed {
                self.0[WINDOW_LOCK].fetch_sub(kind.weight(), SeqCst);
            }
            is_allowed
        };
        if attempt() {
            return true;
        }
        if self.0[WAITERS].load(SeqCst) & waiter_bit(local_index) != 0 {
            return false;
        }
        self.0[WAITERS].fetch_or(waiter_bit(local_index), SeqCst);
        attempt()
    }

    pub fn lock(&self, comm: &Comm, kind: LockKind) -> Result {
        let local_index = comm.runtime().engine().config().local_index;
        if self.try_lock(kind, local_index) {
            return Ok(());
        }
        comm.block_on(until(|| self.try_lock(kind, local_index).then_some(Ok(()))))
    }

    pub fn unlock(&self, kind: LockKind) -> Option<Waiters> {
        self.0[WINDOW_LOCK].fetch_sub(kind.weight(), SeqCst);
        if self.0[WAITERS].load(SeqCst) == 0 {
            return None;
        }
        Some(Waiters(self.0[WAITERS].swap(0, SeqCst)))
    }

    #[inline(always)]
    pub fn try_lock_atomics(&self) -> Option<AtomicsGuard<'_>> {
        let word = &self.0[ATOMICS_LOCK];
        // Pairs with the release when the guard is dropped.
        word.compare_exchange(0, 1, SeqCst, Relaxed).ok()?;
        let guard = AtomicsGuard(word);
        (self.0[ATOMICS_CLAIMS].load(SeqCst) == 0).then_some(guard)
    }

    /// Nobody waits for anything but an adapter while holding this lock.
    #[inline(always)]
    pub fn lock_atomics(&self, comm: &Comm) -> Result<AtomicsGuard<'_>> {
        match self.try_lock_atomics() {
            Some(guard) => Ok(guard),
            None => self.wait_for_atomics(comm),
        }
    }

    #[cold]
    fn wait_for_atomics(&self, comm: &Comm) -> Result<AtomicsGuard<'_>> {
        // Looking first leaves the cache line with its holder.
        let is_free = || self.0[ATOMICS_LOCK].load(Relaxed) == 0;
        comm.block_on(until(|| if is_free() { self.try_lock_atomics().map(Ok) } else { None }))
    }
}

impl Drop for AtomicsGuard<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.store(0, Release);
    }
}

impl Waiters {
    pub fn wake(self, config: &Config) {
        for local_index in 0..config.segment.local_size() {
            if self.0 & waiter_bit(local_index) != 0 {
                config.segment.control_block(local_index).doorbell.ring();
            }
        }
    }
}

fn waiter_bit(local_index: u32) -> u64 {
    1 << (local_index % u64::BITS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_claim_keeps_out_the_processors_that_are_in_conflict_with_it() {
        let words = LockWords::new(&Region::try_zeroed(LockWords::BYTES).unwrap());
        for claimed in [LockKind::Exclusive, LockKind::Shared] {
            words.0[LockWords::WINDOW.claims / 8].store(claimed.weight(), SeqCst);
            assert!(!words.try_lock(LockKind::Exclusive, 0));
            assert_eq!(words.0[LockWords::WINDOW.holders / 8].load(SeqCst), 0);
            assert_eq!(words.try_lock(LockKind::Shared, 0), claimed == LockKind::Shared);
        }
        words.0[LockWords::ATOMICS.claims / 8].store(LockKind::Exclusive.weight(), SeqCst);
        assert!(words.try_lock_atomics().is_none());
        words.0[LockWords::ATOMICS.claims / 8].store(0, SeqCst);
        assert!(words.try_lock_atomics().is_some());
    }

    #[test]
    fn a_lock_is_given_exactly_when_no_holder_conflicts_and_its_waiters_are_named() {
        for seed in 0..50 {
            let mut random = fastrand::Rng::with_seed(seed);
            let words = LockWords::new(&Region::try_zeroed(LockWords::BYTES).unwrap());
            let mut holders = Vec::new();
            let mut waiters = 0;
            for _ in 0..300 {
                if !holders.is_empty() && random.bool() {
                    let woken = words.unlock(holders.swap_remove(random.usize(..holders.len())));
                    assert_eq!(woken.map_or(0, |woken| woken.0), std::mem::take(&mut waiters), "seed {seed}");
                    continue;
                }
                let kind = if random.bool() { LockKind::Exclusive } else { LockKind::Shared };
                let local_index = random.u32(..200);
                let is_free = holders.iter().all(|held| *held == LockKind::Shared && kind == LockKind::Shared);
                assert_eq!(words.try_lock(kind, local_index), is_free, "seed {seed}");
                if is_free {
                    holders.push(kind);
                } else {
                    waiters |= waiter_bit(local_index);
                }
            }
        }
    }
}

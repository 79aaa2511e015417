//! How a processor takes and releases the locks. The model compiles this file against loom.

use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};

use super::atomic::AtomicU64;

// The words. Each group has a pair of cache lines to itself.
/// [`EXCLUSIVE`], or the number of shared holders.
pub(super) const WINDOW_LOCK: usize = 0;
/// A bit for each process of the host that waits for the window lock. Many may share one.
const WAITERS: usize = 1;
/// The sum of the weights of the origins that hold or try the window lock through an adapter.
pub(super) const WINDOW_CLAIMS: usize = 2;
pub(super) const ATOMICS_LOCK: usize = 16;
pub(super) const ATOMICS_CLAIMS: usize = 17;

const EXCLUSIVE: u64 = 1 << 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LockKind {
    Exclusive,
    Shared,
}

#[derive(Clone, Copy)]
pub(super) struct Words<'a>(pub &'a [AtomicU64]);

/// While it lives, nobody else makes an atomic access to the rank's memory.
pub(crate) struct AtomicsGuard<'a>(&'a AtomicU64);

/// Those who waited for a lock when it was released.
#[must_use]
pub(crate) struct Waiters(pub(super) u64);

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

impl<'a> Words<'a> {
    /// A shared lock does not wait behind a waiting exclusive one. `MPI_Win_lock_all` takes its locks in any order, so
    /// that could deadlock.
    pub fn try_lock(self, kind: LockKind, local_index: u32) -> bool {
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

    pub fn unlock(self, kind: LockKind) -> Option<Waiters> {
        self.0[WINDOW_LOCK].fetch_sub(kind.weight(), SeqCst);
        if self.0[WAITERS].load(SeqCst) == 0 {
            return None;
        }
        Some(Waiters(self.0[WAITERS].swap(0, SeqCst)))
    }

    #[inline(always)]
    pub fn try_lock_atomics(self) -> Option<AtomicsGuard<'a>> {
        let word = &self.0[ATOMICS_LOCK];
        // Pairs with the release when the guard is dropped.
        word.compare_exchange(0, 1, SeqCst, Relaxed).ok()?;
        let guard = AtomicsGuard(word);
        (self.0[ATOMICS_CLAIMS].load(SeqCst) == 0).then_some(guard)
    }
}

impl Drop for AtomicsGuard<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.store(0, Release);
    }
}

pub(super) fn waiter_bit(local_index: u32) -> u64 {
    1 << (local_index % u64::BITS)
}

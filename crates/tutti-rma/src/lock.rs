//! The words that guard one rank's memory in a window.
//!
//! Origins on its host take them directly, and the rank itself takes them for origins that send messages. So locks are
//! exclusive and accumulates atomic, whatever mix of paths leads there.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

use tutti_base::Result;
use tutti_core::{Comm, until};
use tutti_engine::Config;
use tutti_mem::{Overlaid, Region};

// The words. Each group has a pair of cache lines to itself.
/// [`EXCLUSIVE`], or the number of shared holders.
const WINDOW_LOCK: usize = 0;
/// A bit for each process of the host that waits for the window lock. Many may share one.
const WAITERS: usize = 1;
const ATOMICS_LOCK: usize = 16;

const EXCLUSIVE: u64 = 1 << 63;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LockKind {
    Exclusive,
    Shared,
}

pub(crate) struct LockWords(Overlaid<AtomicU64>);

/// While it lives, nobody else makes an atomic access to the rank's memory.
pub(crate) struct AtomicsGuard<'a>(&'a AtomicU64);

/// Those who waited for a lock when it was released.
#[must_use]
pub(crate) struct Waiters(u64);

impl LockWords {
    pub const BYTES: usize = 256;

    /// Zeroes mean that nothing is locked.
    pub fn new(memory: &Region) -> LockWords {
        LockWords(Overlaid::new(memory.slice(0, LockWords::BYTES)))
    }

    /// If it fails, the process with this index on the host is woken at the next release.
    ///
    /// A shared lock does not wait behind a waiting exclusive one. `MPI_Win_lock_all` takes its locks in any order, so
    /// that could deadlock.
    pub fn try_lock(&self, kind: LockKind, local_index: u32) -> bool {
        let take = |lock: u64| match kind {
            LockKind::Exclusive if lock == 0 => Some(EXCLUSIVE),
            LockKind::Shared if lock & EXCLUSIVE == 0 => Some(lock + 1),
            _ => None,
        };
        let attempt = || self.0[WINDOW_LOCK].fetch_update(SeqCst, SeqCst, take).is_ok();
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
        self.0[WINDOW_LOCK].fetch_sub(if kind == LockKind::Exclusive { EXCLUSIVE } else { 1 }, SeqCst);
        if self.0[WAITERS].load(SeqCst) == 0 {
            return None;
        }
        Some(Waiters(self.0[WAITERS].swap(0, SeqCst)))
    }

    #[inline(always)]
    pub fn try_lock_atomics(&self) -> Option<AtomicsGuard<'_>> {
        let word = &self.0[ATOMICS_LOCK];
        // Pairs with the release when the guard is dropped.
        word.compare_exchange(0, 1, Acquire, Relaxed).ok().map(|_| AtomicsGuard(word))
    }

    /// Nobody waits for anything while holding this lock.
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

//! The words that guard one rank's memory in a window.
//!
//! Origins on its host take them directly, and the rank itself takes them for origins that send messages. So locks are
//! exclusive and accumulates atomic, whatever mix of paths leads there.
//!
//! An adapter's atomics are not atomic with a processor's. So each lock has a second word, its claims, which only
//! adapters change. As in Dekker's algorithm, whoever wants the lock first changes the word of its own side, and then
//! reads the other. If that is in conflict, it undoes its change.

mod atomic;
mod claims;
#[cfg(test)]
mod model;
mod words;

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

pub(crate) use claims::{LockOffsets, RemoteWords};
use tutti_base::Result;
use tutti_core::{Comm, until};
use tutti_engine::Config;
use tutti_mem::{Overlaid, Region};
pub(crate) use words::AtomicsGuard;
pub use words::LockKind;
use words::{ATOMICS_LOCK, Waiters, Words, waiter_bit};

pub(crate) struct LockWords(Overlaid<AtomicU64>);

impl LockWords {
    pub const BYTES: usize = 256;

    /// Zeroes mean that nothing is locked.
    pub fn new(memory: &Region) -> LockWords {
        LockWords(Overlaid::new(memory.slice(0, LockWords::BYTES)))
    }

    /// If it fails, the process with this index on the host is woken at the next release by a processor. An adapter
    /// wakes nobody, but a process that has one never sleeps for long.
    pub fn try_lock(&self, kind: LockKind, local_index: u32) -> bool {
        Words(&self.0).try_lock(kind, local_index)
    }

    pub fn lock(&self, comm: &Comm, kind: LockKind) -> Result {
        let local_index = comm.runtime().engine().config().local_index;
        if self.try_lock(kind, local_index) {
            return Ok(());
        }
        comm.block_on(until(|| self.try_lock(kind, local_index).then_some(Ok(()))))
    }

    pub fn unlock(&self, kind: LockKind) -> Option<Waiters> {
        Words(&self.0).unlock(kind)
    }

    #[inline(always)]
    pub fn try_lock_atomics(&self) -> Option<AtomicsGuard<'_>> {
        Words(&self.0).try_lock_atomics()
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

impl Waiters {
    pub fn wake(self, config: &Config) {
        for local_index in 0..config.segment.local_size() {
            if self.0 & waiter_bit(local_index) != 0 {
                config.segment.control_block(local_index).doorbell.ring();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::Ordering::SeqCst;

    use super::*;

    #[test]
    fn a_claim_keeps_out_the_processors_that_are_in_conflict_with_it() {
        let words = LockWords::new(&Region::try_zeroed(LockWords::BYTES).unwrap());
        for claimed in [LockKind::Exclusive, LockKind::Shared] {
            words.0[LockOffsets::WINDOW.claims / 8].store(claimed.weight(), SeqCst);
            assert!(!words.try_lock(LockKind::Exclusive, 0));
            assert_eq!(words.0[LockOffsets::WINDOW.holders / 8].load(SeqCst), 0);
            assert_eq!(words.try_lock(LockKind::Shared, 0), claimed == LockKind::Shared);
        }
        words.0[LockOffsets::ATOMICS.claims / 8].store(LockKind::Exclusive.weight(), SeqCst);
        assert!(words.try_lock_atomics().is_none());
        words.0[LockOffsets::ATOMICS.claims / 8].store(0, SeqCst);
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

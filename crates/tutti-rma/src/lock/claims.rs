//! How an origin takes and releases the locks through adapters. The model compiles this file against loom.

use tutti_base::Result;

use super::words::{ATOMICS_CLAIMS, ATOMICS_LOCK, LockKind, WINDOW_CLAIMS, WINDOW_LOCK};

/// Where an adapter finds a lock, in bytes from the start of the words.
#[derive(Clone, Copy)]
pub(crate) struct LockOffsets {
    pub holders: usize,
    pub claims: usize,
}

impl LockOffsets {
    pub const WINDOW: LockOffsets = LockOffsets { holders: 8 * WINDOW_LOCK, claims: 8 * WINDOW_CLAIMS };
    pub const ATOMICS: LockOffsets = LockOffsets { holders: 8 * ATOMICS_LOCK, claims: 8 * ATOMICS_CLAIMS };
}

/// One target's lock words, as adapters reach them. Each access is complete at the target when it returns.
pub(crate) trait RemoteWords {
    /// Gives the word's old value.
    fn add(&self, offset: usize, operand: u64) -> Result<u64>;

    fn load(&self, offset: usize) -> Result<u64>;

    /// Says false, having changed nothing, if anybody holds the lock in conflict, or tries to.
    fn try_lock(&self, lock: LockOffsets, kind: LockKind) -> Result<bool> {
        let is_free =
            kind.is_allowed_by(self.add(lock.claims, kind.weight())?) && kind.is_allowed_by(self.load(lock.holders)?);
        if !is_free {
            self.unlock(lock, kind)?;
        }
        Ok(is_free)
    }

    fn unlock(&self, lock: LockOffsets, kind: LockKind) -> Result {
        self.add(lock.claims, kind.weight().wrapping_neg()).map(drop)
    }
}

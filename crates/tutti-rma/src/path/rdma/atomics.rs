//! Takes a target's locks through the adapters, and makes atomic operations under them. Each step is waited for.

use tutti_base::Result;
use tutti_core::Comm;
use tutti_engine::{Attached, Attempt, Pending, RemoteAccess};
use tutti_mem::Region;
use zerocopy::IntoBytes;

use super::transfers::{insist, started};
use crate::lock::{LockKind, LockOffsets, RemoteWords};
use crate::op::Operation;

/// One target's lock words.
pub(super) struct RemoteLocks<'a> {
    pub comm: &'a Comm,
    pub rank: u32,
    pub words: Attached,
}

impl RemoteLocks<'_> {
    /// Completes an operation on one run at `offset`. Says false, having done nothing, if the atomics lock is taken.
    pub fn try_atomically(&self, memory: Attached, offset: usize, operation: &Operation) -> Result<bool> {
        if !self.try_lock(LockOffsets::ATOMICS, LockKind::Exclusive)? {
            return Ok(false);
        }
        let changed = self.change(memory, offset, operation);
        changed.and(self.unlock(LockOffsets::ATOMICS, LockKind::Exclusive)).map(|()| true)
    }

    fn change(&self, memory: Attached, offset: usize, operation: &Operation) -> Result {
        let before = Region::scratch(operation.len);
        self.access(memory, offset, RemoteAccess::Read { into: before.clone() })?;
        let after = Region::copy_of(before.view());
        operation.apply(&after.clone().into());
        if after.view().has_bytes_of(before.view()) {
            return Ok(());
        }
        self.access(memory, offset, RemoteAccess::Write { from: after.slice(0, operation.written) })?;
        self.complete(|| self.comm.runtime().engine().flush(memory))
    }

    fn access(&self, memory: Attached, offset: usize, access: RemoteAccess) -> Result {
        self.complete(|| self.comm.runtime().engine().access(memory, offset, access.clone()))
    }

    fn complete(&self, attempt: impl Fn() -> Attempt) -> Result {
        let handle = started(insist(self.comm, self.rank, attempt)?, self.rank)?;
        let mut pending = Pending::new(self.comm.runtime().engine(), handle);
        self.comm.wait_for_peer(self.rank, || pending.test())?.error.map_or(Ok(()), Err)
    }
}

impl RemoteWords for RemoteLocks<'_> {
    fn add(&self, offset: usize, operand: u64) -> Result<u64> {
        let words = Region::copy_of([operand, 0].as_bytes());
        self.access(self.words, offset, RemoteAccess::Add { words: words.clone() })?;
        Ok(word_at(&words, size_of::<u64>()))
    }

    fn load(&self, offset: usize) -> Result<u64> {
        let word = Region::scratch(size_of::<u64>());
        self.access(self.words, offset, RemoteAccess::Read { into: word.clone() })?;
        Ok(word_at(&word, 0))
    }
}

fn word_at(memory: &Region, offset: usize) -> u64 {
    let mut word = 0u64;
    memory.view().read(offset, word.as_mut_bytes());
    word
}

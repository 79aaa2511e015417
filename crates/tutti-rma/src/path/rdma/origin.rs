//! Decides what goes through the adapters, and keeps the keys for that.

use std::collections::hash_map::Entry;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use tutti_base::Result;
use tutti_core::{Comm, Request};
use tutti_engine::{RemoteAccess, RemoteSupport, trace};
use tutti_mem::Region;
use tutti_sys::Lock;

use super::atomics::RemoteLocks;
use super::transfers::Transfers;
use crate::lock::{LockKind, LockOffsets, RemoteWords};
use crate::memory::Directory;
use crate::op::{Action, Operation};
use crate::path::message::{KeyRequest, Keys, Messages};

/// So much of a put is copied. Programs reuse short buffers before the flush, which works with other MPIs.
const LONGEST_COPIED: usize = 1 << 10;
/// A longer atomic operation would cross the network twice while all other origins wait.
const LONGEST_ATOMIC: usize = 4 << 10;

pub(crate) struct Rdma {
    support: RemoteSupport,
    keys: Lock<FxHashMap<u32, KeyState>>,
    transfers: Arc<Transfers>,
    messages: Arc<Messages>,
    directory: Arc<Directory>,
}

enum KeyState {
    Requested(KeyRequest),
    Known(Keys),
}

impl Rdma {
    /// `None` if no target of this window can be reached that way.
    pub fn new(directory: &Arc<Directory>, messages: &Arc<Messages>) -> Option<Rdma> {
        let support = directory.group.process().engine.remote_support();
        (support > RemoteSupport::None && !directory.is_dynamic() && !directory.group.shares_memory()).then(|| Rdma {
            support,
            keys: Lock::default(),
            transfers: Arc::new(Transfers::new(directory.clone())),
            messages: messages.clone(),
            directory: directory.clone(),
        })
    }

    #[inline(never)]
    pub fn access(&self, comm: &Comm, operation: &Operation) -> Result {
        if self.try_access(comm, operation)? { Ok(()) } else { self.messages.access(comm, operation) }
    }

    #[inline(never)]
    pub fn flush(&self, comm: &Comm, ranks: Range<u32>) -> Result {
        self.transfers.flush(comm, ranks)
    }

    #[inline(never)]
    pub fn flush_locally(&self, comm: &Comm, ranks: Range<u32>) -> Result {
        self.transfers.flush_locally(comm, ranks)
    }

    pub fn start_local_flush(&self, comm: &Arc<Comm>, rank: u32) -> Option<Request> {
        self.transfers.start_local_flush(comm, rank)
    }

    /// Says false if the lock must be asked for by a message.
    pub fn try_lock(&self, comm: &Comm, rank: u32, kind: LockKind) -> Result<bool> {
        self.locks(comm, rank).map_or(Ok(false), |locks| locks.try_lock(LockOffsets::WINDOW, kind))
    }

    pub fn unlock(&self, comm: &Comm, rank: u32, kind: LockKind) -> Result {
        self.locks(comm, rank).map_or(Ok(()), |locks| locks.unlock(LockOffsets::WINDOW, kind))
    }

    /// Gives up all operations and all keys. The program's buffers are free on return.
    pub fn abort(&self) {
        self.transfers.abort(0..self.directory.group.size());
        let engine = &self.directory.group.process().engine;
        for (_, state) in self.keys.lock().drain() {
            match state {
                KeyState::Requested(request) => request.abort(engine),
                KeyState::Known(Keys { memory, locks }) => {
                    for attached in memory.into_iter().chain(locks) {
                        engine.detach_memory(attached);
                    }
                }
            }
        }
    }

    /// Says false, having done nothing, if the operation must go by a message.
    fn try_access(&self, comm: &Comm, operation: &Operation) -> Result<bool> {
        let Operation { rank, len, .. } = *operation;
        let Some(offset) = operation.contiguous_offset() else { return Ok(false) };
        let local = match operation.action {
            Action::Put => operation.origin.contiguous(),
            Action::Get => operation.result.contiguous(),
            _ => None,
        };
        // Those that fetch nothing come in streams, which batches serve far better.
        let is_atomic = operation.action.is_atomic() && !operation.result.is_empty() && len <= LONGEST_ATOMIC;
        if local.is_none() && !(is_atomic && self.support == RemoteSupport::Atomics) {
            return Ok(false);
        }
        self.request_keys(comm, rank)?;
        let Keys { memory: Some(memory), locks } = self.known_keys(rank) else { return Ok(false) };
        if self.messages.is_under_way(rank) {
            return Ok(false);
        }
        let access = match (local.map(|local| local.slice(0, len)), locks) {
            (Some(into), _) if operation.action == Action::Get => RemoteAccess::Read { into },
            (Some(from), _) if len <= LONGEST_COPIED => RemoteAccess::Write { from: Region::copy_of(from.view()) },
            (Some(from), _) => RemoteAccess::Write { from },
            (None, Some(words)) => {
                return RemoteLocks { comm, rank, words }.try_atomically(memory, offset as usize, operation);
            }
            (None, None) => return Ok(false),
        };
        self.transfers.start(comm, rank, memory, offset as usize, access)
    }

    fn locks<'a>(&self, comm: &'a Comm, rank: u32) -> Option<RemoteLocks<'a>> {
        Some(RemoteLocks { comm, rank, words: self.known_keys(rank).locks? })
    }

    fn request_keys(&self, comm: &Comm, rank: u32) -> Result {
        if let Entry::Vacant(entry) = self.keys.lock().entry(rank) {
            comm.check_peer(rank)?;
            entry.insert(KeyState::Requested(KeyRequest::send(&self.directory, rank)?));
        }
        Ok(())
    }

    /// There are none until the answer has come.
    fn known_keys(&self, rank: u32) -> Keys {
        let mut keys = self.keys.lock();
        let Some(state) = keys.get_mut(&rank) else { return Keys::default() };
        if let KeyState::Requested(request) = state
            && let Some(given) = request.poll(&self.directory)
        {
            let what = match given {
                Keys { memory: None, .. } => "no remote access, so all goes by messages",
                Keys { locks: None, .. } => "remote access for puts and gets",
                Keys { .. } => "remote access for puts, gets, locks and atomics",
            };
            trace!(self.directory.group.process().engine.config().tracer, Window, "rank {rank} gives {what}");
            *state = KeyState::Known(given);
        }
        if let KeyState::Known(given) = state { *given } else { Keys::default() }
    }
}

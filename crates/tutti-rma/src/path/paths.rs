//! All paths of one window, and the locks that this rank holds through them.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, SeqCst};
use std::sync::atomic::fence;
use std::sync::{Arc, OnceLock};

use tutti_base::Result;
use tutti_core::{Comm, ProgressHook, Request};
use tutti_sys::Lock;

use super::cma::{Cma, Mailboxes};
use super::mapped;
use super::message::Messages;
use super::peer::{Path, Peer};
use super::rdma::Rdma;
use crate::lock::LockKind;
use crate::memory::Directory;
use crate::op::Operation;

pub(crate) struct Paths {
    peers: Box<[OnceLock<Box<Peer>>]>,
    held_locks: Lock<BTreeMap<u32, HeldLock>>,
    cma: Cma,
    messages: Arc<Messages>,
    rdma: Option<Arc<Rdma>>,
    /// Where the origins of this host leave batches for this rank.
    mailboxes: Option<Mailboxes>,
    pub directory: Arc<Directory>,
}

/// How a lock was taken, and so must be released.
#[derive(Clone, Copy)]
enum HeldLock {
    Direct(LockKind),
    ByAdapter(LockKind),
    ByMessage,
}

impl Paths {
    pub fn new(directory: Arc<Directory>) -> Paths {
        let messages = Arc::new(Messages::new(directory.clone()));
        Paths {
            peers: directory.parts.iter().map(|_| OnceLock::new()).collect(),
            held_locks: Lock::default(),
            cma: Cma::new(directory.clone(), messages.clone()),
            rdma: Rdma::new(&directory, &messages).map(Arc::new),
            messages,
            mailboxes: Mailboxes::of(&directory.control),
            directory,
        }
    }

    /// `None` before the first access to that rank.
    #[inline(always)]
    pub fn known_peer(&self, rank: u32) -> Option<&Peer> {
        Some(self.peers.get(rank as usize)?.get()?)
    }

    #[inline]
    pub fn peer(&self, rank: u32) -> &Peer {
        self.peers[rank as usize].get_or_init(|| Box::new(Peer::connect(&self.directory, rank, self.rdma.is_some())))
    }

    #[inline(always)]
    pub fn access(&self, comm: &Comm, peer: &Peer, operation: &Operation) -> Result {
        match &peer.path {
            Path::Mapped(memory, control) => mapped::access(comm, memory, &control.locks, operation),
            Path::Attached(control) => {
                mapped::access_attached(comm, &self.directory.exposed, &control.locks, operation)
            }
            Path::Cma(target) => self.cma.access(comm, target, operation),
            Path::Rdma => self.rdma.as_ref().expect("it was there to be chosen").access(comm, operation),
            Path::Message(_) => self.messages.access(comm, operation),
        }
    }

    /// Completes the operations on these ranks, at both ends.
    #[inline(always)]
    pub fn flush(&self, comm: &Comm, ranks: Range<u32>) -> Result {
        let copied = self.flush_direct(comm, ranks.clone());
        let sent = self.messages.flush(comm, ranks);
        fence(SeqCst);
        copied.and(sent)
    }

    /// Frees the buffers of the operations on these ranks, and sets all of them on their way.
    #[inline(always)]
    pub fn flush_locally(&self, comm: &Comm, ranks: Range<u32>) -> Result {
        let copied = self.cma.flush(comm, ranks.clone());
        let sent = copied.and(self.messages.flush_locally(comm, ranks.clone()));
        match &self.rdma {
            Some(rdma) => sent.and(rdma.flush_locally(comm, ranks)),
            None => sent,
        }
    }

    /// As [`Paths::flush_locally`], but it gives a request for what it would wait for.
    pub fn start_local_flush(&self, comm: &Arc<Comm>, rank: u32) -> Result<Option<Request>> {
        self.cma.flush(comm, rank..rank + 1)?;
        let sent = self.messages.start_local_flush(comm, rank)?;
        match &self.rdma {
            Some(rdma) if sent.is_none() => Ok(rdma.start_local_flush(comm, rank)),
            // The adapters need no help from the target, so waiting for them now cannot hang.
            Some(rdma) => rdma.flush_locally(comm, rank..rank + 1).map(|()| sent),
            None => Ok(sent),
        }
    }

    /// Sets the operations on these ranks on their way, and waits for no target.
    pub fn push(&self, comm: &Comm, ranks: Range<u32>) -> Result {
        let copied = self.cma.flush(comm, ranks.clone());
        copied.and(self.messages.push(comm, ranks))
    }

    /// Completes the operations on these ranks, but those that go by messages.
    #[inline(always)]
    pub fn flush_direct(&self, comm: &Comm, ranks: Range<u32>) -> Result {
        let copied = self.cma.flush(comm, ranks.clone());
        let outcome = match &self.rdma {
            Some(rdma) => copied.and(rdma.flush(comm, ranks)),
            None => copied,
        };
        // A get from mapped memory is plain loads, which a weakly ordered processor could make after later accesses.
        fence(Acquire);
        outcome
    }

    /// Tells a target of `MPI_Win_complete`, behind the messages that are on their way to it. Says false if none is.
    pub fn complete(&self, comm: &Comm, rank: u32) -> Result<bool> {
        self.messages.complete(comm, rank)
    }

    /// A lock that needs a message is asked for along with the next batch. It does nothing if the lock is held.
    pub fn lock(&self, comm: &Comm, rank: u32, kind: LockKind) -> Result {
        if self.held_locks.lock().contains_key(&rank) {
            return Ok(());
        }
        let peer = self.peer(rank);
        let lock = match (peer.control(), &self.rdma) {
            (Some(control), _) => control.locks.lock(comm, kind).map(|()| HeldLock::Direct(kind))?,
            (None, Some(rdma)) if rdma.try_lock(comm, rank, kind)? => HeldLock::ByAdapter(kind),
            (None, _) => HeldLock::ByMessage,
        };
        let mut held_locks = self.held_locks.lock();
        // Two threads may make their first accesses at once.
        if held_locks.contains_key(&rank) {
            drop(held_locks);
            return self.release(comm, rank, lock);
        }
        if let HeldLock::ByMessage = lock {
            self.messages.lock(comm, rank, kind)?;
        }
        held_locks.insert(rank, lock);
        Ok(())
    }

    /// Completes the operations on these ranks, and releases the locks that are held there.
    pub fn unlock(&self, comm: &Comm, ranks: Range<u32>) -> Result {
        // A message could overtake what the adapters have under way.
        let mut outcome = self.rdma.as_ref().map_or(Ok(()), |rdma| rdma.flush(comm, ranks.clone()));
        for (rank, lock) in self.held_locks.lock().range(ranks.clone()) {
            if let HeldLock::ByMessage = lock {
                outcome = outcome.and(self.messages.unlock(comm, *rank));
            }
        }
        outcome = outcome.and(self.flush(comm, ranks.clone()));
        while let Some((rank, lock)) = self.forget_lock(ranks.clone()) {
            outcome = outcome.and(self.release(comm, rank, lock));
        }
        outcome
    }

    /// Gives up all operations, whose buffers are free on return.
    pub fn abort(&self) {
        self.messages.abort(0..self.directory.group.size());
        if let Some(rdma) = &self.rdma {
            rdma.abort();
        }
    }

    fn forget_lock(&self, ranks: Range<u32>) -> Option<(u32, HeldLock)> {
        let mut held_locks = self.held_locks.lock();
        let rank = *held_locks.range(ranks).next()?.0;
        held_locks.remove_entry(&rank)
    }

    fn release(&self, comm: &Comm, rank: u32, lock: HeldLock) -> Result {
        if let (HeldLock::ByAdapter(kind), Some(rdma)) = (lock, &self.rdma) {
            return rdma.unlock(comm, rank, kind);
        }
        if let (HeldLock::Direct(kind), Some(control)) = (lock, self.peer(rank).control())
            && let Some(waiters) = control.locks.unlock(kind)
        {
            waiters.wake(comm.runtime().engine().config());
            // Otherwise a rank that locks in a loop would starve its own service, and those that must be woken first.
            comm.runtime().progress();
            std::thread::yield_now();
        }
        Ok(())
    }
}

impl ProgressHook for Paths {
    fn run(&self) -> bool {
        let has_served = self.mailboxes.as_ref().is_some_and(|mailboxes| mailboxes.serve(&self.directory));
        has_served | self.cma.push_lingering() | self.messages.push_lingering()
    }
}

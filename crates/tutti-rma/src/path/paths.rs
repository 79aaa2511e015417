//! All paths of one window, and the locks that this rank holds through them.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::fence;
use std::sync::{Arc, OnceLock};

use tutti_base::Result;
use tutti_core::{Comm, ProgressHook, Request};
use tutti_sys::Lock;

use super::cma::{Cma, Mailboxes};
use super::mapped;
use super::message::Messages;
use super::peer::{Path, Peer};
use crate::lock::LockKind;
use crate::memory::Directory;
use crate::op::Operation;

pub(crate) struct Paths {
    peers: Box<[OnceLock<Box<Peer>>]>,
    held_locks: Lock<BTreeMap<u32, LockKind>>,
    cma: Cma,
    messages: Arc<Messages>,
    /// Where the origins of this host leave batches for this rank.
    mailboxes: Option<Mailboxes>,
    pub directory: Arc<Directory>,
}

impl Paths {
    pub fn new(directory: Arc<Directory>) -> Paths {
        let messages = Arc::new(Messages::new(directory.clone()));
        Paths {
            peers: directory.parts.iter().map(|_| OnceLock::new()).collect(),
            held_locks: Lock::default(),
            cma: Cma::new(directory.clone(), messages.clone()),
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
        self.peers[rank as usize].get_or_init(|| Box::new(Peer::connect(&self.directory, rank)))
    }

    #[inline(always)]
    pub fn access(&self, comm: &Comm, peer: &Peer, operation: &Operation) -> Result {
        match &peer.path {
            Path::Mapped(memory, control) => mapped::access(comm, memory, &control.locks, operation),
            Path::Attached(control) => {
                mapped::access_attached(comm, &self.directory.exposed, &control.locks, operation)
            }
            Path::Cma(target) => self.cma.access(comm, target, operation),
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
        let copied = self.flush_direct(comm, ranks.clone());
        copied.and(self.messages.flush_locally(comm, ranks))
    }

    /// As [`Paths::flush_locally`], but it gives a request for what it would wait for.
    pub fn start_local_flush(&self, comm: &Arc<Comm>, rank: u32) -> Result<Option<Request>> {
        self.flush_direct(comm, rank..rank + 1)?;
        self.messages.start_local_flush(comm, rank)
    }

    /// Sets the operations on these ranks on their way, and waits for no target.
    pub fn push(&self, comm: &Comm, ranks: Range<u32>) -> Result {
        let copied = self.flush_direct(comm, ranks.clone());
        copied.and(self.messages.push(comm, ranks))
    }

    /// Completes the operations on these ranks, but those that go by messages.
    #[inline(always)]
    pub fn flush_direct(&self, comm: &Comm, ranks: Range<u32>) -> Result {
        self.cma.flush(comm, ranks)
    }

    /// Tells a target of `MPI_Win_complete`, behind the messages that are on their way to it. Says false if none is.
    pub fn complete(&self, comm: &Comm, rank: u32) -> Result<bool> {
        self.messages.complete(comm, rank)
    }

    /// A lock that needs a message is asked for along with the next batch. It does nothing if the lock is held.
    pub fn lock(&self, comm: &Comm, rank: u32, kind: LockKind) -> Result {
        let control = self.peer(rank).control();
        let mut held_locks = self.held_locks.lock();
        if held_locks.contains_key(&rank) {
            return Ok(());
        }
        let Some(control) = control else {
            self.messages.lock(comm, rank, kind)?;
            held_locks.insert(rank, kind);
            return Ok(());
        };
        drop(held_locks);
        control.locks.lock(comm, kind)?;
        // Two threads may make their first accesses at once.
        if self.held_locks.lock().insert(rank, kind).is_some() {
            self.release(comm, rank, kind);
        }
        Ok(())
    }

    /// Completes the operations on these ranks, and releases the locks that are held there.
    pub fn unlock(&self, comm: &Comm, ranks: Range<u32>) -> Result {
        let mut outcome = Ok(());
        for (rank, _) in self.held_locks.lock().range(ranks.clone()) {
            if self.peer(*rank).control().is_none() {
                outcome = outcome.and(self.messages.unlock(comm, *rank));
            }
        }
        outcome = outcome.and(self.flush(comm, ranks.clone()));
        while let Some((rank, kind)) = self.forget_lock(ranks.clone()) {
            self.release(comm, rank, kind);
        }
        outcome
    }

    /// Gives up all operations, whose buffers are free on return.
    pub fn abort(&self) {
        self.messages.abort(0..self.directory.group.size());
    }

    fn forget_lock(&self, ranks: Range<u32>) -> Option<(u32, LockKind)> {
        let mut held_locks = self.held_locks.lock();
        let rank = *held_locks.range(ranks).next()?.0;
        held_locks.remove_entry(&rank)
    }

    fn release(&self, comm: &Comm, rank: u32, kind: LockKind) {
        if let Some(control) = self.peer(rank).control()
            && let Some(waiters) = control.locks.unlock(kind)
        {
            waiters.wake(comm.runtime().engine().config());
            // Otherwise a rank that locks in a loop would starve its own service, and those that must be woken first.
            comm.runtime().progress();
            std::thread::yield_now();
        }
    }
}

impl ProgressHook for Paths {
    fn run(&self) -> bool {
        let has_served = self.mailboxes.as_ref().is_some_and(|mailboxes| mailboxes.serve(&self.directory));
        has_served | self.cma.push_lingering() | self.messages.push_lingering()
    }
}

//! The remote accesses that an origin has under way, and how they are flushed.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use tutti_base::{Error, Result, error};
use tutti_core::{Comm, Outcome, Request, until};
use tutti_engine::{Attached, Attempt, Engine, OperationHandle, RemoteAccess};
use tutti_sys::Lock;

use crate::memory::Directory;

/// With more to one target, the oldest is waited for. It has most often ended long ago.
const MOST_HANDLES: usize = 128;

pub(super) struct Transfers {
    /// Nobody waits while holding it.
    state: Lock<State>,
    directory: Arc<Directory>,
}

#[derive(Default)]
struct State {
    /// Only those with which something is under way.
    targets: BTreeMap<u32, Target>,
    last_ticket: u64,
}

#[derive(Default)]
struct Target {
    /// In the order of their tickets.
    handles: VecDeque<(u64, OperationHandle)>,
    /// Its memory, and the ticket of the last write to it, until a flush of that has been started.
    unflushed: Option<(Attached, u64)>,
    /// The first since the last flush.
    error: Option<Error>,
}

impl Transfers {
    pub fn new(directory: Arc<Directory>) -> Transfers {
        Transfers { state: Lock::default(), directory }
    }

    /// Says false, having done nothing, if the access is refused.
    pub fn start(&self, comm: &Comm, rank: u32, memory: Attached, offset: usize, access: RemoteAccess) -> Result<bool> {
        let attempt = || self.engine().access(memory, offset, access.clone());
        let Attempt::Started(handle) = insist(comm, rank, attempt)? else { return Ok(false) };
        let mut state = self.state.lock();
        let (target, ticket) = state.add(rank, handle);
        if let RemoteAccess::Write { .. } = access {
            target.unflushed = Some((memory, ticket));
        }
        let excess = target.handles.iter().nth_back(MOST_HANDLES).map(|(ticket, _)| *ticket);
        drop(state);
        if let Some(ticket) = excess {
            self.wait(comm, rank, ticket)?;
        }
        Ok(true)
    }

    pub fn flush(&self, comm: &Comm, ranks: Range<u32>) -> Result {
        let mut outcome = Ok(());
        for rank in self.ranks_in(ranks.clone()) {
            outcome = outcome.and(self.start_flush(comm, rank));
        }
        outcome.and(self.flush_locally(comm, ranks))
    }

    pub fn flush_locally(&self, comm: &Comm, ranks: Range<u32>) -> Result {
        let ticket = self.state.lock().last_ticket;
        let mut outcome = Ok(());
        for rank in self.ranks_in(ranks) {
            outcome = outcome.and(self.wait(comm, rank, ticket)).and(self.conclude(rank));
        }
        outcome
    }

    /// As [`Transfers::flush_locally`], but it gives a request for what it would wait for.
    pub fn start_local_flush(self: &Arc<Self>, comm: &Arc<Comm>, rank: u32) -> Option<Request> {
        let ticket = self.state.lock().targets.get(&rank)?.handles.back()?.0;
        let transfers = self.clone();
        let flushed = async move {
            until(|| transfers.poll(rank, ticket)).await;
            transfers.conclude(rank).map(|()| Outcome::default())
        };
        Some(comm.start_with_peer(rank, flushed))
    }

    /// The program's buffers are free on return.
    pub fn abort(&self, ranks: Range<u32>) {
        for rank in self.ranks_in(ranks) {
            let target = self.state.lock().targets.remove(&rank).unwrap_or_default();
            for (_, handle) in target.handles {
                self.engine().abort(handle);
            }
        }
    }

    fn engine(&self) -> &Engine {
        &self.directory.group.process().engine
    }

    fn ranks_in(&self, ranks: Range<u32>) -> Vec<u32> {
        self.state.lock().targets.range(ranks).map(|(rank, _)| *rank).collect()
    }

    /// The mark stays until the flush is in the queue, so that another thread's flush cannot miss both.
    fn start_flush(&self, comm: &Comm, rank: u32) -> Result {
        let unflushed = self.state.lock().targets.get(&rank).and_then(|target| target.unflushed);
        let Some((memory, last_write)) = unflushed else { return Ok(()) };
        let started = insist(comm, rank, || self.engine().flush(memory)).and_then(|attempt| started(attempt, rank));
        let handle = started.inspect_err(|_| self.abort(rank..rank + 1))?;
        self.state.lock().add(rank, handle).0.unflushed.take_if(|(_, ticket)| *ticket == last_write);
        Ok(())
    }

    fn wait(&self, comm: &Comm, rank: u32, ticket: u64) -> Result {
        comm.wait_for_peer(rank, || self.poll(rank, ticket)).inspect_err(|_| self.abort(rank..rank + 1))
    }

    /// Ends the transfers up to `ticket` that are done, and says whether all are.
    fn poll(&self, rank: u32, ticket: u64) -> Option<()> {
        let mut state = self.state.lock();
        let Some(target) = state.targets.get_mut(&rank) else { return Some(()) };
        while let Some(&(_, handle)) = target.handles.front().filter(|(first, _)| *first <= ticket) {
            let outcome = self.engine().poll(handle)?;
            target.error = target.error.take().or(outcome.error);
            target.handles.pop_front();
        }
        Some(())
    }

    /// Reports a target's error, and forgets the target if nothing is under way.
    fn conclude(&self, rank: u32) -> Result {
        let mut state = self.state.lock();
        let Some(target) = state.targets.get_mut(&rank) else { return Ok(()) };
        let error = target.error.take();
        if target.handles.is_empty() && target.unflushed.is_none() {
            state.targets.remove(&rank);
        }
        error.map_or(Ok(()), Err)
    }
}

impl State {
    /// Gives the new ticket too.
    fn add(&mut self, rank: u32, handle: Option<OperationHandle>) -> (&mut Target, u64) {
        self.last_ticket += 1;
        let target = self.targets.entry(rank).or_default();
        target.handles.extend(handle.map(|handle| (self.last_ticket, handle)));
        (target, self.last_ticket)
    }
}

/// Repeats an attempt for as long as the adapter is busy.
pub(super) fn insist(comm: &Comm, rank: u32, attempt: impl Fn() -> Attempt) -> Result<Attempt> {
    comm.check_peer(rank)?;
    comm.wait_for_peer(rank, || match attempt() {
        Attempt::Busy => {
            comm.runtime().engine().progress();
            None
        }
        attempt => Some(attempt),
    })
}

/// For a step that has no other way.
pub(super) fn started(attempt: Attempt, rank: u32) -> Result<Option<OperationHandle>> {
    match attempt {
        Attempt::Started(handle) => Ok(handle),
        Attempt::Busy | Attempt::Refused => Err(error!(
            Other,
            "the RDMA library refuses an access to rank {rank}; `--mca btl_rdma_windows none` uses messages instead"
        )),
    }
}

//! An origin's side of the message path.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use tutti_base::Result;
use tutti_core::{Comm, Outcome, Request, until};
use tutti_engine::Engine;
use tutti_sys::Lock;

use super::endpoint::{Endpoint, Ticket};
use super::wire::{Flags, LockRequest};
use crate::batch::Batch;
use crate::lock::LockKind;
use crate::memory::Directory;
use crate::op::{Action, Operation};
use crate::path::linger::Linger;

/// From this length on, a get of one run is sent from the target's memory as it stands.
const SHORTEST_GET_IN_PLACE: usize = 16 << 10;
/// A put that one batch cannot hold is sent from the program's buffer, and received into the target's memory.
const SHORTEST_PUT_IN_PLACE: usize = Batch::CAPACITY;
const MOST_SPARE_BATCHES: usize = 8;

pub(crate) struct Messages {
    /// Nobody waits while holding it.
    state: Lock<State>,
    linger: Linger,
    directory: Arc<Directory>,
}

#[derive(Default)]
struct State {
    /// Only for the targets with which something is under way.
    endpoints: BTreeMap<u32, Endpoint>,
    spare_batches: Vec<Batch>,
    tickets: Ticket,
}

/// How far a flush goes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Goal {
    Sent,
    LocallyComplete,
    Complete,
}

impl Messages {
    pub fn new(directory: Arc<Directory>) -> Messages {
        Messages { state: Lock::default(), linger: Linger::default(), directory }
    }

    pub fn access(&self, comm: &Comm, operation: &Operation) -> Result {
        self.access_from(comm, operation, 0)
    }

    /// Takes on an operation's packed bytes from `done` on.
    #[inline(never)]
    pub fn access_from(&self, comm: &Comm, operation: &Operation, mut done: usize) -> Result {
        let rank = operation.rank;
        while done < operation.len {
            comm.check_peer(rank)?;
            let mut state = self.state.lock();
            done = self.add(&mut state, operation, done)?;
            let excess = state.endpoint(rank).0.excess_transfer();
            drop(state);
            if let Some(ticket) = excess {
                self.wait(comm, rank, ticket)?;
            }
        }
        Ok(())
    }

    /// Whether an operation or a request for a lock has yet to be confirmed by this rank.
    pub fn is_under_way(&self, rank: u32) -> bool {
        self.state.lock().endpoints.contains_key(&rank)
    }

    /// Sends a batch that another path has collected.
    pub fn submit(&self, rank: u32, batch: Batch) -> Result {
        let mut state = self.state.lock();
        self.send_open_batch(&mut state, rank)?;
        state.endpoint(rank).0.batch = batch;
        self.send_open_batch(&mut state, rank)
    }

    pub fn lock(&self, comm: &Comm, rank: u32, kind: LockKind) -> Result {
        comm.check_peer(rank)?;
        self.state.lock().endpoint(rank).0.lock = LockRequest::of(kind);
        Ok(())
    }

    /// A flush must follow.
    pub fn unlock(&self, comm: &Comm, rank: u32) -> Result {
        comm.check_peer(rank)?;
        let mut state = self.state.lock();
        let (endpoint, tickets) = state.endpoint(rank);
        if endpoint.lock != LockRequest::None && endpoint.batch.is_empty() {
            endpoint.lock = LockRequest::None; // the target has never heard of it
            return Ok(());
        }
        endpoint.send(
            &self.directory.group,
            tickets,
            Flags { unlocks: true, wants_reply: true, ..Flags::default() },
            None,
        )
    }

    /// Ends an epoch of `MPI_Win_start` behind the operations that are under way. Says false if there are none.
    pub fn complete(&self, comm: &Comm, rank: u32) -> Result<bool> {
        let mut state = self.state.lock();
        if !state.endpoints.contains_key(&rank) {
            return Ok(false);
        }
        comm.check_peer(rank)?;
        let (endpoint, tickets) = state.endpoint(rank);
        endpoint.send(&self.directory.group, tickets, Flags { completes: true, ..Flags::default() }, None)?;
        Ok(true)
    }

    /// Completes the operations on these ranks, and waits for the locks that have been asked for.
    #[inline(always)]
    pub fn flush(&self, comm: &Comm, ranks: Range<u32>) -> Result {
        self.advance(comm, ranks, Goal::Complete)
    }

    /// It waits only for results, and for the data of long puts to leave.
    #[inline(always)]
    pub fn flush_locally(&self, comm: &Comm, ranks: Range<u32>) -> Result {
        self.advance(comm, ranks, Goal::LocallyComplete)
    }

    /// Sends the open batches.
    pub fn push(&self, comm: &Comm, ranks: Range<u32>) -> Result {
        self.advance(comm, ranks, Goal::Sent)
    }

    /// As [`Messages::flush_locally`], but it gives a request for what it would wait for.
    pub fn start_local_flush(self: &Arc<Self>, comm: &Arc<Comm>, rank: u32) -> Result<Option<Request>> {
        self.push(comm, rank..rank + 1)?;
        let ticket = self.state.lock().endpoints.get(&rank).and_then(Endpoint::last_local_transfer);
        let Some(ticket) = ticket else { return Ok(None) };
        let messages = self.clone();
        let flushed = async move {
            until(|| messages.poll(rank, ticket)).await;
            messages.conclude(rank).map(|()| Outcome::default())
        };
        Ok(Some(comm.start_with_peer(rank, flushed)))
    }

    /// For the hook. Says whether it has done anything.
    #[inline]
    pub fn push_lingering(&self) -> bool {
        let has_expired = self.linger.has_expired(&self.directory);
        if has_expired {
            self.start_flush(&mut self.state.lock(), 0..self.directory.group.size(), Goal::Sent);
        }
        has_expired
    }

    /// Gives up the operations on these ranks, whose buffers are free on return.
    pub fn abort(&self, ranks: Range<u32>) {
        let mut state = self.state.lock();
        while let Some((&rank, _)) = state.endpoints.range(ranks.clone()).next() {
            if let Some(endpoint) = state.endpoints.remove(&rank) {
                endpoint.abort(self.engine());
            }
        }
    }

    fn engine(&self) -> &Engine {
        &self.directory.group.process().engine
    }

    /// Takes a part of an operation, or makes room for it. Says how far it has come.
    fn add(&self, state: &mut State, operation: &Operation, done: usize) -> Result<usize> {
        let rank = operation.rank;
        let is_long = match operation.action {
            Action::Put => operation.len >= SHORTEST_PUT_IN_PLACE,
            Action::Get => operation.len >= SHORTEST_GET_IN_PLACE,
            _ => false,
        };
        if let Some(offset) = operation.contiguous_offset().filter(|_| is_long && done == 0) {
            self.send_open_batch(state, rank)?;
            let (endpoint, tickets) = state.endpoint(rank);
            endpoint.batch.add_in_place(operation, offset);
            if operation.action == Action::Put {
                endpoint.send(&self.directory.group, tickets, Flags::default(), Some(operation.origin))?;
            } else if endpoint.lock == LockRequest::None {
                self.send_open_batch(state, rank)?;
            } else {
                // As the first of its epoch it may well be the last, and then the unlock can go with it.
                self.linger.begin(&self.directory);
            }
            return Ok(operation.len);
        }
        let done = state.endpoint(rank).0.batch.add(operation, done)?;
        if done < operation.len {
            self.send_open_batch(state, rank)?;
        } else {
            self.linger.begin(&self.directory);
        }
        Ok(done)
    }

    fn send_open_batch(&self, state: &mut State, rank: u32) -> Result {
        let (endpoint, tickets) = state.endpoint(rank);
        if endpoint.batch.is_empty() {
            Ok(())
        } else {
            endpoint.send(&self.directory.group, tickets, Flags::default(), None)
        }
    }

    #[inline(always)]
    fn advance(&self, comm: &Comm, ranks: Range<u32>, goal: Goal) -> Result {
        if self.state.lock().endpoints.is_empty() { Ok(()) } else { self.advance_endpoints(comm, ranks, goal) }
    }

    #[inline(never)]
    fn advance_endpoints(&self, comm: &Comm, ranks: Range<u32>, goal: Goal) -> Result {
        let waits = self.start_flush(&mut self.state.lock(), ranks, goal);
        let mut outcome = Ok(());
        for (rank, ticket) in waits {
            if let Some(ticket) = ticket {
                outcome = outcome.and(self.wait(comm, rank, ticket));
            }
            if goal != Goal::Sent {
                outcome = outcome.and(self.conclude(rank));
            }
        }
        // A transport may hold frames back until its next poll.
        if goal != Goal::Complete && self.engine().is_backlogged() {
            self.engine().progress();
        }
        outcome
    }

    /// Sends what the goal needs, and gives each endpoint's rank and the transfer to wait for.
    fn start_flush(&self, state: &mut State, ranks: Range<u32>, goal: Goal) -> Vec<(u32, Option<Ticket>)> {
        let mut waits = Vec::new();
        for (rank, endpoint) in state.endpoints.range_mut(ranks) {
            let wants_reply = goal == Goal::Complete;
            let must_send = if wants_reply { endpoint.needs_reply() } else { !endpoint.batch.is_empty() };
            let flags = Flags { wants_reply, ..Flags::default() };
            if must_send && let Err(error) = endpoint.send(&self.directory.group, &mut state.tickets, flags, None) {
                endpoint.fail(error);
            }
            let ticket = match goal {
                Goal::Sent => endpoint.excess_transfer(),
                Goal::LocallyComplete => endpoint.last_local_transfer().max(endpoint.excess_transfer()),
                Goal::Complete => endpoint.last_transfer(),
            };
            waits.push((*rank, ticket));
        }
        if waits.len() == state.endpoints.len() {
            self.linger.end();
        }
        waits
    }

    fn wait(&self, comm: &Comm, rank: u32, ticket: Ticket) -> Result {
        comm.wait_for_peer(rank, || self.poll(rank, ticket)).inspect_err(|_| self.abort(rank..rank + 1))
    }

    fn poll(&self, rank: u32, ticket: Ticket) -> Option<()> {
        let mut state = self.state.lock();
        state.endpoints.get_mut(&rank).is_none_or(|endpoint| endpoint.poll(self.engine(), ticket)).then_some(())
    }

    /// Reports an endpoint's error, and drops the endpoint if nothing is under way.
    fn conclude(&self, rank: u32) -> Result {
        let mut state = self.state.lock();
        let Some(endpoint) = state.endpoints.get_mut(&rank) else { return Ok(()) };
        let error = endpoint.error.take();
        if endpoint.is_idle()
            && let Some(endpoint) = state.endpoints.remove(&rank)
            && state.spare_batches.len() < MOST_SPARE_BATCHES
        {
            state.spare_batches.push(endpoint.batch);
        }
        error.map_or(Ok(()), Err)
    }
}

impl State {
    fn endpoint(&mut self, rank: u32) -> (&mut Endpoint, &mut Ticket) {
        let new = || Endpoint::new(rank, self.spare_batches.pop().unwrap_or_default());
        (self.endpoints.entry(rank).or_insert_with(new), &mut self.tickets)
    }
}

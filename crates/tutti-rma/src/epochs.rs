//! Synchronisation, and the rules on when a window may be accessed.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, fence};

use tutti_base::{Result, ensure, error};
use tutti_core::{Delivery, Group, ReceiveFilter, Request};
use tutti_datatype::Buffer;
use tutti_sys::Lock;

use crate::window::{Route, Window};

const POSTED: u32 = 0;
const COMPLETED: u32 = 1;
/// A program may wait by flushing in a loop, so one flush in so many counts as a test that found nothing.
const FLUSHES_PER_PROGRESS: u32 = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LockKind {
    Exclusive,
    Shared,
}

#[derive(Default)]
pub(crate) struct Epochs {
    state: Lock<State>,
    /// There has been an access since the last fence, in no other kind of epoch.
    fence_is_used: AtomicBool,
}

#[derive(Default)]
struct State {
    /// A fence has come that may have begun an epoch.
    fenced: bool,
    /// A lock is `None` if the program has promised that it is not needed.
    locks: BTreeMap<u32, Option<LockKind>>,
    lock_of_all: Option<Option<LockKind>>,
    /// The targets of `MPI_Win_start`.
    started: Option<Vec<u32>>,
    /// The receives that end the epoch of `MPI_Win_post`.
    posted: Option<Vec<Request>>,
}

impl State {
    #[inline(always)]
    fn is_locked(&self, rank: u32) -> bool {
        self.lock_of_all.is_some() || self.locks.contains_key(&rank)
    }

    fn has_locks(&self) -> bool {
        self.lock_of_all.is_some() || !self.locks.is_empty()
    }
}

impl Epochs {
    /// Whether an epoch is open for an access to this rank, which then counts as made.
    #[inline(always)]
    pub(crate) fn admits(&self, rank: u32) -> bool {
        let state = self.state.lock();
        if state.is_locked(rank) || state.started.as_ref().is_some_and(|targets| targets.binary_search(&rank).is_ok()) {
            return true;
        }
        let is_fenced = state.fenced && !state.has_locks() && state.started.is_none();
        if is_fenced {
            self.fence_is_used.store(true, Relaxed);
        }
        is_fenced
    }

    pub(crate) fn check_closed(&self) -> Result {
        let state = self.state.lock();
        ensure!(!state.has_locks(), RmaSync, "the window is still locked");
        ensure!(
            state.started.is_none() && state.posted.is_none(),
            RmaSync,
            "an epoch of MPI_Win_start or _post is still open"
        );
        Ok(())
    }

    /// Begins an access epoch of another kind than a fence's.
    fn begin(&self, allowed: impl FnOnce(&State) -> bool, begin: impl FnOnce(&mut State)) -> Result {
        let mut state = self.state.lock();
        let is_free = allowed(&state) && state.started.is_none() && !self.fence_is_used.load(Relaxed);
        ensure!(is_free, RmaSync, "another access epoch is open on this window");
        state.fenced = false;
        begin(&mut state);
        Ok(())
    }
}

impl Window {
    #[inline(always)]
    pub(crate) fn flush_targets(&self, ranks: Range<u32>) -> Result {
        let flushed = match &self.route {
            Route::Direct(direct) => direct.flush(&self.comm, ranks),
            Route::Served(served) => served.flush(&self.comm, ranks),
        };
        fence(SeqCst);
        let ticks = self.ticks.load(Relaxed).wrapping_add(1);
        self.ticks.store(ticks, Relaxed);
        if ticks.is_multiple_of(FLUSHES_PER_PROGRESS) {
            self.comm.runtime().idle();
        }
        flushed
    }

    /// Completes the operations on one target, or on all.
    #[inline(always)]
    pub fn flush(&self, rank: Option<u32>) -> Result {
        let is_locked = |state: &State| rank.map_or_else(|| state.has_locks(), |rank| state.is_locked(rank));
        ensure!(is_locked(&self.epochs.state.lock()), RmaSync, "a flush needs a lock on its target");
        self.flush_targets(rank.map_or(0..self.comm.size(), |rank| rank..rank + 1))
    }

    pub fn sync(&self) -> Result {
        self.comm.runtime().idle();
        fence(SeqCst);
        // A program that polls its own memory may be waiting for the answer to a put that it has not flushed.
        if let Route::Direct(direct) = &self.route { direct.flush(&self.comm, 0..self.comm.size()) } else { Ok(()) }
    }

    pub fn fence(&self, begins_epoch: bool) -> Result {
        self.epochs.check_closed()?;
        self.flush_targets(0..self.comm.size())?;
        self.epochs.fence_is_used.store(false, Relaxed);
        self.epochs.state.lock().fenced = begins_epoch;
        self.comm.barrier()
    }

    fn take_locks(&self, ranks: Range<u32>, kind: Option<LockKind>) -> Result {
        let Some(kind) = kind else { return Ok(()) };
        ranks.into_iter().try_for_each(|rank| match &self.route {
            Route::Direct(direct) => direct.ledger.lock(&self.comm, rank, kind),
            Route::Served(served) => served.lock(&self.comm, rank, kind),
        })
    }

    fn release_locks(&self, ranks: Range<u32>, kind: Option<LockKind>) -> Result {
        match (&self.route, kind) {
            (Route::Served(served), Some(_)) => served.unlock(&self.comm, ranks),
            (Route::Direct(direct), Some(kind)) => {
                let flushed = self.flush_targets(ranks.clone());
                ranks.for_each(|rank| direct.ledger.unlock(rank, kind));
                flushed
            }
            (_, None) => self.flush_targets(ranks),
        }
    }

    /// With no `kind`, the program promises that nobody holds a lock in conflict.
    pub fn lock(&self, rank: u32, kind: Option<LockKind>) -> Result {
        self.epochs.begin(|state| !state.is_locked(rank), |state| _ = state.locks.insert(rank, kind))?;
        self.take_locks(rank..rank + 1, kind)
    }

    pub fn unlock(&self, rank: u32) -> Result {
        let kind = self.epochs.state.lock().locks.remove(&rank);
        self.release_locks(rank..rank + 1, kind.ok_or_else(|| error!(RmaSync, "rank {rank} is not locked"))?)
    }

    pub fn lock_all(&self, is_needed: bool) -> Result {
        let kind = is_needed.then_some(LockKind::Shared);
        self.epochs.begin(|state| !state.has_locks(), |state| state.lock_of_all = Some(kind))?;
        self.take_locks(0..self.comm.size(), kind)
    }

    pub fn unlock_all(&self) -> Result {
        let kind = self.epochs.state.lock().lock_of_all.take();
        self.release_locks(
            0..self.comm.size(),
            kind.ok_or_else(|| error!(RmaSync, "MPI_Win_lock_all has not been called"))?,
        )
    }

    fn ranks_of(&self, group: &Group) -> Result<Vec<u32>> {
        let ranks = group.processes().map(|process| self.comm.group().rank_of(process)).collect::<Option<Vec<_>>>();
        let mut ranks = ranks.ok_or_else(|| error!(Group, "the group has processes that the window lacks"))?;
        ranks.sort_unstable();
        Ok(ranks)
    }

    fn signal(&self, ranks: &[u32], tag: u32) -> Result {
        // Even an empty send waits for its receive if the peer is congested, and these calls must not.
        for rank in ranks {
            if let Some(send) = self.comm.start_send(&Buffer::EMPTY, *rank, tag, 0, Delivery::Standard)? {
                send.detach();
            }
        }
        self.comm.runtime().engine().progress();
        Ok(())
    }

    fn expect(&self, ranks: &[u32], tag: u32) -> Vec<Request> {
        ranks
            .iter()
            .map(|rank| self.comm.start_receive(Buffer::EMPTY, ReceiveFilter { rank: Some(*rank), tag: Some(tag) }))
            .collect()
    }

    /// `is_known` is the program's promise that the origins know of this call.
    pub fn post(&self, origins: &Group, is_known: bool) -> Result {
        let (origins, mut state) = (self.ranks_of(origins)?, self.epochs.state.lock());
        ensure!(state.posted.is_none(), RmaSync, "the window is exposed already; call MPI_Win_wait first");
        state.posted = Some(self.expect(&origins, COMPLETED));
        drop(state);
        self.signal(if is_known { &[] } else { &origins }, POSTED)
    }

    pub fn start(&self, targets: &Group, is_known: bool) -> Result {
        let targets = self.ranks_of(targets)?;
        self.epochs.begin(|state| !state.has_locks(), |state| state.started = Some(targets.clone()))?;
        wait_for_all(self.expect(if is_known { &[] } else { &targets }, POSTED))
    }

    pub fn complete(&self) -> Result {
        let targets = self.epochs.state.lock().started.take();
        let targets = targets.ok_or_else(|| error!(RmaSync, "MPI_Win_start has not been called"))?;
        self.flush_targets(0..self.comm.size()).and(self.signal(&targets, COMPLETED))
    }

    /// Ends the exposure once all origins have completed, and says whether they have.
    pub fn end_exposure(&self, blocks: bool) -> Result<bool> {
        let receives = self.epochs.state.lock().posted.take();
        let mut receives = receives.ok_or_else(|| error!(RmaSync, "MPI_Win_post has not been called"))?;
        if blocks || receives.iter_mut().all(|receive| receive.test().is_some()) {
            return wait_for_all(receives).map(|()| true);
        }
        self.epochs.state.lock().posted = Some(receives);
        self.comm.runtime().idle();
        Ok(false)
    }
}

fn wait_for_all(requests: Vec<Request>) -> Result {
    requests.into_iter().try_for_each(|mut request| request.wait().error.map_or(Ok(()), Err))
}

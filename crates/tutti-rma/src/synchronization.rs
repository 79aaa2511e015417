//! The calls that begin and end epochs, and that complete operations.

use std::ops::Range;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::fence;

use tutti_base::{Instrument, Result, ensure, error};
use tutti_check::window::{Assertions, Log};
use tutti_check::{Site, ordering};
use tutti_core::{Collective, Delivery, Group, Occasion, ReceiveFilter, Request};
use tutti_datatype::Buffer;

use crate::lock::LockKind;
use crate::path::{COMPLETE_TAG, POST_TAG};
use crate::window::Window;

/// A program may wait by flushing in a loop, so one flush in so many counts as a test that found nothing.
const FLUSHES_PER_TEST: u32 = 8;

/// Fences.
impl Window {
    pub fn fence(&self, begins_epoch: bool) -> Result {
        self.end_epochs(begins_epoch)?;
        // A bad access must not keep this rank out of the barrier, where the others wait.
        let flushed = self.paths.flush(&self.comm, self.all_ranks());
        flushed.and(self.meet(Occasion::Fence))
    }

    /// Tells `--check` what the next fence promises.
    #[inline]
    pub fn announce_fence(&self, assertions: Assertions) {
        if let Some(check) = &self.check {
            *check.assertions.lock() = assertions;
        }
    }

    /// Waits until no rank uses the window, which may then be dropped. It is collective.
    pub fn close(&self) -> Result {
        self.end_epochs(false)?;
        self.paths.flush(&self.comm, self.all_ranks())?;
        self.meet(Occasion::FreeWindow)?;
        self.is_closed.store(true, Relaxed);
        Ok(())
    }

    fn meet(&self, occasion: Occasion) -> Result {
        let checked = self.check.as_ref().map(|check| (check, Site::here()));
        if let Some((check, site)) = &checked {
            check.end_epoch(site, occasion == Occasion::Fence);
        }
        self.comm.collective(Collective::Synchronize(occasion))?;
        // Programs free a window's memory before the window.
        let memory = self.own_memory().filter(|_| occasion == Occasion::Fence);
        checked.map_or(Ok(()), |(check, site)| check.exchange(&site, &self.comm, memory))
    }

    /// Tells the log of `--check`, if there is one.
    #[inline(always)]
    fn log(&self, tell: impl FnOnce(&mut Log)) {
        #[cold]
        fn tell_slowly(log: &tutti_sys::Lock<Log>, tell: impl FnOnce(&mut Log)) {
            tell(&mut log.lock());
        }
        if let Some(check) = &self.check {
            tell_slowly(&check.log, tell);
        }
    }

    fn end_epochs(&self, begins_epoch: bool) -> Result {
        ensure!(self.exposure.lock().is_none(), RmaSync, "an epoch of MPI_Win_post is still open");
        self.epochs.fence(begins_epoch)
    }
}

/// Passive targets. `None` in the place of a rank stands for all.
impl Window {
    /// With no `kind`, the program promises that nobody holds a lock in conflict. A lock on another host may not be held
    /// until the first flush.
    pub fn lock(&self, rank: u32, kind: Option<LockKind>) -> Result {
        self.epochs.lock(rank)?;
        self.log(move |log| log.lock(rank, kind == Some(LockKind::Exclusive)));
        let Some(kind) = kind else { return Ok(()) };
        self.paths.lock(&self.comm, rank, kind).inspect_err(|_| _ = self.epochs.unlock(rank))
    }

    pub fn unlock(&self, rank: u32) -> Result {
        self.epochs.unlock(rank)?;
        let unlocked = self.paths.unlock(&self.comm, rank..rank + 1);
        self.log(move |log| log.end_epoch(Some(&[rank])));
        self.count_flush();
        unlocked
    }

    /// Each rank is locked when it is first accessed.
    pub fn lock_all(&self, needs_locks: bool) -> Result {
        self.epochs.lock_all(needs_locks)?;
        self.log(Log::lock_all);
        if needs_locks { self.lock_addressable().inspect_err(|_| _ = self.unlock_all()) } else { Ok(()) }
    }

    pub fn unlock_all(&self) -> Result {
        self.epochs.unlock_all()?;
        let unlocked = self.paths.unlock(&self.comm, self.all_ranks());
        self.log(|log| log.end_epoch(None));
        self.count_flush();
        unlocked
    }

    #[inline(always)]
    pub fn flush(&self, rank: Option<u32>) -> Result {
        self.epochs.check_locked(rank)?;
        let flushed = self.paths.flush(&self.comm, self.ranks(rank));
        self.log(move |log| log.complete(rank, true));
        self.count_flush();
        flushed
    }

    /// Frees the buffers of the operations so far.
    #[inline(always)]
    pub fn flush_locally(&self, rank: Option<u32>) -> Result {
        self.epochs.check_locked(rank)?;
        let flushed = self.paths.flush_locally(&self.comm, self.ranks(rank));
        self.log(move |log| log.complete(rank, false));
        self.count_flush();
        flushed
    }

    pub fn sync(&self) -> Result {
        // A program that polls its own memory may be waiting for the answer to a put that it has not flushed.
        let pushed = self.paths.push(&self.comm, self.all_ranks());
        self.test();
        self.log(Log::sync);
        fence(SeqCst);
        pushed
    }

    #[inline(always)]
    fn count_flush(&self) {
        let polls = self.polls.load(Relaxed).wrapping_add(1);
        self.polls.store(polls, Relaxed); // a lost count is harmless
        if polls.is_multiple_of(FLUSHES_PER_TEST) {
            self.test();
        }
    }

    /// Answers other ranks, for a program that may be waiting in a loop of its own.
    #[inline(never)]
    fn test(&self) {
        let runtime = self.comm.runtime();
        if self.services.as_ref().is_some_and(|services| services.is_polling()) {
            runtime.engine().progress();
        }
        runtime.idle();
    }

    #[inline(always)]
    fn ranks(&self, rank: Option<u32>) -> Range<u32> {
        rank.map_or_else(|| self.all_ranks(), |rank| rank..rank + 1)
    }

    fn all_ranks(&self) -> Range<u32> {
        0..self.comm.size()
    }
}

/// Epochs among groups. `is_known` is the program's promise that the origins know of the targets' `MPI_Win_post`.
impl Window {
    pub fn post(&self, origins: &Group, is_known: bool) -> Result {
        let origins = self.ranks_of(origins)?;
        let mut exposure = self.exposure.lock();
        ensure!(exposure.is_none(), RmaSync, "the window is exposed already; call MPI_Win_wait first");
        *exposure = Some(self.expect(&origins, COMPLETE_TAG));
        drop(exposure);
        self.log(|log| log.post(&origins));
        if !is_known {
            for rank in origins {
                self.signal(rank, POST_TAG)?;
            }
            self.comm.runtime().engine().progress();
        }
        Ok(())
    }

    pub fn start(&self, targets: &Group, is_known: bool) -> Result {
        let targets = self.ranks_of(targets)?;
        self.epochs.start(&targets)?;
        self.log(|log| log.start(&targets));
        if is_known { Ok(()) } else { wait_for_all(self.expect(&targets, POST_TAG)) }
    }

    pub fn complete(&self) -> Result {
        let targets = self.epochs.complete()?;
        let mut outcome = self.paths.flush_direct(&self.comm, self.all_ranks());
        if self.directory().is_dynamic() {
            // Only a target's reply tells of a wrong address.
            outcome = outcome.and(self.paths.flush(&self.comm, self.all_ranks()));
        }
        for &rank in &targets {
            let is_told = self.paths.complete(&self.comm, rank);
            outcome =
                outcome.and(is_told.and_then(|is_told| if is_told { Ok(()) } else { self.signal(rank, COMPLETE_TAG) }));
        }
        self.comm.runtime().engine().progress();
        let flushed = self.paths.flush_locally(&self.comm, self.all_ranks());
        self.log(|log| log.end_epoch(Some(&Vec::from_iter(targets))));
        outcome.and(flushed)
    }

    /// Ends the exposure once all origins have completed, and says whether they have.
    pub fn end_exposure(&self, blocks: bool) -> Result<bool> {
        let receives = self.exposure.lock().take();
        let mut receives = receives.ok_or_else(|| error!(RmaSync, "MPI_Win_post has not been called"))?;
        let mut have_all_come = || receives.iter_mut().all(|receive| receive.test().is_some());
        let describe = || format!("for the origins on {}", self.comm.title());
        let is_over = match blocks {
            false if Instrument::Journal.is_on() => self.comm.runtime().journaled_test(describe, have_all_come),
            _ => blocks || have_all_come(),
        };
        if is_over {
            wait_for_all(receives)?;
            self.log(|_| ordering::note_acquisition());
            return Ok(true);
        }
        *self.exposure.lock() = Some(receives);
        self.comm.runtime().idle();
        Ok(false)
    }

    fn ranks_of(&self, group: &Group) -> Result<Vec<u32>> {
        let ranks: Option<Vec<u32>> = group.processes().map(|process| self.comm.group().rank_of(process)).collect();
        ranks.ok_or_else(|| error!(Group, "the group has processes that the window lacks"))
    }

    /// Even an empty send waits for its receive if the peer is congested, and the calls that signal must not.
    fn signal(&self, rank: u32, tag: u32) -> Result {
        if let Some(send) = self.comm.start_plain_send(&Buffer::EMPTY, rank, tag, 0, Delivery::Standard)? {
            send.detach();
        }
        Ok(())
    }

    fn expect(&self, ranks: &[u32], tag: u32) -> Vec<Request> {
        let receive = |rank: &u32| {
            self.comm.start_plain_receive(Buffer::EMPTY, ReceiveFilter { rank: Some(*rank), tag: Some(tag) })
        };
        ranks.iter().map(receive).collect()
    }
}

fn wait_for_all(requests: Vec<Request>) -> Result {
    for mut request in requests {
        if let Some(error) = request.wait().error {
            return Err(error);
        }
    }
    Ok(())
}

//! Collects an origin's batches, and has each executed by its target or by peer copies.

use std::mem;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use tutti_base::{Error, Result};
use tutti_core::Comm;
use tutti_engine::trace;
use tutti_mem::Region;
use tutti_sys::Lock;

use super::mailbox::{Reply, Ticket};
use super::target::{CmaTarget, Failure};
use crate::batch::Batch;
use crate::lock::AtomicsGuard;
use crate::memory::Directory;
use crate::op::{Action, Operation};
use crate::path::linger::Linger;
use crate::path::message::Messages;

/// Enough for a rank's neighbours in three dimensions.
const MOST_BATCHES: usize = 8;
/// From this length on, one peer copy beats two copies through a batch.
const SHORTEST_DIRECT_COPY: usize = 16 << 10;
// What peer copies cost, roughly.
const SYSTEM_CALL_TIME: Duration = Duration::from_micros(2);
const TIME_PER_PAGE: Duration = Duration::from_nanos(300);
/// An offer stands for one part in so many of the time that the copies would take.
const SHARE_OF_WAITING: u32 = 4;
/// It outlasts a cheap batch that the target is executing elsewhere, or two ranks could go on missing each other.
const SHORTEST_WAIT: Duration = Duration::from_micros(8);
/// A target that has not answered is offered no cheap batches for a while, which doubles with each miss in a row, up to
/// so many batches.
const MOST_OFFERS_TO_SKIP: u8 = 32;
/// Reading the clock takes longer than a poll, and would delay the sight of a reply.
const POLLS_PER_CLOCK: u32 = 16;

pub(crate) struct Cma {
    /// It is held while a batch is finished, which waits for no other thread of this process.
    state: Lock<State>,
    linger: Linger,
    directory: Arc<Directory>,
    /// It takes over for a target once the kernel forbids copies.
    messages: Arc<Messages>,
}

#[derive(Default)]
struct State {
    slots: Vec<Slot>,
    /// The slot that was last taken from one target for another.
    evicted: usize,
    /// What the next flush of each rank reports.
    errors: Vec<(u32, Error)>,
}

struct Slot {
    target: Arc<CmaTarget>,
    batch: Batch,
    /// While the batch is on offer.
    ticket: Option<Ticket>,
}

impl Cma {
    pub fn new(directory: Arc<Directory>, messages: Arc<Messages>) -> Cma {
        Cma { state: Lock::default(), linger: Linger::default(), directory, messages }
    }

    #[inline(never)]
    pub fn access(&self, comm: &Comm, target: &Arc<CmaTarget>, operation: &Operation) -> Result {
        if operation.len >= SHORTEST_DIRECT_COPY && self.copy_directly(comm, target, operation)? {
            return Ok(());
        }
        let mut state = self.state.lock();
        let index = self.slot_for(comm, &mut state, target);
        let mut done = 0;
        while !target.is_forbidden.load(Relaxed) {
            done = state.slots[index].batch.add(operation, done)?;
            if done == operation.len {
                self.linger.begin(&self.directory);
                return Ok(());
            }
            self.finish(comm, &mut state, |slot| slot.target.rank == target.rank);
        }
        self.hand_to_messages(&mut state.slots[index])?;
        drop(state);
        self.messages.access_from(comm, operation, done)
    }

    /// Completes all operations on these ranks, but those that have been handed to the messages.
    #[inline(always)]
    pub fn flush(&self, comm: &Comm, ranks: Range<u32>) -> Result {
        let mut state = self.state.lock();
        if state.slots.is_empty() { Ok(()) } else { self.flush_slots(comm, &mut state, ranks) }
    }

    /// For the hook. Says whether it has done anything.
    #[inline]
    pub fn push_lingering(&self) -> bool {
        self.linger.has_expired(&self.directory)
            && self.state.try_lock().is_some_and(|mut state| self.copy_without_waiting(&mut state))
    }

    #[inline(never)]
    fn flush_slots(&self, comm: &Comm, state: &mut State, ranks: Range<u32>) -> Result {
        self.finish(comm, state, |slot| ranks.contains(&slot.target.rank));
        let mut outcome = Ok(());
        for (_, error) in state.errors.extract_if(.., |(rank, _)| ranks.contains(rank)) {
            outcome = outcome.and(Err(error));
        }
        outcome
    }

    /// Says false, having done nothing, unless this is a put or a get of one run that the kernel allows.
    fn copy_directly(&self, comm: &Comm, target: &CmaTarget, operation: &Operation) -> Result<bool> {
        let local = match operation.action {
            _ if target.is_forbidden.load(Relaxed) => None,
            Action::Put => operation.origin.contiguous(),
            Action::Get => operation.result.contiguous(),
            _ => None,
        };
        let (Some(local), Some(offset)) = (local, operation.contiguous_offset()) else { return Ok(false) };
        let mut copied = Ok(());
        if target.has_new_attachments() {
            copied = target.learn_attachments(&target.control.locks.lock_atomics(comm)?);
        }
        match copied.and_then(|()| target.copy(operation.action, offset, local.span().slice(0, operation.len))) {
            Ok(()) => Ok(true),
            Err(Failure::Refused(refusal)) => Err(refusal.explain(target.rank)),
            Err(Failure::Device(error)) => Err(error),
            Err(Failure::Forbidden) => {
                self.forbid(target);
                Ok(false)
            }
        }
    }

    #[inline]
    fn slot_for(&self, comm: &Comm, state: &mut State, target: &Arc<CmaTarget>) -> usize {
        match state.slots.iter().position(|slot| slot.target.rank == target.rank) {
            Some(index) => index,
            None => self.take_slot(comm, state, target),
        }
    }

    #[inline(never)]
    fn take_slot(&self, comm: &Comm, state: &mut State, target: &Arc<CmaTarget>) -> usize {
        let index = match state.slots.iter().position(|slot| slot.batch.is_empty()) {
            Some(index) => index,
            None if state.slots.len() < MOST_BATCHES => {
                // A target declines a long batch that is not in the heap.
                let buffer = comm.runtime().engine().config().heap.allocate(Batch::CAPACITY);
                let batch = Batch::within(buffer.unwrap_or(Region::EMPTY));
                state.slots.push(Slot { target: target.clone(), batch, ticket: None });
                state.slots.len() - 1
            }
            None => {
                state.evicted = (state.evicted + 1) % MOST_BATCHES;
                let rank = state.slots[state.evicted].target.rank;
                self.finish(comm, state, |slot| slot.target.rank == rank);
                state.evicted
            }
        };
        state.slots[index].target = target.clone();
        index
    }

    /// Empties the batches that are due. All are offered first, so that their targets work side by side.
    #[inline(always)]
    fn finish(&self, comm: &Comm, state: &mut State, is_due: impl Fn(&Slot) -> bool) {
        self.linger.end();
        for slot in &mut state.slots {
            if is_due(slot) && !slot.batch.is_empty() {
                slot.offer(comm.rank());
            }
        }
        for slot in &mut state.slots {
            if is_due(slot)
                && !slot.batch.is_empty()
                && let Err(error) = self.finish_slot(comm, slot)
            {
                slot.batch.clear();
                note_error(&mut state.errors, slot.target.rank, error);
            }
        }
        if state.slots.iter().any(|slot| !slot.batch.is_empty()) {
            self.linger.begin(&self.directory);
        }
    }

    #[inline]
    fn finish_slot(&self, comm: &Comm, slot: &mut Slot) -> Result {
        if let Reply::Executed(outcome) = slot.await_reply(comm) {
            slot.batch.finish()?;
            return outcome.map_err(|refusal| refusal.explain(slot.target.rank));
        }
        let target = slot.target.clone();
        let atomics = if slot.needs_atomics_lock() { Some(target.control.locks.lock_atomics(comm)?) } else { None };
        let copied = self.copy(slot, atomics);
        // The target may be waiting for this rank in turn, and would otherwise give up on it too.
        comm.runtime().hooks.run(comm.runtime().engine());
        copied
    }

    #[cold]
    fn copy_without_waiting(&self, state: &mut State) -> bool {
        let mut has_copied = false;
        self.linger.end();
        for slot in state.slots.iter_mut().filter(|slot| !slot.batch.is_empty()) {
            let target = slot.target.clone();
            let Some(atomics) = target.control.locks.try_lock_atomics() else {
                self.linger.begin(&self.directory);
                continue;
            };
            if let Err(error) = self.copy(slot, Some(atomics)) {
                note_error(&mut state.errors, target.rank, error);
            }
            has_copied = true;
        }
        has_copied
    }

    /// Empties a batch without its target's help.
    #[inline(never)]
    fn copy(&self, slot: &mut Slot, atomics: Option<AtomicsGuard>) -> Result {
        let learnt = atomics.as_ref().map_or(Ok(()), |atomics| slot.target.learn_attachments(atomics));
        let copied = learnt.and_then(|()| slot.target.execute(&mut slot.batch));
        drop(atomics);
        match copied {
            Ok(()) => Ok(()),
            Err(Failure::Refused(refusal)) => {
                slot.batch.clear();
                Err(refusal.explain(slot.target.rank))
            }
            Err(Failure::Device(error)) => {
                slot.batch.clear();
                Err(error)
            }
            Err(Failure::Forbidden) => {
                self.forbid(&slot.target);
                self.hand_to_messages(slot)
            }
        }
    }

    #[cold]
    fn forbid(&self, target: &CmaTarget) {
        if !target.is_forbidden.swap(true, Relaxed) {
            let tracer = self.directory.group.process().engine.config().tracer;
            trace!(tracer, Window, "rank {} is reached through messages, as a peer copy has failed", target.rank);
        }
    }

    fn hand_to_messages(&self, slot: &mut Slot) -> Result {
        if slot.batch.is_empty() { Ok(()) } else { self.messages.submit(slot.target.rank, mem::take(&mut slot.batch)) }
    }
}

impl Slot {
    fn needs_atomics_lock(&self) -> bool {
        self.batch.is_atomic() || self.target.has_new_attachments()
    }

    /// How long the target may take to claim the batch.
    #[inline]
    fn time_limit(&self) -> Duration {
        let pages = self.batch.runs() + (self.batch.records().len() + self.batch.results_len()) / 4096;
        let copies = if self.batch.is_atomic() { 2 } else { 1 };
        let nanoseconds =
            copies * (SYSTEM_CALL_TIME.as_nanos() as u64 + pages as u64 * TIME_PER_PAGE.as_nanos() as u64);
        Duration::from_nanos(nanoseconds / u64::from(SHARE_OF_WAITING)).max(SHORTEST_WAIT)
    }

    #[inline]
    fn offer(&mut self, own_rank: u32) {
        let target = &*self.target;
        let offers_to_skip = target.offers_to_skip.load(Relaxed);
        target.offers_to_skip.store(offers_to_skip.saturating_sub(1), Relaxed);
        let may_answer = offers_to_skip == 0 && target.control_block().is_running();
        if let Some(mailboxes) = &target.mailboxes
            && (may_answer || self.time_limit() > SHORTEST_WAIT)
        {
            self.ticket = mailboxes.offer(&self.batch, own_rank);
            target.control_block().notify(target.notification);
        }
    }

    /// A batch that was not offered, or has been withdrawn, counts as declined.
    #[inline]
    fn await_reply(&mut self, comm: &Comm) -> Reply {
        let (Some(ticket), Some(mailboxes)) = (self.ticket.take(), &self.target.mailboxes) else {
            return Reply::Declined;
        };
        let target = &*self.target;
        let time_limit = self.time_limit();
        let may_spin = comm.runtime().engine().eager_polls(|| false) > 1;
        let mut polls = 0;
        let mut since = None;
        let poll = || {
            if let Some(reply) = mailboxes.collect(ticket, &mut self.batch) {
                target.offers_to_skip.store(0, Relaxed);
                target.next_skip.store(0, Relaxed);
                return Some(reply);
            }
            target.control_block().notify(target.notification);
            polls += 1;
            let is_late = (polls % POLLS_PER_CLOCK == 0 || !may_spin)
                && since.get_or_insert_with(Instant::now).elapsed() > time_limit;
            if is_late && (mailboxes.withdraw(ticket) || comm.has_failed(target.rank)) {
                let skip = target.next_skip.load(Relaxed);
                target.offers_to_skip.store(skip, Relaxed);
                target.next_skip.store((2 * skip).clamp(2, MOST_OFFERS_TO_SKIP), Relaxed);
                return Some(Reply::Declined);
            }
            None
        };
        comm.runtime().wait(|| format!("for rank {} of a window to finish an access", target.rank), poll)
    }
}

/// Only the first for each rank is kept.
#[cold]
fn note_error(errors: &mut Vec<(u32, Error)>, rank: u32, error: Error) {
    if errors.iter().all(|(other, _)| *other != rank) {
        errors.push((rank, error));
    }
}

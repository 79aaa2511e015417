//! One protocol with its links: all that a thread needs to communicate, behind one lock.

use std::sync::Arc;

use tutti_base::{Error, ProcessId, Result};
use tutti_datatype::Buffer;
use tutti_mem::{Region, Span};
use tutti_shm::Ring;

use crate::copier::{Copier, Source, WORTH_A_SYSTEM_CALL};
use crate::link::Links;
use crate::operation::{Operation, OperationId, State};
use crate::protocol::{Action, Fetch, Protocol, Way};
use crate::wear::Wear;
use crate::{Config, Delivery, Envelope, Outcome, Pattern, frame};

/// Past this many bytes of unexpected messages, senders keep their data until it is asked for.
const UNEXPECTED_BUDGET: usize = 32 << 20;
/// An offer would add a tenth or more to the time of a streamed message of up to so many times the eager limit.
const UNASKED_FACTOR: usize = 8;

pub(crate) struct Lane {
    pub(crate) protocol: Protocol,
    pub(crate) links: Links,
    pub(crate) sent_messages: u64,
    pub(crate) sent_bytes: u64,
    copier: Copier,
    wear: Wear,
    congested: bool,
    config: Arc<Config>,
}

impl Lane {
    pub(crate) fn new(config: Arc<Config>, index: usize) -> Lane {
        let station = &config.station;
        station.open_lane(index);
        Lane {
            protocol: Protocol::new(config.me),
            links: Links::new(config.clone(), index),
            sent_messages: 0,
            sent_bytes: 0,
            copier: Copier::new(station.part(|station| station.inbox(index)), index, config.shares_copies),
            wear: Wear::new(config.settings.btl_sm_huge_pages),
            congested: station.is_congested(index),
            config,
        }
    }

    /// Gives `None` if the send is already complete.
    #[inline(always)]
    pub(crate) fn send(
        &mut self,
        to: ProcessId,
        envelope: Envelope,
        note: u32,
        data: &Buffer,
        delivery: Delivery,
    ) -> Result<Option<OperationId>> {
        self.sent_messages += 1;
        self.sent_bytes += data.len() as u64;
        if delivery == Delivery::Standard
            && let Some(data) = data.contiguous()
            && let Some(outlet) = self.links.recent_outlet(to)
            && outlet.try_send_short(frame::eager(envelope, note), data.view())
        {
            return Ok(None);
        }
        self.start_send(to, envelope, note, data.clone(), delivery)
    }

    #[inline(never)]
    fn start_send(
        &mut self,
        to: ProcessId,
        envelope: Envelope,
        note: u32,
        data: Buffer,
        delivery: Delivery,
    ) -> Result<Option<OperationId>> {
        let (header, is_standard) = (frame::eager(envelope, note), delivery == Delivery::Standard);
        let mut outlet = self.links.outlet(to)?;
        if is_standard && outlet.as_mut().is_some_and(|outlet| outlet.try_send(header, &data)) {
            return Ok(None);
        }
        let distance = outlet.filter(|outlet| outlet.may_share_memory()).map(|outlet| outlet.is_distant());
        let is_eager = self.links.is_eager(to, &data)?;
        let send = if is_standard && is_eager {
            self.protocol.queue(to, header, data)
        } else {
            let way = match data.contiguous().zip(distance) {
                _ if is_eager && data.len() <= frame::MOST_ENCLOSED => Way::Enclosed,
                Some((data, is_distant)) if self.note_copy(data, is_distant) => Way::Streamed,
                _ => Way::Fetched,
            };
            if way == Way::Streamed
                && is_standard
                && self.config.shares_copies
                && to != self.config.me
                && data.len() <= self.longest_unasked()
                && self.links.outlet(to)?.is_some_and(|outlet| outlet.try_send_unasked(header, &data))
            {
                return Ok(None);
            }
            self.protocol.offer(to, envelope, note, data, self.config.station.withdrawals(), way)
        };
        self.settle();
        match self.protocol.operations.take_if_done(send) {
            Some(outcome) => outcome.error.map_or(Ok(None), Err),
            None => Ok(Some(send)),
        }
    }

    /// Receives a short message that comes within so many `polls`, if nothing else concerns the lane before that.
    #[inline(always)]
    pub(crate) fn intercept(&mut self, pattern: Pattern, into: Span, polls: u32) -> Option<Outcome> {
        (self.protocol.is_clear() && self.copier.is_idle()).then_some(())?;
        self.links.intercept(
            polls,
            #[inline(always)]
            |envelope, note, body| {
                (pattern.matches(envelope) && body.len() <= into.len()).then(|| into.copy_from(body))?;
                Some(Outcome {
                    source: envelope.source(),
                    tag: envelope.tag(),
                    len: body.len(),
                    note,
                    ..Outcome::default()
                })
            },
        )
    }

    /// Whether [`Lane::progress`] would surely find nothing to do.
    #[inline(always)]
    pub(crate) fn is_idle_poll(&self) -> bool {
        self.copier.is_idle() && self.links.is_idle_poll()
    }

    /// Does a bounded amount of work, and says whether there was any.
    #[inline(always)]
    pub(crate) fn progress(&mut self, enough: impl Fn(&mut Protocol) -> bool) -> bool {
        let mut moved = self.links.poll(&mut self.protocol, &enough);
        if moved {
            self.settle();
        }
        if !self.copier.is_idle() && !enough(&mut self.protocol) {
            moved |= self.copier.step(&mut self.protocol, &mut self.links);
            self.settle();
        }
        moved
    }

    /// Carries out what the protocol has decided. It follows every call into the protocol.
    #[inline(always)]
    pub(crate) fn settle(&mut self) {
        if !self.protocol.actions.is_empty() || self.congested != self.is_over_budget() {
            self.act();
        }
    }

    #[inline(always)]
    fn is_over_budget(&self) -> bool {
        self.protocol.unexpected_bytes > UNEXPECTED_BUDGET
    }

    #[inline(never)]
    fn act(&mut self) {
        while let Some(action) = self.protocol.actions.pop_front() {
            match action {
                Action::Send(peer, frame) => {
                    // Every call that starts an operation has found its route. What can fail here is the answer to a
                    // process that this one has disconnected from.
                    let _ = self.links.send(peer, frame, &mut self.protocol);
                }
                Action::Fetch(fetch) => {
                    if let Err(error) = self.fetch(fetch) {
                        self.protocol.operations.end(fetch.receive, |outcome| outcome.error = Some(error));
                    }
                }
                Action::Revoke(context) => self.config.directory.revoked(context),
                Action::Help(receiver, send, help) => self.copier.invite(receiver, send, help),
            }
        }
        if self.congested != self.is_over_budget() {
            self.congested = !self.congested;
            self.links.set_congested(self.congested, &mut self.protocol);
        }
    }

    fn fetch(&mut self, fetch: Fetch) -> Result {
        let Fetch { receive, offer, len } = fetch;
        let mut buffer_of = |id| self.protocol.operations.get(id).map(|operation| operation.buffer.clone());
        let (outlet, target) = (self.links.outlet(offer.sender)?, buffer_of(receive).unwrap_or(Buffer::EMPTY));
        if len == 0 {
            self.protocol.fetched(fetch);
        } else if offer.sender == self.config.me
            && let Some(data) = buffer_of(offer.send).filter(|data| data.len() == len)
        {
            target.copy_from(&data);
            self.protocol.fetched(fetch);
        } else if offer.address != 0
            && let Some(target) = target.contiguous()
            && let Some(memory) = outlet.and_then(|outlet| outlet.memory())
            && (len >= WORTH_A_SYSTEM_CALL || memory.map(offer.address, len).is_some())
        {
            self.copier.start(Source { fetch, memory, target: target.clone() }, &mut self.protocol);
            self.note_copy(&target.slice(0, len), false);
        } else {
            self.protocol.accept(fetch);
        }
        Ok(())
    }

    /// Says whether the buffer is better streamed. It comes before the frame that tells the peer, as
    /// pinned pages cannot move.
    fn note_copy(&mut self, buffer: &Region, is_distant: bool) -> bool {
        buffer.len() >= WORTH_A_SYSTEM_CALL
            && self.config.heap.lend(buffer.view()).is_none()
            && self.wear.add(buffer.view(), is_distant || buffer.len() <= self.longest_unasked())
    }

    fn longest_unasked(&self) -> usize {
        UNASKED_FACTOR * self.config.settings.btl_sm_eager_limit.min(Ring::MAX_BURST)
    }

    /// Asks for an operation to end soon, whether or not its message is delivered.
    pub(crate) fn cancel(&mut self, id: OperationId) {
        if let State::Queued { to } = self.protocol.operations.state(id) {
            self.links.release(to, id);
            self.protocol.operations.complete(id);
        }
        self.protocol.cancel(id);
        self.settle();
    }

    /// Forgets an operation and its buffer. Returns false if that must be tried again, as a peer is writing there.
    pub(crate) fn withdraw(&mut self, id: OperationId) -> bool {
        if let State::Offered { .. } = self.protocol.operations.state(id) {
            self.config.station.withdraw_memory();
        }
        let free = self.copier.abandon(id, &mut self.protocol);
        self.cancel(id);
        free.then(|| self.protocol.operations.remove(id)).is_some()
    }

    /// Ends all that depends on a process that has died.
    pub(crate) fn bury(&mut self, process: ProcessId, error: &Error) {
        self.links.forget(process, error, &mut self.protocol);
        self.protocol.operations.fail_sends(process, error);
    }

    /// Whether no peer waits for anything from this lane.
    pub(crate) fn is_quiet(&self) -> bool {
        self.links.is_drained() && !self.protocol.operations.iter().any(Operation::is_owed)
    }
}

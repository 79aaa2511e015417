//! Sends, receives and probes. Callers have checked that ranks and tags are in range.
//!
//! A plain call is seen by no instrument. It is for the library's own messages, and for a caller that knows none needs it.

use std::sync::Arc;

use tutti_base::{Instrument, Result};
use tutti_datatype::Buffer;
use tutti_engine::{Delivery, Engine, Message, OperationHandle, Outcome, Pattern, Pending};

use super::request::Request;
use super::state::{Comm, Concern};
use crate::tasks::TaskKind;

/// The messages that a receive accepts. `None` is a wildcard.
#[derive(Clone, Copy)]
pub struct ReceiveFilter {
    pub rank: Option<u32>,
    pub tag: Option<u32>,
}

impl ReceiveFilter {
    /// Whether the journal must see a blocking receive. One from a given rank has only one outcome.
    #[inline(always)]
    pub fn is_journaled(self) -> bool {
        self.rank.is_none() && Instrument::Journal.is_on()
    }
}

/// What a probe gives.
pub(super) trait Found {
    fn outcome(&self) -> Outcome;
}

impl Found for Outcome {
    fn outcome(&self) -> Outcome {
        self.clone()
    }
}

impl Found for Message {
    fn outcome(&self) -> Outcome {
        self.describe()
    }
}

impl Comm {
    #[inline(always)]
    pub(crate) fn post_send(
        &self,
        data: &Buffer,
        to: u32,
        tag: u32,
        immediate: u32,
        delivery: Delivery,
    ) -> Result<Option<OperationHandle>> {
        if self.runtime.faults.needs_look() {
            self.check_send(to, tag, data.len())?;
        }
        self.runtime.engine().send(self.peers().process(to), self.membership.envelope(tag), immediate, data, delivery)
    }

    #[inline(always)]
    pub(super) fn pattern(&self, source: ReceiveFilter) -> Pattern {
        self.membership.pattern(source.rank, source.tag)
    }

    #[inline(always)]
    pub(crate) fn concern(&self, source: ReceiveFilter) -> Concern {
        Concern::Receive(self.pattern(source))
    }

    /// What a receive or a probe waits for.
    pub fn describe_receive(&self, source: ReceiveFilter) -> String {
        self.describe(self.concern(source))
    }

    /// Gives `None` if the send is already complete. The receiver's outcome will show `immediate`.
    #[inline(always)]
    pub fn start_send(
        self: &Arc<Self>,
        data: &Buffer,
        to: u32,
        tag: u32,
        immediate: u32,
        delivery: Delivery,
    ) -> Result<Option<Request>> {
        if Instrument::any_is_on() {
            return self.start_instrumented_send(data, to, tag, immediate, delivery, false);
        }
        self.start_plain_send(data, to, tag, immediate, delivery)
    }

    #[inline(always)]
    pub fn start_plain_send(
        self: &Arc<Self>,
        data: &Buffer,
        to: u32,
        tag: u32,
        immediate: u32,
        delivery: Delivery,
    ) -> Result<Option<Request>> {
        let handle = self.post_send(data, to, tag, immediate, delivery)?;
        Ok(handle.map(|handle| Request::transfer(self.clone(), Concern::Send { to, tag }, handle)))
    }

    #[inline(always)]
    pub fn send(self: &Arc<Self>, data: &Buffer, to: u32, tag: u32, immediate: u32, delivery: Delivery) -> Result {
        if Instrument::any_is_on() {
            let started = self.start_instrumented_send(data, to, tag, immediate, delivery, true)?;
            return started.and_then(|mut send| send.wait().error).map_or(Ok(()), Err);
        }
        self.plain_send(data, to, tag, immediate, delivery)
    }

    #[inline(always)]
    pub fn plain_send(
        self: &Arc<Self>,
        data: &Buffer,
        to: u32,
        tag: u32,
        immediate: u32,
        delivery: Delivery,
    ) -> Result {
        self.post_send(data, to, tag, immediate, delivery)?.map_or(Ok(()), |handle| self.finish_send(to, tag, handle))
    }

    #[inline(never)]
    fn finish_send(self: &Arc<Self>, to: u32, tag: u32, handle: OperationHandle) -> Result {
        Request::transfer(self.clone(), Concern::Send { to, tag }, handle).wait().error.map_or(Ok(()), Err)
    }

    #[inline(always)]
    pub fn start_receive(self: &Arc<Self>, into: Buffer, source: ReceiveFilter) -> Request {
        if Instrument::any_is_on() {
            return self.start_instrumented_receive(into, source, false);
        }
        self.start_plain_receive(into, source)
    }

    #[inline(always)]
    pub fn start_plain_receive(self: &Arc<Self>, into: Buffer, source: ReceiveFilter) -> Request {
        let comm = self.clone();
        let pattern = self.pattern(source);
        let handle = comm.runtime.engine().receive(pattern, into);
        Request::transfer(comm, Concern::Receive(pattern), handle)
    }

    /// A failed receive may still have stored a part of its message.
    #[inline(always)]
    pub fn receive(self: &Arc<Self>, into: Buffer, source: ReceiveFilter) -> Outcome {
        if Instrument::any_is_on() { self.instrumented_receive(into, source) } else { self.plain_receive(into, source) }
    }

    #[inline(always)]
    pub fn plain_receive(self: &Arc<Self>, into: Buffer, source: ReceiveFilter) -> Outcome {
        let comm = self.clone();
        let pattern = self.pattern(source);
        let engine = comm.runtime.engine();
        let is_running = |rank| comm.runtime.process.is_running(comm.peers().process(rank));
        let polls = engine.eager_polls(|| source.rank.is_some_and(is_running));
        match engine.receive_in_place(pattern, &into, polls) {
            Some(outcome) => outcome,
            // The copies keep both values in registers on the fast path.
            None => Outcome { ..comm.post_and_wait(into.clone(), pattern) },
        }
    }

    #[inline(never)]
    fn post_and_wait(&self, into: Buffer, pattern: Pattern) -> Outcome {
        let engine = self.runtime.engine();
        let concern = Concern::Receive(pattern);
        let mut pending = Pending::new(engine, Some(engine.receive(pattern, into)));
        let failure = || Some(Outcome { error: Some(self.check_blocking(concern).err()?), ..Outcome::default() });
        let outcome = self.runtime.wait(|| self.describe(concern), || pending.test().or_else(failure));
        self.note_completion(&concern, outcome.source);
        outcome
    }

    /// One request for a send and a receive, whose outcome is the receive's or else `otherwise`.
    pub fn start_both(
        self: &Arc<Self>,
        send: Option<(Buffer, u32, u32)>,
        receive: Option<(Buffer, ReceiveFilter)>,
        otherwise: Outcome,
    ) -> Result<Request> {
        if Instrument::any_is_on() {
            let receive = receive.map_or(Request::done(otherwise), |(into, source)| self.start_receive(into, source));
            let send =
                send.map(|(data, to, tag)| self.start_send(&data, to, tag, 0, Delivery::Standard)).transpose()?;
            return Ok(self.join_requests(receive, send.flatten()));
        }
        let sent = send.map(|(data, to, tag)| self.post_send(&data, to, tag, 0, Delivery::Standard)).transpose()?;
        let concern = receive.as_ref().map_or(Concern::Nobody, |(_, source)| self.concern(*source));
        let process = self.runtime.process.clone();
        let receive = receive.map(|(into, source)| (self.pattern(source), into));
        Ok(Request::task(self, concern, TaskKind::Operation, async move {
            let engine = &process.engine;
            let sent = Pending::new(engine, sent.flatten());
            let outcome = match receive {
                Some((pattern, into)) => Pending::new(engine, Some(engine.receive(pattern, into))).await,
                None => otherwise,
            };
            sent.await.error.map_or(Ok(outcome), Err)
        }))
    }

    #[inline]
    pub fn try_probe(&self, source: ReceiveFilter) -> Result<Option<Outcome>> {
        if Instrument::any_is_on() {
            return self.instrumented_seek(source, false, Engine::probe);
        }
        self.try_seek(source, |pattern| self.runtime.engine().probe(pattern))
    }

    pub fn try_take(&self, source: ReceiveFilter) -> Result<Option<Message>> {
        if Instrument::any_is_on() {
            return self.instrumented_seek(source, false, Engine::take_message);
        }
        self.try_seek(source, |pattern| self.runtime.engine().take_message(pattern))
    }

    pub fn probe(self: &Arc<Self>, source: ReceiveFilter) -> Result<Outcome> {
        self.clone().await_message(source, Engine::probe)
    }

    /// As [`Comm::probe`], but no other receive can get the message.
    pub fn take(self: &Arc<Self>, source: ReceiveFilter) -> Result<Message> {
        self.clone().await_message(source, Engine::take_message)
    }

    pub fn start_receive_message(self: &Arc<Self>, message: Message, into: Buffer) -> Request {
        if Instrument::Check.is_on() {
            return self.start_checked_matched_receive(message, into);
        }
        self.start_plain_receive_message(message, into)
    }

    #[inline]
    pub(super) fn start_plain_receive_message(self: &Arc<Self>, message: Message, into: Buffer) -> Request {
        let Outcome { source, tag, .. } = message.describe();
        let concern = self.concern(ReceiveFilter { rank: Some(source), tag: Some(tag) });
        Request::transfer(self.clone(), concern, self.runtime.engine().receive_message(message, into))
    }

    #[inline]
    pub(super) fn try_seek<T>(&self, source: ReceiveFilter, look: impl Fn(Pattern) -> Option<T>) -> Result<Option<T>> {
        let found = look(self.pattern(source));
        if found.is_none() {
            self.runtime.test_failed(|| self.describe_receive(source));
            self.check_blocking(self.concern(source))?;
        }
        Ok(found)
    }

    fn await_message<T: Found>(
        &self,
        source: ReceiveFilter,
        look: impl Fn(&Engine, Pattern) -> Option<T>,
    ) -> Result<T> {
        if Instrument::any_is_on() {
            return Ok(self.instrumented_seek(source, true, look)?.expect("a blocking probe finds a message"));
        }
        self.seek(source, look)
    }

    pub(super) fn seek<T: Found>(
        &self,
        source: ReceiveFilter,
        look: impl Fn(&Engine, Pattern) -> Option<T>,
    ) -> Result<T> {
        let failure = || self.check_blocking(self.concern(source)).err().map(Err);
        let poll = || look(self.runtime.engine(), self.pattern(source)).map(Ok).or_else(failure);
        let found = self.runtime.wait(|| self.describe(self.concern(source)), poll);
        if Instrument::Profile.is_on() {
            let sender = found.as_ref().map_or(u32::MAX, |found| found.outcome().source);
            self.note_completion(&self.concern(source), sender);
        }
        found
    }
}

//! Sends, receives and probes. Callers have checked that ranks and tags are in range.

use std::sync::Arc;

use tutti_base::Result;
use tutti_datatype::Buffer;
use tutti_engine::{Delivery, Envelope, Message, Outcome, Pattern, Pending, Ticket};

use super::{Comm, Concern};
use crate::Request;

/// The messages that a receive accepts. `None` is a wildcard.
#[derive(Clone, Copy)]
pub struct ReceiveFilter {
    pub rank: Option<u32>,
    pub tag: Option<u32>,
}

impl Comm {
    #[inline(always)]
    pub(crate) fn post_send(
        &self,
        data: &Buffer,
        to: u32,
        tag: u32,
        note: u32,
        delivery: Delivery,
    ) -> Result<Option<Ticket>> {
        self.check(Concern::Send { to, tag })?;
        let (team, engine) = (&*self.team, &self.team.process().engine);
        engine.send(team.peers().process(to), Envelope::new(team.context(), team.rank(), tag), note, data, delivery)
    }

    #[inline(always)]
    fn pattern(&self, source: ReceiveFilter) -> Pattern {
        Pattern::new(self.team.context(), source.rank, source.tag)
    }

    #[inline(always)]
    pub(crate) fn concern(&self, source: ReceiveFilter) -> Concern {
        Concern::Receive(self.pattern(source))
    }

    /// Gives `None` if the send is already complete. The receiver's outcome will show `note`.
    #[inline(always)]
    pub fn start_send(
        self: &Arc<Self>,
        data: &Buffer,
        to: u32,
        tag: u32,
        note: u32,
        delivery: Delivery,
    ) -> Result<Option<Request>> {
        let ticket = self.post_send(data, to, tag, note, delivery)?;
        Ok(ticket.map(|ticket| Request::transfer(self.clone(), Concern::Send { to, tag }, ticket)))
    }

    #[inline(always)]
    pub fn send(self: &Arc<Self>, data: &Buffer, to: u32, tag: u32, note: u32, delivery: Delivery) -> Result {
        self.post_send(data, to, tag, note, delivery)?.map_or(Ok(()), |ticket| self.finish_send(to, tag, ticket))
    }

    #[inline(never)]
    fn finish_send(self: &Arc<Self>, to: u32, tag: u32, ticket: Ticket) -> Result {
        Request::transfer(self.clone(), Concern::Send { to, tag }, ticket).wait().error.map_or(Ok(()), Err)
    }

    #[inline(always)]
    pub fn start_receive(self: &Arc<Self>, into: Buffer, source: ReceiveFilter) -> Request {
        let (comm, pattern) = (self.clone(), self.pattern(source));
        let ticket = comm.team.process().engine.receive(pattern, into);
        Request::transfer(comm, Concern::Receive(pattern), ticket)
    }

    /// A failed receive may still have stored a part of its message.
    #[inline(always)]
    pub fn receive(self: &Arc<Self>, into: Buffer, source: ReceiveFilter) -> Outcome {
        let (comm, pattern) = (self.clone(), self.pattern(source));
        let (team, engine) = (&comm.team, &comm.team.process().engine);
        let polls = engine
            .eager_polls(|| source.rank.is_some_and(|rank| team.process().is_running(team.peers().process(rank))));
        match engine.intercept(pattern, &into, polls) {
            Some(outcome) => outcome,
            // The copies keep both values in registers on the short way.
            None => Outcome { ..comm.post_and_wait(into.clone(), pattern) },
        }
    }

    #[inline(never)]
    fn post_and_wait(&self, into: Buffer, pattern: Pattern) -> Outcome {
        let (engine, concern) = (&self.team.process().engine, Concern::Receive(pattern));
        let mut pending = Pending::new(engine, Some(engine.receive(pattern, into)));
        let failure = || Some(Outcome { error: Some(self.check_blocking(concern).err()?), ..Outcome::default() });
        self.runtime.wait(|| self.describe(concern), || pending.test().or_else(failure))
    }

    /// One request for a send and a receive, whose outcome is the receive's or else `otherwise`.
    pub fn start_both(
        self: &Arc<Self>,
        send: Option<(Buffer, u32, u32)>,
        receive: Option<(Buffer, ReceiveFilter)>,
        otherwise: Outcome,
    ) -> Result<Request> {
        let sent = send.map(|(data, to, tag)| self.post_send(&data, to, tag, 0, Delivery::Standard)).transpose()?;
        let concern = receive.as_ref().map_or(Concern::Nobody, |(_, source)| self.concern(*source));
        let (team, receive) = (self.team.clone(), receive.map(|(into, source)| (self.pattern(source), into)));
        Ok(Request::task(self, concern, false, async move {
            let engine = &team.process().engine;
            let (sent, received) = (Pending::new(engine, sent.flatten()), receive.map(|it| engine.receive(it.0, it.1)));
            let outcome = if received.is_some() { Pending::new(engine, received).await } else { otherwise };
            sent.await.error.map_or(Ok(outcome), Err)
        }))
    }

    #[inline]
    pub fn try_probe(&self, source: ReceiveFilter) -> Result<Option<Outcome>> {
        self.try_seek(source, |pattern| self.team.process().engine.probe(pattern))
    }

    pub fn try_take(&self, source: ReceiveFilter) -> Result<Option<Message>> {
        self.try_seek(source, |pattern| self.team.process().engine.take_message(pattern))
    }

    pub fn probe(self: &Arc<Self>, source: ReceiveFilter) -> Result<Outcome> {
        self.clone().seek(source, tutti_engine::Engine::probe)
    }

    /// As [`Comm::probe`], but no other receive can get the message.
    pub fn take(self: &Arc<Self>, source: ReceiveFilter) -> Result<Message> {
        self.clone().seek(source, tutti_engine::Engine::take_message)
    }

    pub fn start_receive_message(self: &Arc<Self>, message: Message, into: Buffer) -> Request {
        let Outcome { source, tag, .. } = message.describe();
        let concern = self.concern(ReceiveFilter { rank: Some(source), tag: Some(tag) });
        Request::transfer(self.clone(), concern, self.team.process().engine.receive_message(message, into))
    }

    #[inline]
    fn try_seek<T>(&self, source: ReceiveFilter, look: impl Fn(Pattern) -> Option<T>) -> Result<Option<T>> {
        let found = look(self.pattern(source));
        if found.is_none() {
            self.runtime.idle();
            self.check_blocking(self.concern(source))?;
        }
        Ok(found)
    }

    fn seek<T>(&self, source: ReceiveFilter, look: impl Fn(&tutti_engine::Engine, Pattern) -> Option<T>) -> Result<T> {
        let failure = || self.check_blocking(self.concern(source)).err().map(Err);
        let poll = || look(&self.team.process().engine, self.pattern(source)).map(Ok).or_else(failure);
        self.runtime.wait(|| self.describe(self.concern(source)), poll)
    }
}

//! One protocol with its transports: all that a thread needs to communicate, behind one lock.

use std::sync::Arc;

use tutti_base::{Error, ProcessId, Result};
use tutti_datatype::Buffer;
use tutti_mem::{Span, View};

use crate::config::Config;
use crate::device_copies::{self, DeviceCopies};
use crate::envelope::{Envelope, Pattern};
use crate::frame::{self, Transfer};
use crate::operation::{OperationId, Outcome, State};
use crate::protocol::{Action, Fetch, Message, Protocol};
use crate::resolver::TransportKind;
use crate::select::{BufferTraits, Delivery, SendProtocol, choose};
use crate::statistics::Statistics;
use crate::trace;
use crate::transport::Router;

pub(crate) struct Lane {
    pub(crate) protocol: Protocol,
    pub(crate) router: Router,
    device_copies: DeviceCopies,
    sent_messages: u64,
    sent_bytes: u64,
    is_congested: bool,
    unexpected_limit: usize,
    config: Arc<Config>,
}

impl Lane {
    pub(crate) fn new(config: Arc<Config>, index: usize) -> Lane {
        Lane {
            protocol: Protocol::new(config.me),
            router: Router::new(config.clone(), index),
            device_copies: DeviceCopies::default(),
            sent_messages: 0,
            sent_bytes: 0,
            is_congested: config.control.is_congested(index),
            unexpected_limit: config.tuning.unexpected_limit,
            config,
        }
    }

    /// Gives `None` if the send is already complete.
    #[inline(always)]
    pub(crate) fn send(
        &mut self,
        to: ProcessId,
        envelope: Envelope,
        immediate: u32,
        data: &Buffer,
        delivery: Delivery,
    ) -> Result<Option<OperationId>> {
        self.sent_messages += 1;
        self.sent_bytes += data.len() as u64;
        if delivery == Delivery::Standard
            && let Some(data) = data.contiguous()
            && self.router.shm.try_send_short(to, frame::eager(envelope, immediate), data.view())
        {
            return Ok(None);
        }
        // The copy keeps the fast path's buffer in registers.
        self.start_send(to, envelope, immediate, data.clone(), delivery)
    }

    #[inline(never)]
    fn start_send(
        &mut self,
        to: ProcessId,
        envelope: Envelope,
        immediate: u32,
        mut data: Buffer,
        delivery: Delivery,
    ) -> Result<Option<OperationId>> {
        let Config { tuning, tracer, settings, me, .. } = &*self.config;
        let transport = self.router.transport(to)?;
        let caps = transport.caps(to);
        let mut traits = BufferTraits::NeedsPacking;
        if let Some(region) = data.contiguous() {
            let is_long = caps.has_rdma && region.len() >= tuning.shortest_get;
            let rdma = if is_long { transport.rdma() } else { None };
            traits = rdma.map_or(BufferTraits::Contiguous, |rdma| rdma.classify(to, region));
        } else if data.is_on_device() && settings.mpi_gpu_ipc && transport.kind() == TransportKind::Shm && to != *me {
            traits = BufferTraits::OnSharedDevice;
        }
        let chosen = choose(data.len(), delivery, traits, &caps, tuning);
        let kind = transport.kind();
        trace!(tracer, Protocol, "{} bytes to rank {} over {kind:?}: {chosen:?}", data.len(), to.rank());
        if data.is_on_device() {
            match chosen {
                SendProtocol::Eager | SendProtocol::RtsWithPayload => data = data.try_snapshot()?.into(),
                _ => data.start_pipeline(),
            }
        }
        let eager = frame::eager(envelope, immediate);
        if matches!(chosen, SendProtocol::Eager | SendProtocol::EagerIfRoom) && transport.try_send(to, eager, &data) {
            return Ok(None);
        }
        let mut expose = || Some(transport.rdma()?.expose(to, data.contiguous()?));
        let transfer = match chosen {
            SendProtocol::Eager => None,
            SendProtocol::RtsWithPayload => Some(Transfer::Payload),
            SendProtocol::RendezvousGet => Some(expose().map_or(Transfer::Pipelined, Transfer::Get)),
            SendProtocol::EagerIfRoom | SendProtocol::Cooperative => {
                Some(expose().map_or(Transfer::Pipelined, Transfer::Cooperative))
            }
            SendProtocol::RendezvousDevice => {
                Some(device_copies::expose(&data, &self.config).map_or(Transfer::Pipelined, Transfer::Device))
            }
            SendProtocol::RendezvousPipelined => Some(Transfer::Pipelined),
        };
        let send = match transfer {
            Some(transfer) => self.protocol.announce(to, envelope, immediate, data, transfer),
            None => self.protocol.queue(to, eager, data),
        };
        self.run_actions();
        match self.protocol.operations.take_if_done(send) {
            Some(outcome) => outcome.error.map_or(Ok(None), Err),
            None => Ok(Some(send)),
        }
    }

    /// Receives a short message that comes within so many `polls`, if nothing else concerns the lane before that.
    #[inline(always)]
    pub(crate) fn receive_in_place(&mut self, pattern: Pattern, into: Span, polls: u32) -> Option<Outcome> {
        self.match_in_place(
            pattern,
            polls,
            #[inline(always)]
            |envelope, immediate, body| {
                if body.len() > into.len() {
                    return None;
                }
                into.copy_from(body);
                Some(Outcome::of_message(envelope, immediate, body.len()))
            },
        )
    }

    /// Describes the message that a receive would get. If that is next in its ring, it stays there.
    #[inline]
    pub(crate) fn probe(&mut self, pattern: Pattern) -> Option<Outcome> {
        let mut found = None;
        self.match_in_place::<()>(pattern, 1, |envelope, immediate, body| {
            found = Some(Outcome::of_message(envelope, immediate, body.len()));
            None
        });
        found.or_else(|| self.protocol.probe(pattern))
    }

    #[inline]
    pub(crate) fn take_message(&mut self, pattern: Pattern) -> Option<Message> {
        self.match_in_place(pattern, 1, |envelope, immediate, body| Some(Message::eager(envelope, immediate, body)))
            .or_else(|| self.protocol.take_message(pattern))
    }

    /// The message leaves its ring if `take` gives a result.
    #[inline(always)]
    fn match_in_place<T>(
        &mut self,
        pattern: Pattern,
        polls: u32,
        take: impl FnOnce(Envelope, u32, View) -> Option<T>,
    ) -> Option<T> {
        if !self.protocol.has_empty_queues() || !self.router.has_only_rings() {
            return None;
        }
        self.router.shm.receive_in_place(
            polls,
            #[inline(always)]
            |envelope, immediate, body| if pattern.matches(envelope) { take(envelope, immediate, body) } else { None },
        )
    }

    /// Whether [`Lane::progress`] would surely find nothing to do.
    #[inline(always)]
    pub(crate) fn is_idle(&self) -> bool {
        self.router.has_only_rings() && self.router.shm.are_rings_empty() && self.device_copies.is_idle()
    }

    /// Does a bounded amount of work, and says whether there was any.
    #[inline(always)]
    pub(crate) fn progress(&mut self, enough: impl Fn(&mut Protocol) -> bool) -> bool {
        let mut moved = self.router.poll(&mut self.protocol, enough);
        if !self.device_copies.is_idle() {
            self.device_copies.poll(&mut self.protocol);
            moved = true;
        }
        if moved {
            self.run_actions();
        }
        moved
    }

    /// Carries out what the protocol has decided. It follows every call into the protocol.
    #[inline(always)]
    pub(crate) fn run_actions(&mut self) {
        if !self.protocol.actions.is_empty() || self.is_congested != self.is_over_limit() {
            self.run_pending_actions();
        }
    }

    #[inline(always)]
    fn is_over_limit(&self) -> bool {
        self.protocol.unexpected_bytes > self.unexpected_limit
    }

    #[inline(never)]
    fn run_pending_actions(&mut self) {
        while let Some(action) = self.protocol.actions.pop_front() {
            match action {
                Action::Send(peer, frame) => {
                    // Every call that starts an operation has found its route. What can fail here is the answer to a
                    // process that this one has disconnected from.
                    if let Ok(transport) = self.router.transport(peer) {
                        transport.send(peer, frame, &mut self.protocol);
                        if transport.is_backlogged() {
                            self.config.control.doorbell.ring(); // a progress thread must see to what is left
                        }
                    }
                }
                Action::Fetch(fetch) => self.fetch(fetch),
                Action::Revoke(context) => self.config.events.on_revoke(context),
            }
        }
        if self.is_congested != self.is_over_limit() {
            self.is_congested = !self.is_congested;
            for transport in self.router.transports() {
                transport.set_congested(self.is_congested, &mut self.protocol);
            }
        }
    }

    fn fetch(&mut self, fetch: Fetch) {
        let origin = fetch.rts.origin;
        let mut buffer_of = |id| self.protocol.operations.get(id).map(|operation| operation.buffer.clone());
        let into = buffer_of(fetch.receive).unwrap_or(Buffer::EMPTY);
        if origin.sender == self.config.me
            && let Some(data) = buffer_of(origin.send).filter(|data| data.len() == fetch.len)
        {
            into.copy_from(&data);
            return self.protocol.finish_fetch(fetch);
        }
        if into.is_on_device() && self.device_copies.start(fetch, &into, &self.config) {
            return;
        }
        let rdma = match self.router.transport(origin.sender) {
            Ok(transport) => transport.rdma(),
            Err(error) => return self.protocol.operations.fail(fetch.receive, &error),
        };
        if !rdma.zip(into.contiguous()).is_some_and(|(rdma, into)| rdma.get(fetch, into, &mut self.protocol)) {
            self.protocol.ask_for_pipeline(fetch);
        }
    }

    /// Asks for an operation to end soon, whether or not its message is delivered.
    pub(crate) fn cancel(&mut self, id: OperationId) {
        if let State::Queued { to } | State::Announced { to } = self.protocol.operations.state(id)
            && let Ok(transport) = self.router.transport(to)
        {
            transport.release(to, id);
            self.protocol.operations.on_payload_sent(id);
        }
        self.protocol.cancel(id);
        self.run_actions();
    }

    /// Forgets an operation and its buffer. Says false if that must be tried again, as a peer may be using it.
    pub(crate) fn abort(&mut self, id: OperationId, is_first_try: bool) -> bool {
        self.device_copies.abort(id, &mut self.protocol);
        let mut is_free = true;
        for rdma in self.router.transports().filter_map(|transport| transport.rdma()) {
            is_free &= rdma.abort(id, &mut self.protocol);
        }
        if is_first_try || is_free {
            self.cancel(id);
        }
        if is_free {
            self.protocol.operations.remove(id);
        }
        is_free
    }

    /// Takes the launcher's answer to a lookup. TCP takes over if RDMA cannot reach the peer.
    pub(crate) fn on_rdma_address(&mut self, peer: ProcessId, address: Result<Option<Vec<u8>>>) {
        let rdma = self.router.rdma();
        let Some(mut frames) = rdma.and_then(|rdma| rdma.on_address(peer, address, &mut self.protocol)) else { return };
        if let Err(error) = self.router.set_route(peer, TransportKind::Tcp) {
            return self.protocol.operations.fail_sends(peer, &error);
        }
        while let Some(frame) = frames.pop() {
            self.protocol.actions.push_back(Action::Send(peer, frame));
        }
    }

    /// Takes the first packet of a connection to this lane.
    pub(crate) fn on_rdma_hello(&mut self, packet: Vec<u8>) {
        if let Err(error) = self.router.open_rdma() {
            self.config.events.abort(error);
        }
        if let Some(rdma) = self.router.rdma() {
            rdma.take_hello(packet, &mut self.protocol);
        }
    }

    /// Ends all that depends on a process that has died.
    pub(crate) fn fail_peer(&mut self, process: ProcessId, error: &Error) {
        for transport in self.router.transports() {
            transport.fail_peer(process, error, &mut self.protocol);
        }
        self.protocol.operations.fail_sends(process, error);
    }

    pub(crate) fn is_backlogged(&mut self) -> bool {
        self.router.transports().any(|transport| transport.is_backlogged())
    }

    /// Whether no peer waits for anything from this lane.
    pub(crate) fn is_quiet(&mut self) -> bool {
        self.router.transports().all(|transport| transport.is_drained()) && !self.protocol.operations.is_any_owed()
    }

    pub(crate) fn add_statistics(&self, statistics: &mut Statistics) {
        statistics.sent_messages += self.sent_messages;
        statistics.sent_bytes += self.sent_bytes;
        statistics.posted_receives += self.protocol.posted_receives() as u64;
        statistics.unexpected_bytes += self.protocol.unexpected_bytes as u64;
        statistics.is_congested |= self.is_congested;
        for network in &self.router.networks {
            statistics.is_backlogged |= network.is_backlogged();
            match network.kind() {
                TransportKind::Shm => {}
                TransportKind::Tcp => statistics.tcp += network.traffic(),
                TransportKind::Rdma => statistics.rdma += network.traffic(),
            }
        }
    }
}

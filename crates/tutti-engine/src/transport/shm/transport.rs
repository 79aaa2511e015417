//! Joins one lane's endpoints, its receiver and its single copies.

use std::sync::Arc;

use tutti_base::{Error, ProcessId};
use tutti_datatype::Buffer;
use tutti_mem::{Region, View};
use tutti_shm::{Header, Ring};

use super::buffer_reuse::BufferReuse;
use super::endpoint::Endpoint;
use super::endpoints::Endpoints;
use super::receiver::{Event, Receiver};
use super::record::RingNotice;
use super::single_copy::{Get, LONGEST_CACHED, SingleCopy};
use crate::config::Config;
use crate::envelope::Envelope;
use crate::frame::{Frame, RemoteMemory, Transfer};
use crate::operation::{OperationId, State};
use crate::protocol::{Fetch, Protocol};
use crate::resolver::{Route, TransportKind};
use crate::select::{BufferTraits, Caps};
use crate::statistics::Traffic;
use crate::transport::interface::{Rdma, Transport};

pub(crate) struct Shm {
    endpoints: Endpoints,
    receiver: Receiver,
    single_copy: SingleCopy,
    reuse: BufferReuse,
    lane: usize,
    config: Arc<Config>,
}

impl Shm {
    pub(crate) fn new(config: Arc<Config>, lane: usize) -> Shm {
        config.control.open_lane(lane);
        Shm {
            endpoints: Endpoints::new(),
            receiver: Receiver::new(config.clone(), lane),
            single_copy: SingleCopy::new(config.control.part(|control| control.queues(lane)), config.shares_copies),
            reuse: BufferReuse::new(config.settings.btl_sm_huge_pages),
            lane,
            config,
        }
    }

    #[inline]
    pub(crate) fn knows(&mut self, peer: ProcessId) -> bool {
        self.endpoints.get(peer).is_some()
    }

    /// `index` is the peer's on this host.
    pub(crate) fn add_peer(&mut self, peer: ProcessId, index: u32) {
        self.endpoints.add(Endpoint::new(self.config.clone(), peer, index, self.lane));
    }

    /// The fast path of an eager send. Where it says false, it has done nothing.
    #[inline(always)]
    pub(crate) fn try_send_short(&self, peer: ProcessId, header: Header, body: View) -> bool {
        self.endpoints.recent(peer).is_some_and(|endpoint| endpoint.try_send_short(header, body))
    }

    /// Waits for a record for so many `polls`. If that is a whole message, `take` may have it.
    #[inline(always)]
    pub(crate) fn receive_in_place<T>(
        &mut self,
        polls: u32,
        take: impl FnOnce(Envelope, u32, View) -> Option<T>,
    ) -> Option<T> {
        self.receiver.receive_in_place(polls, take)
    }

    /// Whether only the rings could have work.
    #[inline(always)]
    pub(crate) fn has_only_rings(&self) -> bool {
        !self.endpoints.is_backlogged() && self.single_copy.is_idle()
    }

    #[inline(always)]
    pub(crate) fn are_rings_empty(&self) -> bool {
        self.receiver.is_empty()
    }

    /// As [`Transport::poll`], but it stops once the protocol has `enough`.
    #[inline(always)]
    pub(crate) fn poll_until(&mut self, protocol: &mut Protocol, enough: impl Fn(&mut Protocol) -> bool) -> bool {
        let mut moved = self.endpoints.is_backlogged() && self.endpoints.flush(&mut protocol.operations);
        moved |= self.receiver.poll(protocol, &enough);
        if !self.receiver.events.is_empty() {
            self.handle_events();
        }
        // What the protocol has to send goes before a copy, which takes long.
        if !self.single_copy.is_idle() && protocol.actions.is_empty() && !enough(protocol) {
            moved |= self.single_copy.step(&mut self.endpoints, protocol);
        }
        moved
    }

    #[inline(never)]
    fn handle_events(&mut self) {
        while let Some(event) = self.receiver.events.pop_front() {
            match event {
                Event::CopyRequest { send, receive, request } => self.single_copy.on_request(send, receive, request),
                Event::Recall(writer) => {
                    let recall = RingNotice::Recall(self.config.me).encode();
                    if let Some(endpoint) = self.endpoint_of_neighbor(writer) {
                        endpoint.try_send_record(recall, &[]);
                    }
                }
                Event::Recalled(reader) => {
                    if let Some(endpoint) = self.endpoints.get(reader) {
                        endpoint.leave_private_ring();
                    }
                }
            }
        }
    }

    fn endpoint_of_neighbor(&mut self, peer: ProcessId) -> Option<&mut Endpoint> {
        if !self.knows(peer)
            && let Ok(Route::Local(index)) = self.config.resolver.route(peer)
        {
            self.add_peer(peer, index);
        }
        self.endpoints.get(peer)
    }

    /// Whether a message is so long that a peer copy may serve it.
    fn may_use_kernel(&self, len: usize) -> bool {
        len > self.config.tuning.roomy_eager_factor * self.eager_limit()
    }

    fn eager_limit(&self) -> usize {
        self.config.settings.btl_sm_eager_limit.min(Ring::MAX_BURST)
    }
}

impl Transport for Shm {
    fn kind(&self) -> TransportKind {
        TransportKind::Shm
    }

    fn caps(&mut self, peer: ProcessId) -> Caps {
        let endpoint = self.endpoints.get(peer).map(|endpoint| &*endpoint);
        Caps {
            is_congested: endpoint.is_some_and(Endpoint::is_congested),
            has_rdma: endpoint.is_some_and(Endpoint::may_share_memory),
            can_cooperate: true,
            eager_limit: self.eager_limit(),
            max_eager: Ring::MAX_BURST,
        }
    }

    fn try_send(&mut self, peer: ProcessId, header: Header, data: &Buffer) -> bool {
        self.endpoints.get(peer).is_some_and(|endpoint| endpoint.try_send(header, data))
    }

    fn send(&mut self, peer: ProcessId, frame: Frame, protocol: &mut Protocol) {
        self.endpoints.send(peer, frame, &mut protocol.operations);
    }

    fn release(&mut self, peer: ProcessId, send: OperationId) {
        if let Some(endpoint) = self.endpoints.get(peer) {
            endpoint.release(send);
        }
    }

    fn poll(&mut self, protocol: &mut Protocol) -> bool {
        self.poll_until(protocol, |_| false)
    }

    fn rdma(&mut self) -> Option<&mut dyn Rdma> {
        Some(self)
    }

    fn set_congested(&mut self, is_congested: bool, _: &mut Protocol) {
        self.config.control.set_congested(self.lane, is_congested);
    }

    fn is_backlogged(&self) -> bool {
        self.endpoints.is_backlogged()
    }

    fn fail_peer(&mut self, peer: ProcessId, _: &Error, _: &mut Protocol) {
        if let Some(endpoint) = self.endpoints.get(peer) {
            endpoint.clear();
        }
        self.receiver.evict(peer);
    }

    fn traffic(&self) -> Traffic {
        Traffic::default()
    }

    /// Rings outlive a start of MPI, so there is nothing to wait for.
    fn close(&mut self) -> bool {
        true
    }
}

/// Cross-memory attach, or a plain copy from a peer's heap.
impl Rdma for Shm {
    fn classify(&mut self, peer: ProcessId, data: &Region) -> BufferTraits {
        if self.config.heap.export(data.view()).is_some() {
            return BufferTraits::Exported;
        }
        if !self.may_use_kernel(data.len()) {
            return BufferTraits::Contiguous;
        }
        let is_huge = self.reuse.count(data.view());
        let is_distant = |endpoint: &mut Endpoint| endpoint.is_distant(data.len());
        // A distant core reads the sender's cache slowly.
        let is_in_far_cache = data.len() <= LONGEST_CACHED && self.endpoints.get(peer).is_some_and(is_distant);
        if is_huge && !is_in_far_cache { BufferTraits::CheapToRead } else { BufferTraits::Contiguous }
    }

    fn expose(&mut self, _: ProcessId, data: &Region) -> RemoteMemory {
        RemoteMemory { address: data.view().as_ptr().addr() as u64, key: self.config.control.revocations().into() }
    }

    fn get(&mut self, fetch: Fetch, into: &Region, protocol: &mut Protocol) -> bool {
        let (Transfer::Get(remote) | Transfer::Cooperative(remote)) = fetch.rts.transfer else { return false };
        let Some(memory) = self.endpoints.get(fetch.rts.origin.sender).and_then(Endpoint::memory) else { return false };
        // This comes before the sender is asked to help, as pinned pages cannot move.
        if self.may_use_kernel(fetch.len) && self.config.heap.export(into.view()).is_none() {
            self.reuse.count(into.view().slice(0, fetch.len));
        }
        self.single_copy.start(Get { fetch, remote, memory, into: into.clone() }, &mut self.endpoints, protocol);
        true
    }

    fn abort(&mut self, id: OperationId, protocol: &mut Protocol) -> bool {
        if let State::Announced { .. } = protocol.operations.state(id) {
            self.config.control.revoke_memory();
        }
        self.single_copy.abort(id, &mut self.endpoints, protocol)
    }
}

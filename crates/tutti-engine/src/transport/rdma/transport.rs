//! The seam, and the poll that drives all the parts.

use tutti_base::{Error, ProcessId};
use tutti_datatype::Buffer;
use tutti_shm::Header;

use super::peer::{Fault, Peer, PeerState};
use super::state::{Deferred, RdmaTransport};
use crate::frame::Frame;
use crate::operation::OperationId;
use crate::protocol::Protocol;
use crate::resolver::TransportKind;
use crate::select::Caps;
use crate::statistics::Traffic;
use crate::transport::interface::{Rdma, Transport};

impl RdmaTransport {
    /// Does all that is due for a peer, and keeps it active if more will be. Says whether anything moved.
    fn advance(&mut self, index: usize, protocol: &mut Protocol) -> bool {
        let mut moved = self.advance_transfers(index, protocol);
        moved |= self.transmit(index, &mut protocol.operations);
        let peer = &mut self.peers.list[index];
        let has_frames = !peer.backlog.is_empty();
        let has_work = match &peer.state {
            PeerState::Open(connection) => {
                let is_ending = self.is_closing || connection.farewell.has_heard || connection.fault.is_some();
                let owes = connection.owes_hello || connection.owes_status || !connection.waiting.is_empty();
                moved |= is_ending && self.wind_up(index, protocol);
                has_frames || owes || is_ending
            }
            PeerState::Idle | PeerState::Calling(_) if self.is_closing => {
                self.stop_calling(index);
                false
            }
            PeerState::Idle | PeerState::Calling(_) if has_frames => {
                self.call(index);
                true
            }
            _ => false,
        };
        if has_work {
            self.peers.activate(index);
        }
        moved
    }

    /// All of a poll but taking packets.
    #[inline(never)]
    fn follow_up(&mut self, protocol: &mut Protocol) -> bool {
        while !self.peers.deferred.is_empty() {
            for deferred in std::mem::take(&mut self.peers.deferred) {
                match deferred {
                    Deferred::Hello(packet) => self.on_hello(packet, protocol),
                    Deferred::Deregister(registration) => self.endpoint.deregister(registration),
                    Deferred::WriteRequest { peer, send, receive, into } => {
                        self.on_write_request(peer, (send, receive), &into, protocol);
                    }
                    Deferred::Accessed { token, result } => self.on_accessed(token, result, protocol),
                    Deferred::StrayFault(cause) => self.on_stray_fault(cause),
                }
            }
        }
        let mut moved = !self.orphans.is_empty() && self.expire_orphans(protocol);
        self.judge_stray_fault();
        // Those that still have work put themselves at the end again.
        let due = self.peers.active.len();
        for position in 0..due {
            let index = self.peers.active[position];
            self.peers.list[index].is_active = false;
            moved |= self.advance(index, protocol);
        }
        self.peers.active.drain(..due);
        moved
    }

    /// What was on its way to a peer that has died or left may fail at any later time.
    fn on_stray_fault(&mut self, cause: String) {
        let has_gone = |peer: &Peer| matches!(peer.state, PeerState::Failed(_)) || peer.retired_key.is_some();
        if !self.peers.list.iter().any(has_gone) {
            self.stray_fault.get_or_insert(Fault::new(cause));
        }
    }

    /// Follows a hello that another lane has passed on.
    pub(crate) fn take_hello(&mut self, packet: Vec<u8>, protocol: &mut Protocol) {
        self.on_hello(packet, protocol);
        self.follow_up(protocol);
    }
}

impl Transport for RdmaTransport {
    fn kind(&self) -> TransportKind {
        TransportKind::Rdma
    }

    fn caps(&mut self, process: ProcessId) -> Caps {
        let connection = self.peers.find(process).and_then(|index| self.peers.list[index].connection());
        Caps {
            eager_limit: self.eager_limit,
            max_eager: self.max_payload,
            is_congested: connection.is_some_and(|connection| connection.is_congested),
            has_rdma: true,
            can_cooperate: false,
        }
    }

    fn try_send(&mut self, process: ProcessId, header: Header, data: &Buffer) -> bool {
        self.peers.find(process).is_some_and(|index| self.inject_eager(index, header, data))
    }

    fn send(&mut self, process: ProcessId, frame: Frame, protocol: &mut Protocol) {
        let index = self.peers.find_or_add(process);
        let peer = &mut self.peers.list[index];
        if let PeerState::Failed(error) = &peer.state {
            return protocol.operations.fail_sends(process, error);
        }
        peer.backlog.push(frame);
        self.advance(index, protocol);
    }

    fn release(&mut self, process: ProcessId, send: OperationId) {
        if let Some(index) = self.peers.find(process) {
            self.peers.list[index].backlog.release(send);
        }
    }

    fn poll(&mut self, protocol: &mut Protocol) -> bool {
        let peers = &mut self.peers;
        let moved = self.endpoint.poll(&mut |event| peers.on_event(event, protocol));
        let is_done = peers.deferred.is_empty() && peers.active.is_empty();
        if is_done && self.orphans.is_empty() && self.stray_fault.is_none() {
            return moved;
        }
        self.follow_up(protocol) | moved
    }

    fn rdma(&mut self) -> Option<&mut dyn Rdma> {
        Some(self)
    }

    fn set_congested(&mut self, is_congested: bool, protocol: &mut Protocol) {
        self.is_congested = is_congested;
        for index in 0..self.peers.list.len() {
            if let Some(connection) = self.peers.list[index].connection() {
                connection.owes_status = true;
                self.advance(index, protocol);
            }
        }
    }

    fn is_backlogged(&self) -> bool {
        !self.peers.active.is_empty()
            || self.peers.sending > 0
            || !self.running.is_empty()
            || self.stray_fault.is_some()
    }

    fn fail_peer(&mut self, process: ProcessId, error: &Error, protocol: &mut Protocol) {
        let index = self.peers.find_or_add(process);
        self.fail(index, error, protocol);
    }

    fn traffic(&self) -> Traffic {
        self.peers.traffic
    }

    fn close(&mut self) -> bool {
        if !std::mem::replace(&mut self.is_closing, true) {
            for index in 0..self.peers.list.len() {
                self.peers.activate(index);
            }
        }
        self.peers.active.is_empty()
    }
}

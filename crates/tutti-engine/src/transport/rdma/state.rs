//! What the transport keeps for its lane.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use tutti_base::ProcessId;
use tutti_mem::Region;
use tutti_vendor::rdma::{Endpoint, Limits, Link, Posted, Registration};

use super::peer::{Fault, Peer, PeerState, Transfer};
use super::wire::{OVERHEAD, RdmaAddress, RemoteRange};
use crate::config::Config;
use crate::operation::OperationId;
use crate::rdma_network::RdmaNetwork;
use crate::statistics::Traffic;

pub(crate) struct RdmaTransport {
    pub(super) endpoint: Box<dyn Endpoint>,
    pub(super) limits: Limits,
    /// The longest payload of a packet.
    pub(super) max_payload: usize,
    pub(super) eager_limit: usize,
    /// Where a packet is put together before it is injected.
    pub(super) staging: Region,
    pub(super) peers: Peers,
    /// The transfers that the library is working on, by their tokens.
    pub(super) running: FxHashMap<u64, Transfer>,
    pub(super) last_token: u64,
    /// The tokens of those whose connections have ended.
    pub(super) orphans: FxHashSet<u64>,
    /// An error of which the library has not said whom it concerns.
    pub(super) stray_fault: Option<Fault>,
    pub(super) is_congested: bool,
    pub(super) is_closing: bool,
    pub(super) lane: usize,
    pub(super) network: Arc<RdmaNetwork>,
    pub(super) config: Arc<Config>,
}

/// All that can be changed while the endpoint is being polled.
#[derive(Default)]
pub(super) struct Peers {
    pub(super) list: Vec<Peer>,
    indices: FxHashMap<ProcessId, usize>,
    /// The index that was last asked for.
    recent: usize,
    /// The peer of each link that is open.
    pub(super) of_links: FxHashMap<usize, usize>,
    /// Those that need work at each poll.
    pub(super) active: Vec<usize>,
    /// How many packets the library has yet to finish with, on the connections that are open.
    pub(super) sending: usize,
    pub(super) traffic: Traffic,
    pub(super) deferred: Vec<Deferred>,
}

/// What an event calls for that needs the endpoint, and so is left until the end of the poll.
pub(super) enum Deferred {
    Hello(Vec<u8>),
    Deregister(Registration),
    WriteRequest { peer: usize, send: OperationId, receive: OperationId, into: RemoteRange },
    Accessed { token: u64, result: Result<(), String> },
    StrayFault(String),
}

impl RdmaTransport {
    pub(crate) fn new(
        config: Arc<Config>,
        network: Arc<RdmaNetwork>,
        lane: usize,
        endpoint: Box<dyn Endpoint>,
    ) -> Self {
        let limits = endpoint.limits();
        let max_payload = limits.max_packet.saturating_sub(OVERHEAD);
        RdmaTransport {
            endpoint,
            limits,
            max_payload,
            eager_limit: config.settings.btl_tcp_eager_limit.min(max_payload),
            staging: Region::scratch(limits.max_inject),
            peers: Peers::default(),
            running: FxHashMap::default(),
            last_token: 0,
            orphans: FxHashSet::default(),
            stray_fault: None,
            is_congested: false,
            is_closing: false,
            lane,
            network,
            config,
        }
    }

    pub(super) fn address(&self) -> RdmaAddress {
        RdmaAddress {
            fingerprint: self.network.fingerprint,
            key: self.network.key,
            name: self.endpoint.address().into(),
        }
    }

    /// What a process publishes.
    pub(crate) fn encoded_address(&self) -> Vec<u8> {
        self.address().encode()
    }
}

impl Peers {
    #[inline]
    pub(super) fn find(&mut self, process: ProcessId) -> Option<usize> {
        if self.list.get(self.recent).is_none_or(|peer| peer.process != process) {
            self.recent = *self.indices.get(&process)?;
        }
        Some(self.recent)
    }

    pub(super) fn find_or_add(&mut self, process: ProcessId) -> usize {
        self.find(process).unwrap_or_else(|| {
            let index = self.list.len();
            self.list.push(Peer::new(process, index));
            self.indices.insert(process, index);
            index
        })
    }

    /// Has the polls work on a peer, for as long as there is work.
    pub(super) fn activate(&mut self, index: usize) {
        if !std::mem::replace(&mut self.list[index].is_active, true) {
            self.active.push(index);
        }
    }

    #[cold]
    pub(super) fn on_fault(&mut self, index: usize, cause: String) {
        match &mut self.list[index].state {
            PeerState::Open(connection) => connection.on_fault(cause),
            PeerState::Calling(call) => {
                if let Some(attempt) = &mut call.attempt {
                    attempt.fault.get_or_insert(Fault::new(cause));
                }
            }
            PeerState::Idle | PeerState::Failed(_) => {}
        }
        self.activate(index);
    }

    /// Keeps track of a packet that has been given to the library, and of the send that ends with it.
    pub(super) fn note_packet(&mut self, index: usize, posted: Posted, token: u64, send: Option<OperationId>) {
        if let Some(connection) = self.list[index].connection().filter(|_| posted == Posted::Started) {
            connection.sending.insert(token, send);
            self.sending += 1;
        }
    }

    pub(super) fn of_link(&self, link: Link) -> Option<usize> {
        self.of_links.get(&link.0).copied()
    }
}

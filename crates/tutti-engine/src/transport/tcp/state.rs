//! What the TCP transport holds, and how connections and peers leave it.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use rustc_hash::{FxHashMap, FxHashSet};
use tutti_base::{Error, ProcessId, error};
use tutti_mem::Region;

use super::address::{Key, TcpAddress};
use super::clock::Clock;
use super::connection::Connection;
use super::gather::Gathering;
use super::network::{Network, Token};
use super::peer::Peer;
use super::tls::Tls;
use crate::protocol::Protocol;
use crate::resolver::{AddressResolver, EventHandler};
use crate::statistics::Traffic;
use crate::trace;
use crate::trace::Tracer;

const READ_BYTES: usize = 64 << 10;
const MOST_RETIRED_KEYS: usize = 1024;

pub(crate) struct TcpConfig {
    pub(crate) resolver: Arc<dyn AddressResolver>,
    pub(crate) events: Arc<dyn EventHandler>,
    pub(crate) tracer: Tracer,
    pub(crate) eager_limit: usize,
    pub(crate) job_size: u32,
    /// The job has more ranks than can wait at a busy one's port.
    pub(crate) may_overflow: bool,
    pub(crate) timeout: Duration,
    pub(crate) tls: Option<Tls>,
}

pub(crate) struct Tcp<N: Network> {
    pub(super) config: TcpConfig,
    pub(super) address: TcpAddress,
    pub(super) clock: Clock,
    pub(super) connections: FxHashMap<Token, Connection<N::Stream>>,
    pub(super) network: N,
    pub(super) last_token: Token,
    /// The callers that have not shown the key, and since when.
    pub(super) strangers: BTreeMap<Token, Duration>,
    pub(super) peers: FxHashMap<ProcessId, Peer>,
    /// The processes that are known to be dead.
    pub(super) failed: FxHashSet<ProcessId>,
    /// The latest keys whose streams have been dropped. A call with one of them would deliver messages twice.
    pub(super) retired_keys: VecDeque<Key>,
    pub(super) is_congested: bool,
    pub(super) is_closing: bool,
    /// The peers that need work at each poll.
    pub(super) active: Vec<ProcessId>,
    pub(super) gathering: Gathering,
    pub(super) polls: u64,
    pub(super) last_speaker: Option<Token>,
    /// Whether the one before it was the same.
    pub(super) has_spoken_twice: bool,
    pub(super) incoming: Region,
    /// The bytes of frames that were sent to and received from the peers that are gone.
    pub(super) past_traffic: Traffic,
}

impl<N: Network> Tcp<N> {
    pub(crate) fn new(config: TcpConfig, address: TcpAddress, network: N) -> Tcp<N> {
        Tcp {
            config,
            address,
            clock: Clock::new(network.now()),
            connections: FxHashMap::default(),
            network,
            last_token: Token::LISTENER,
            strangers: BTreeMap::new(),
            peers: FxHashMap::default(),
            failed: FxHashSet::default(),
            retired_keys: VecDeque::new(),
            is_congested: false,
            is_closing: false,
            active: Vec::new(),
            gathering: Gathering::default(),
            polls: 0,
            last_speaker: None,
            has_spoken_twice: false,
            incoming: Region::scratch(READ_BYTES),
            past_traffic: Traffic::default(),
        }
    }

    /// Has the polls work on a peer, for as long as there is work.
    pub(super) fn activate(&mut self, process: ProcessId) {
        if let Some(peer) = self.peers.get_mut(&process)
            && !peer.is_active
        {
            peer.is_active = true;
            self.active.push(process);
        }
    }

    pub(super) fn is_foreign(&self, process: ProcessId) -> bool {
        process.job() != self.address.process.job()
    }

    pub(super) fn name(&self, process: ProcessId) -> String {
        format!("rank {}{}", process.rank(), if self.is_foreign(process) { " of another job" } else { "" })
    }

    /// Ends the streams of a peer that has taken its leave, or of which this process has.
    pub(super) fn finish(&mut self, process: ProcessId, protocol: &mut Protocol) {
        let Some(mut peer) = self.remove(process) else { return };
        if self.is_foreign(process) {
            let error = error!(ProcFailed, "{} has finalized", self.name(process));
            peer.decoder.abandon(&error, protocol);
            protocol.operations.fail_sends(process, &error);
            return;
        }
        peer.queue.acknowledge_written(&mut protocol.operations);
        self.peers.insert(process, Peer { queue: peer.queue.into_successor(), ..Peer::default() });
        self.activate(process);
    }

    /// Gives up on a peer. If messages may have been lost, that is more than a failure of the sends that wait.
    #[cold]
    pub(super) fn lose(&mut self, process: ProcessId, error: Error, protocol: &mut Protocol) {
        let Some(peer) = self.remove(process) else { return };
        peer.decoder.abandon(&error, protocol);
        protocol.operations.fail_sends(process, &error);
        if peer.partner.is_some() {
            self.config.events.on_lost_peer(process, error);
        }
    }

    pub(super) fn remove(&mut self, process: ProcessId) -> Option<Peer> {
        let peer = self.peers.remove(&process)?;
        for token in peer.connections.iter().copied().chain(peer.dial.iter().flat_map(|dial| dial.calls())) {
            self.connections.remove(&token);
        }
        if let Some(partner) = &peer.partner {
            self.retire(partner.key);
        }
        self.past_traffic += peer.traffic();
        Some(peer)
    }

    pub(super) fn retire(&mut self, key: Key) {
        self.retired_keys.truncate(MOST_RETIRED_KEYS - 1);
        self.retired_keys.push_front(key);
    }

    pub(super) fn close_connection(&mut self, token: Token) {
        self.strangers.remove(&token);
        let Some(process) = self.connections.remove(&token).and_then(|connection| connection.state.peer()) else {
            return;
        };
        if let Some(peer) = self.peers.get_mut(&process) {
            peer.connections.retain(|other| *other != token);
            if peer.current.take_if(|current| current.token == token).is_some() {
                trace!(self.config.tracer, Connection, "the TCP connection to {} has ended", self.name(process));
            }
            self.activate(process);
        }
    }
}

//! The libfabric transport: the stream to each peer is cut into numbered datagrams.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;
use tutti_base::{Error, ProcessId, Result, error, random_bytes};
use tutti_mem::{Region, Span, View};
use tutti_vendor::Endpoint;
use zerocopy::little_endian::U64;
use zerocopy::{FromBytes, FromZeros, Immutable, IntoBytes};

use super::interface::Transport;
use super::stream::{self, Decoder, SendQueue};
use crate::config::Config;
use crate::frame::Frame;
use crate::operation::{OperationId, Operations};
use crate::protocol::Protocol;
use crate::resolver::TransportKind;
use crate::select::Caps;
use crate::statistics::Traffic;

/// The launcher is asked this often for the address of a peer that has none yet.
const LOOKUP_PERIOD: Duration = Duration::from_millis(2);

/// Starts each datagram.
#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Prefix {
    /// From the receiver's address.
    key: [u8; 8],
    sender: U64,
    number: U64,
}

/// Whether the host has an InfiniBand, EFA or Slingshot adapter, and the library to drive it.
pub fn has_fabric_hardware() -> bool {
    let has_devices =
        |class| std::fs::read_dir(format!("/sys/class/{class}")).is_ok_and(|mut list| list.next().is_some());
    ["infiniband", "cxi"].into_iter().any(has_devices) && Endpoint::is_installed()
}

pub(crate) struct Ofi {
    pub(crate) config: Arc<Config>,
    pub(crate) state: OfiState,
}

/// It passes from one start of MPI to the next, since peers cannot tell when an endpoint has closed.
pub struct OfiState {
    endpoint: Endpoint,
    key: [u8; 8],
    peers: FxHashMap<ProcessId, Peer>,
    backlogged: Vec<ProcessId>,
    /// What earlier starts of MPI have sent and received.
    earlier: Traffic,
}

#[derive(Default)]
struct Peer {
    queue: SendQueue,
    address: Option<PeerAddress>,
    last_lookup: Option<Instant>,
    sent: u64,
    received: u64,
    /// Datagrams that have overtaken others.
    early: BTreeMap<u64, Region>,
    decoder: Decoder,
}

#[derive(Clone, Copy)]
struct PeerAddress {
    key: [u8; 8],
    /// In the endpoint's address vector.
    index: u64,
}

fn failure(cause: impl std::fmt::Display) -> Error {
    error!(Other, "libfabric: {cause}; `--mca btl ^ofi` avoids it")
}

impl OfiState {
    pub(crate) fn open() -> Result<OfiState> {
        Ok(OfiState {
            endpoint: Endpoint::open().map_err(failure)?,
            key: random_bytes(),
            peers: FxHashMap::default(),
            backlogged: Vec::new(),
            earlier: Traffic::default(),
        })
    }

    /// Begins a start of MPI, whose traffic is counted anew, and gives the address to publish.
    pub(crate) fn restart(&mut self) -> Result<Vec<u8>> {
        self.earlier = self.total_traffic();
        Ok([&self.key[..], &self.endpoint.name().map_err(failure)?].concat())
    }

    fn total_traffic(&self) -> Traffic {
        let mut traffic = Traffic::default();
        for peer in self.peers.values() {
            traffic += Traffic { sent: peer.queue.frame_bytes(), received: peer.decoder.frame_bytes() };
        }
        traffic
    }
}

impl Ofi {
    /// Says whether anything moved.
    fn flush(&mut self, process: ProcessId, operations: &mut Operations) -> bool {
        match self.try_flush(process, operations) {
            Ok(moved) => {
                if !self.state.peers[&process].queue.is_written() && !self.state.backlogged.contains(&process) {
                    self.state.backlogged.push(process);
                }
                moved
            }
            Err(error) => {
                self.state.peers.remove(&process);
                operations.fail_sends(process, &error);
                true
            }
        }
    }

    fn try_flush(&mut self, process: ProcessId, operations: &mut Operations) -> Result<bool> {
        let OfiState { endpoint, peers, .. } = &mut self.state;
        let peer = peers.entry(process).or_default();
        if peer.address.is_none() && peer.last_lookup.is_none_or(|time| time.elapsed() > LOOKUP_PERIOD) {
            peer.last_lookup = Some(Instant::now());
            let published = self.config.resolver.address(process)?.unwrap_or_default();
            if let Some((key, name)) = published.split_first_chunk() {
                peer.address = Some(PeerAddress { key: *key, index: endpoint.learn(name).map_err(failure)? });
            }
        }
        let Some(address) = peer.address else { return Ok(false) };
        let write = |parts: &[View]| {
            let prefix = Prefix { key: address.key, sender: self.config.me.to_bits().into(), number: peer.sent.into() };
            let mut end = size_of::<Prefix>();
            let fill = |into: Span| {
                into.write(0, prefix.as_bytes());
                for part in parts {
                    let len = part.len().min(into.len() - end);
                    into.slice(end, len).copy_from(part.slice(0, len));
                    end += len;
                }
                end
            };
            if !endpoint.send(address.index, fill).map_err(io::Error::other)? {
                return Err(io::ErrorKind::WouldBlock.into());
            }
            peer.sent += 1;
            Ok(end - size_of::<Prefix>())
        };
        let moved = peer.queue.flush(usize::MAX, operations, write).map_err(failure)?;
        peer.queue.acknowledge_written(operations);
        Ok(moved)
    }
}

impl Transport for Ofi {
    fn kind(&self) -> TransportKind {
        TransportKind::Ofi
    }

    fn caps(&mut self, process: ProcessId) -> Caps {
        stream::caps(self.config.settings.btl_tcp_eager_limit, self.state.peers.get(&process).map(|peer| &peer.decoder))
    }

    fn send(&mut self, process: ProcessId, frame: Frame, protocol: &mut Protocol) {
        self.state.peers.entry(process).or_default().queue.push(frame);
        self.flush(process, &mut protocol.operations);
    }

    fn release(&mut self, process: ProcessId, send: OperationId) {
        if let Some(peer) = self.state.peers.get_mut(&process) {
            peer.queue.release(send);
        }
    }

    fn poll(&mut self, protocol: &mut Protocol) -> bool {
        let mut moved = false;
        for process in std::mem::take(&mut self.state.backlogged) {
            moved |= self.flush(process, &mut protocol.operations);
        }
        let OfiState { endpoint, key, peers, .. } = &mut self.state;
        let polled = endpoint.poll(|datagram| {
            let Some(len) = datagram.len().checked_sub(size_of::<Prefix>()) else { return };
            let mut prefix = Prefix::new_zeroed();
            datagram.read(0, prefix.as_mut_bytes());
            if prefix.key == *key {
                let peer = peers.entry(ProcessId::from_bits(prefix.sender.get())).or_default();
                peer.take(prefix.number.get(), datagram.slice(size_of::<Prefix>(), len), protocol);
            }
        });
        polled.unwrap_or_else(|cause| self.config.events.abort(failure(cause))) | moved
    }

    fn set_congested(&mut self, is_congested: bool, protocol: &mut Protocol) {
        for process in Vec::from_iter(self.state.peers.keys().copied()) {
            self.state.peers.entry(process).or_default().queue.set_congested(is_congested);
            self.flush(process, &mut protocol.operations);
        }
    }

    fn is_backlogged(&self) -> bool {
        !self.state.backlogged.is_empty() || self.state.endpoint.is_sending()
    }

    fn fail_peer(&mut self, process: ProcessId, error: &Error, protocol: &mut Protocol) {
        if let Some(peer) = self.state.peers.remove(&process) {
            peer.decoder.abandon(error, protocol);
        }
    }

    fn traffic(&self) -> Traffic {
        let Traffic { sent, received } = self.state.total_traffic();
        let earlier = self.state.earlier;
        Traffic { sent: sent.saturating_sub(earlier.sent), received: received.saturating_sub(earlier.received) }
    }

    fn close(&mut self) -> bool {
        !self.state.endpoint.is_sending()
    }
}

impl Peer {
    fn take(&mut self, number: u64, bytes: View, protocol: &mut Protocol) {
        if number != self.received {
            self.early.insert(number, Region::copy_of(bytes));
            return;
        }
        self.feed(bytes, protocol);
        while let Some(next) = self.early.remove(&self.received) {
            self.feed(next.view(), protocol);
        }
    }

    fn feed(&mut self, bytes: View, protocol: &mut Protocol) {
        // A peer that knows the key and sends nonsense only stalls itself.
        let _ = self.decoder.feed(bytes, protocol);
        self.received += 1;
    }
}

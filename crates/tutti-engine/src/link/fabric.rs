//! The libfabric link: the stream to each peer is cut into numbered datagrams.
//!
//! Each starts with three little-endian words: the key from the receiver's card, the sender, and its number.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;
use tutti_base::{Error, ProcessId, Result, error, random_bytes};
use tutti_mem::{Region, View};
use tutti_vendor::Endpoint;

use super::Transport;
use super::stream::{Decoder, SendQueue};
use crate::Config;
use crate::frame::Frame;
use crate::operation::{OperationId, Operations};
use crate::protocol::Protocol;

const PREFIX: usize = 24;

/// Whether the host has an InfiniBand, EFA or Slingshot adapter, and the library to drive it.
pub fn has_fabric_hardware() -> bool {
    let has_devices = |class| std::fs::read_dir(format!("/sys/class/{class}")).is_ok_and(|mut it| it.next().is_some());
    ["infiniband", "cxi"].into_iter().any(has_devices) && Endpoint::is_installed()
}

pub(crate) struct Fabric {
    pub(crate) config: Arc<Config>,
    pub(crate) state: FabricState,
}

/// It passes from one start of MPI to the next, since peers cannot tell when an endpoint has closed.
pub struct FabricState {
    endpoint: Endpoint,
    key: [u8; 8],
    peers: FxHashMap<ProcessId, Peer>,
    backlogged: Vec<ProcessId>,
    /// What earlier starts of MPI have sent and received.
    traffic: [u64; 2],
}

#[derive(Default)]
struct Peer {
    outbox: SendQueue,
    /// Its key and its address.
    card: Option<([u8; 8], u64)>,
    asked: Option<Instant>,
    sent: u64,
    received: u64,
    /// Datagrams that have overtaken others.
    early: BTreeMap<u64, Region>,
    decoder: Decoder,
}

fn failure(cause: impl std::fmt::Display) -> Error {
    error!(Other, "libfabric: {cause}; `--mca btl ^ofi` avoids it")
}

impl FabricState {
    pub(crate) fn open() -> Result<FabricState> {
        let (peers, backlogged, traffic) = Default::default();
        Ok(FabricState {
            endpoint: Endpoint::open().map_err(failure)?,
            key: random_bytes(),
            peers,
            backlogged,
            traffic,
        })
    }

    fn total_traffic(&self) -> [u64; 2] {
        let sent = self.peers.values().map(|peer| peer.outbox.frame_bytes()).sum();
        [sent, self.peers.values().map(|peer| peer.decoder.frame_bytes()).sum()]
    }

    /// Begins a start of MPI, whose traffic is counted anew.
    pub(crate) fn card(&mut self) -> Result<Vec<u8>> {
        self.traffic = self.total_traffic();
        Ok([&self.key[..], &self.endpoint.name().map_err(failure)?].concat())
    }
}

impl Fabric {
    fn flush(&mut self, process: ProcessId, operations: &mut Operations) -> Result<bool> {
        let FabricState { endpoint, peers, .. } = &mut self.state;
        let peer = peers.entry(process).or_default();
        if peer.card.is_none() && peer.asked.is_none_or(|time| time.elapsed() > Duration::from_millis(2)) {
            peer.asked = Some(Instant::now());
            if let Some((key, name)) =
                self.config.directory.card(process)?.as_deref().and_then(<[u8]>::split_first_chunk)
            {
                peer.card = Some((*key, endpoint.learn(name).map_err(failure)?));
            }
        }
        let Some((key, address)) = peer.card else { return Ok(false) };
        let write = |parts: &[View]| {
            let mut end = PREFIX;
            let sent = endpoint.send(address, |into| {
                into.write(0, [key, self.config.me.to_bits().to_le_bytes(), peer.sent.to_le_bytes()].as_flattened());
                for part in parts {
                    let len = part.len().min(into.len() - end);
                    into.slice(end, len).copy_from(part.slice(0, len));
                    end += len;
                }
                end
            });
            sent.map_err(io::Error::other)?
                .then(|| peer.sent += 1)
                .map(|()| end - PREFIX)
                .ok_or(io::ErrorKind::WouldBlock.into())
        };
        let moved = peer.outbox.flush(usize::MAX, operations, write).map_err(failure)?;
        peer.outbox.acknowledge_written(operations);
        Ok(moved)
    }

    /// Says whether anything moved.
    fn push(&mut self, process: ProcessId, operations: &mut Operations) -> bool {
        let flushed = self.flush(process, operations).inspect_err(|error| {
            self.state.peers.remove(&process);
            operations.fail_sends(process, error);
        });
        let is_waiting = self.state.peers.get(&process).is_some_and(|peer| !peer.outbox.is_written());
        if is_waiting && !self.state.backlogged.contains(&process) {
            self.state.backlogged.push(process);
        }
        flushed != Ok(false)
    }
}

impl Transport for Fabric {
    fn is_congested(&self, process: ProcessId) -> bool {
        self.state.peers.get(&process).is_some_and(|peer| peer.decoder.is_congested())
    }

    fn send(&mut self, process: ProcessId, frame: Frame, protocol: &mut Protocol) {
        self.state.peers.entry(process).or_default().outbox.push(frame);
        self.push(process, &mut protocol.operations);
    }

    fn release(&mut self, process: ProcessId, send: OperationId) {
        if let Some(peer) = self.state.peers.get_mut(&process) {
            peer.outbox.release(send);
        }
    }

    fn set_congested(&mut self, is_congested: bool, protocol: &mut Protocol) {
        for process in Vec::from_iter(self.state.peers.keys().copied()) {
            self.state.peers.entry(process).or_default().outbox.set_congested(is_congested);
            self.push(process, &mut protocol.operations);
        }
    }

    fn poll(&mut self, protocol: &mut Protocol) -> bool {
        let backlogged = std::mem::take(&mut self.state.backlogged);
        let sent = backlogged.into_iter().fold(false, |moved, peer| self.push(peer, &mut protocol.operations) | moved);
        let FabricState { endpoint, key, peers, .. } = &mut self.state;
        let polled = endpoint.poll(|datagram| {
            let (mut prefix, Some(len)) = ([[0; 8]; 3], datagram.len().checked_sub(PREFIX)) else { return };
            datagram.read(0, prefix.as_flattened_mut());
            if prefix[0] != *key {
                return;
            }
            let peer = peers.entry(ProcessId::from_bits(u64::from_le_bytes(prefix[1]))).or_default();
            peer.take(u64::from_le_bytes(prefix[2]), datagram.slice(PREFIX, len), protocol);
        });
        polled.unwrap_or_else(|cause| self.config.directory.abort(failure(cause))) | sent
    }

    fn is_backlogged(&self) -> bool {
        !self.state.backlogged.is_empty() || self.state.endpoint.is_sending()
    }

    fn is_drained(&self) -> bool {
        !self.is_backlogged()
    }

    fn fail_peer(&mut self, process: ProcessId, error: &Error, protocol: &mut Protocol) {
        if let Some(peer) = self.state.peers.remove(&process) {
            peer.decoder.abandon(error, protocol);
        }
    }

    fn traffic(&self) -> [u64; 2] {
        let [sent, received] = self.state.total_traffic();
        [sent.wrapping_sub(self.state.traffic[0]), received.wrapping_sub(self.state.traffic[1])]
    }

    fn close(&mut self) -> bool {
        !self.state.endpoint.is_sending()
    }

    fn into_fabric(self: Box<Self>) -> Option<FabricState> {
        Some(self.state)
    }
}

impl Peer {
    fn take(&mut self, number: u64, bytes: View, protocol: &mut Protocol) {
        if number != self.received {
            self.early.insert(number, Region::copy_of(bytes));
            return;
        }
        let mut next = None::<Region>;
        loop {
            // A peer that knows the key and sends nonsense only stalls itself.
            let _ = self.decoder.feed(next.as_ref().map_or(bytes, Region::view), protocol);
            self.received += 1;
            next = self.early.remove(&self.received);
            if next.is_none() {
                break;
            }
        }
    }
}

//! Moves the two streams of each peer over whatever connection there is.

use std::io::ErrorKind;
use std::time::Duration;

use tutti_base::{Error, ProcessId, error};

use super::connection::{Connection, State};
use super::network::{Network, Stream, Token};
use super::state::Tcp;
use crate::frame::Frame;
use crate::operation::{OperationId, Operations};
use crate::protocol::Protocol;
use crate::resolver::TransportKind;
use crate::select::Caps;
use crate::statistics::Traffic;
use crate::transport::interface::Transport;
use crate::transport::stream;

/// The copies that wait for an acknowledgement take about so much memory, which the peers share.
const RESEND_MEMORY: usize = 64 << 20;
const SMALLEST_WINDOW: usize = 128 << 10;
/// It is about what the kernel's buffers hold, so it does not slow a stream down.
pub(super) const LARGEST_WINDOW: usize = 4 << 20;
/// A long send that has been written waits so long for its acknowledgement. Then the peer is taken to be busy.
const ACK_TIME: Duration = Duration::from_millis(1);
/// While polls follow each other this closely, a connection that keeps speaking is read without asking epoll.
const SPINNING: Duration = Duration::from_micros(20);
/// The others are then asked about once in so many polls.
const POLLS_PER_EPOLL: u64 = 8;

impl<N: Network> Tcp<N> {
    /// How many bytes of copies may wait for one peer's acknowledgement.
    fn window(&self) -> usize {
        (RESEND_MEMORY / self.peers.len().max(1)).clamp(SMALLEST_WINDOW, LARGEST_WINDOW)
    }

    /// Does what a connection is ready for, and says whether a peer's stream has moved.
    fn serve(&mut self, token: Token, protocol: &mut Protocol) -> bool {
        let mut moved = self.read(token, protocol);
        while self.config.tls.is_some() && self.connections.get(&token).is_some_and(|open| open.stream.has_unread()) {
            moved |= self.read(token, protocol);
        }
        moved
    }

    fn read(&mut self, token: Token, protocol: &mut Protocol) -> bool {
        let Some(Connection { stream, state: State::Open { peer: process, position }, .. }) =
            self.connections.get_mut(&token)
        else {
            self.shake_hands(token, &mut protocol.operations);
            return false;
        };
        let process = *process;
        let peer = self.peers.get_mut(&process).expect("a peer's connections close before it is dropped");
        // Another connection has already brought these bytes.
        let repeated = peer.decoder.received() - *position;
        let destination = if repeated == 0 { peer.decoder.destination(protocol) } else { None };
        let into = destination.as_ref().unwrap_or(&self.incoming).span();
        let len = match stream.read(into) {
            Ok(len @ 1..) => len,
            Err(cause) if cause.kind() == ErrorKind::WouldBlock => return false,
            Ok(0) | Err(_) => {
                self.close_connection(token);
                return false;
            }
        };
        *position += len as u64;
        let skipped = repeated.min(len as u64) as usize;
        let taken = peer.decoder.feed(into.view().slice(skipped, len - skipped), protocol);
        if let Err(cause) = taken.and(peer.queue.acknowledge(peer.decoder.acknowledged(), &mut protocol.operations)) {
            let error = error!(ProcFailed, "the TCP stream from {} is corrupt: {cause}", self.name(process));
            self.lose(process, error, protocol);
            return true;
        }
        let wants_ack = peer.decoder.take_ack_request();
        peer.queue.set_received(peer.decoder.received(), wants_ack);
        if peer.decoder.has_ended() {
            peer.queue.finish();
        }
        if wants_ack || peer.decoder.has_ended() {
            self.activate(process);
        }
        self.has_spoken_twice = self.last_speaker.replace(token) == Some(token);
        true
    }

    /// Writes what waits for a peer, if there is a connection. Says whether anything moved.
    fn write(&mut self, process: ProcessId, operations: &mut Operations) -> bool {
        let window = self.window();
        let Some(peer) = self.peers.get_mut(&process) else { return false };
        let Some(connection) = peer.current.and_then(|current| self.connections.get_mut(&current.token)) else {
            return false;
        };
        match peer.queue.flush(window, operations, |parts| connection.stream.write(parts)) {
            Ok(true) => {
                peer.written_at = self.clock.watched();
                true
            }
            Ok(false) => {
                peer.queue.has_borrowed()
                    && self.clock.watched() - peer.written_at > ACK_TIME
                    && peer.queue.release_written(window, operations)
            }
            Err(_) => {
                // It stays open until what it still holds has been read.
                connection.stream.shutdown();
                peer.current = None;
                true
            }
        }
    }

    /// Does all that is due for an active peer. Says whether anything moved.
    fn advance(&mut self, process: ProcessId, protocol: &mut Protocol) -> bool {
        let moved = self.write(process, &mut protocol.operations);
        if self.has_finished(process) {
            self.finish(process, protocol);
            return true;
        }
        let is_leaving_foreigner = self.is_closing && self.is_foreign(process);
        let Some(peer) = self.peers.get_mut(&process) else { return moved };
        let needs_connection = peer.partner.is_some() || (!peer.queue.is_written() && !self.is_closing);
        if peer.current.is_some() {
            if !peer.queue.is_written() || peer.queue.has_borrowed() || is_leaving_foreigner {
                self.activate(process);
            }
        } else if needs_connection {
            self.activate(process);
            return self.dial(process, protocol) | moved;
        } else if peer.connections.is_empty() || is_leaving_foreigner {
            self.remove(process);
        }
        moved
    }

    /// Whether both streams have come to their end.
    ///
    /// A peer of this job may go on to its next session, so each end waits for the other's last frame, and for the
    /// acknowledgement of its own. A peer of another job may be busy for ever, so its host need only have everything.
    fn has_finished(&mut self, process: ProcessId) -> bool {
        let is_foreign = self.is_foreign(process);
        let Some(peer) = self.peers.get(&process) else { return false };
        if !is_foreign {
            return peer.decoder.has_ended() && peer.queue.is_finished() && peer.queue.is_written();
        }
        if peer.decoder.has_ended() || peer.queue.is_finished() {
            return true;
        }
        match peer.current.and_then(|current| self.connections.get_mut(&current.token)) {
            Some(connection) if self.is_closing && peer.queue.is_written() => {
                connection.stream.shutdown();
                connection.stream.is_delivered()
            }
            _ => false,
        }
    }

    fn advance_all(&mut self, protocol: &mut Protocol) -> bool {
        let mut moved = false;
        for process in std::mem::take(&mut self.active) {
            if let Some(peer) = self.peers.get_mut(&process) {
                peer.is_active = false;
                moved |= self.advance(process, protocol);
            }
        }
        moved
    }

    fn serve_all(&mut self, is_spinning: bool, protocol: &mut Protocol) -> bool {
        if let Some(token) = self.last_speaker
            && self.has_spoken_twice
            && is_spinning
            && !self.polls.is_multiple_of(POLLS_PER_EPOLL)
            && self.connections.contains_key(&token)
        {
            return self.serve(token, protocol);
        }
        let mut moved = false;
        for token in self.network.ready() {
            if token == Token::LISTENER {
                self.accept(&mut protocol.operations);
            } else {
                moved |= self.serve(token, protocol);
            }
        }
        moved
    }
}

impl<N: Network + 'static> Transport for Tcp<N> {
    fn kind(&self) -> TransportKind {
        TransportKind::Tcp
    }

    fn caps(&mut self, process: ProcessId) -> Caps {
        stream::caps(self.config.eager_limit, self.peers.get(&process).map(|peer| &peer.decoder))
    }

    fn send(&mut self, process: ProcessId, frame: Frame, protocol: &mut Protocol) {
        if self.failed.contains(&process) {
            let error = error!(ProcFailed, "{} has failed", self.name(process));
            return protocol.operations.fail_sends(process, &error);
        }
        let peer = self.peers.entry(process).or_default();
        peer.queue.push(frame);
        if let Some((polls, written)) = peer.last_direct_write
            && polls == self.polls
            && (peer.is_gathering || self.gathering.may_wait(written, self.network.now()))
        {
            peer.is_gathering = true;
            return self.activate(process);
        }
        peer.is_gathering = false;
        self.advance(process, protocol);
        if let Some(peer) = self.peers.get_mut(&process) {
            peer.last_direct_write = Some((self.polls, self.network.now()));
        }
    }

    fn release(&mut self, process: ProcessId, send: OperationId) {
        if let Some(peer) = self.peers.get_mut(&process) {
            peer.queue.release(send);
        }
    }

    fn poll(&mut self, protocol: &mut Protocol) -> bool {
        self.polls += 1;
        let now = self.network.now();
        let gap = self.clock.tick(now);
        let mut moved = false;
        if self.gathering.on_poll(now) {
            // The peers should not wait for these frames while this process reads theirs.
            for index in 0..self.active.len() {
                moved |= self.write(self.active[index], &mut protocol.operations);
            }
        }
        // What has arrived is looked at before any time limit is.
        moved |= self.serve_all(gap < SPINNING, protocol);
        self.advance_all(protocol) | moved
    }

    fn set_congested(&mut self, is_congested: bool, protocol: &mut Protocol) {
        self.is_congested = is_congested;
        let mut connected = Vec::new();
        for (process, peer) in self.peers.iter_mut().filter(|(_, peer)| peer.partner.is_some()) {
            peer.queue.set_congested(is_congested);
            connected.push(*process);
        }
        for process in connected {
            self.advance(process, protocol);
        }
    }

    fn is_backlogged(&self) -> bool {
        !self.active.is_empty()
    }

    fn is_drained(&self) -> bool {
        let mut active = self.active.iter().filter_map(|process| self.peers.get(process));
        active.all(|peer| peer.partner.is_some() || peer.queue.is_written())
    }

    fn fail_peer(&mut self, process: ProcessId, error: &Error, protocol: &mut Protocol) {
        self.failed.insert(process);
        if let Some(peer) = self.remove(process) {
            peer.decoder.abandon(error, protocol);
        }
    }

    fn traffic(&self) -> Traffic {
        let mut traffic = self.past_traffic;
        for peer in self.peers.values() {
            traffic += peer.traffic();
        }
        traffic
    }

    fn close(&mut self) -> bool {
        if !self.is_closing {
            self.is_closing = true;
            for process in Vec::from_iter(self.peers.keys().copied()) {
                let peer = self.peers.entry(process).or_default();
                if peer.partner.is_some() {
                    peer.queue.finish();
                }
                self.activate(process);
            }
        }
        self.peers.is_empty()
    }
}

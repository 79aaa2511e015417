//! Packets into frames, and the other events of a poll.

use tutti_mem::{Region, View};
use tutti_shm::Header;
use tutti_vendor::rdma::{Event, Link};
use zerocopy::{FromZeros, IntoBytes};

use super::peer::{Connection, index_in};
use super::state::{Deferred, Peers};
use super::wire::{
    ANSWER, CONGESTED, HEADER_BYTES, HELLO, LAST, PacketHeader, RemoteRange, STATUS, WRITE_REQUEST, WRITTEN,
};
use crate::envelope::Envelope;
use crate::frame::{self, CONTROL_BYTES, Control, ControlWords, Rts, Transfer};
use crate::operation::OperationId;
use crate::protocol::Protocol;

/// No sender's credit lets a packet overtake so many.
const MOST_EARLY: u16 = 1024;

impl Peers {
    #[inline]
    pub(super) fn on_event(&mut self, event: Event, protocol: &mut Protocol) {
        match event {
            Event::Packet(packet) => self.on_packet(packet, protocol),
            Event::Sent { link, token, result } => self.on_sent(link, token, result, protocol),
            Event::Accessed { token, result } => self.deferred.push(Deferred::Accessed { token, result }),
            Event::Broken { link: None, cause } => self.deferred.push(Deferred::StrayFault(cause)),
            Event::Broken { link: Some(link), cause } => {
                if let Some(index) = self.of_link(link) {
                    self.on_fault(index, cause);
                }
            }
        }
    }

    #[inline(never)]
    fn on_sent(&mut self, link: Link, token: u64, result: Result<(), String>, protocol: &mut Protocol) {
        let Some(index) = self.of_link(link) else { return };
        if let Err(cause) = result {
            return self.on_fault(index, cause);
        }
        if let Some(send) = self.list[index].connection().and_then(|connection| connection.sending.remove(&token)) {
            self.sending -= 1;
            if let Some(send) = send {
                protocol.operations.on_payload_sent(send);
            }
        }
    }

    /// A packet without the token of a connection is a stranger's, or is of a connection that has ended.
    #[inline]
    fn on_packet(&mut self, packet: View, protocol: &mut Protocol) {
        let Some((header, body)) = PacketHeader::split(packet) else { return };
        if header.kind == HELLO {
            return self.deferred.push(Deferred::Hello(packet.to_vec()));
        }
        let index = index_in(header.token.get());
        let Some(peer) = self.list.get_mut(index).filter(|peer| peer.token == header.token.get()) else { return };
        let has_early = !peer.early.is_empty();
        if peer.connection().is_none_or(|connection| connection.next_in != header.sequence.get()) {
            return self.keep_early(index, header.sequence.get(), packet);
        }
        self.take(index, &header, body, protocol);
        if has_early {
            self.take_early(index, protocol);
        }
    }

    #[cold]
    fn keep_early(&mut self, index: usize, sequence: u16, packet: View) {
        let peer = &mut self.list[index];
        let next = peer.connection().map_or(0, |connection| connection.next_in);
        if sequence.wrapping_sub(next) >= MOST_EARLY {
            return self.on_fault(index, format!("it has sent packet {sequence}, where {next} is due"));
        }
        peer.early.insert(sequence, Region::copy_of(packet));
    }

    /// Takes the packets whose turn has come.
    #[cold]
    pub(super) fn take_early(&mut self, index: usize, protocol: &mut Protocol) {
        while let Some(next) = self.list[index].connection().map(|connection| connection.next_in)
            && let Some(packet) = self.list[index].early.remove(&next)
            && let Some((header, body)) = PacketHeader::split(packet.view())
        {
            self.take(index, &header, body, protocol);
        }
    }

    /// Takes the next packet of an open connection.
    #[inline(always)]
    fn take(&mut self, index: usize, header: &PacketHeader, body: View, protocol: &mut Protocol) {
        let Some(connection) = self.list[index].connection() else { return };
        connection.next_in = connection.next_in.wrapping_add(1);
        connection.is_congested = header.flags & CONGESTED != 0;
        if header.kind == STATUS {
            on_status(connection, header);
            return self.activate(index);
        }
        connection.consume(HEADER_BYTES + body.len());
        if connection.owes_status {
            self.activate(index);
        }
        self.traffic.received += (HEADER_BYTES + body.len()) as u64;
        let header = header.frame_header();
        if header.kind == frame::EAGER {
            protocol.on_eager(Envelope::from_words(header.words), header.immediate, body);
        } else if self.take_frame(index, header, body, protocol).is_none() {
            self.on_fault(index, format!("it has sent a frame of kind {} with {} bytes", header.kind, body.len()));
        }
    }

    /// Gives `None` for a frame that no peer can have meant.
    #[inline(never)]
    fn take_frame(&mut self, index: usize, header: Header, body: View, protocol: &mut Protocol) -> Option<()> {
        let sender = self.list[index].process;
        let connection = self.list[index].connection()?;
        let [first, second] = header.words.map(OperationId);
        match header.kind {
            frame::DATA => protocol.on_whole(header, body),
            WRITE_REQUEST => {
                let into = RemoteRange::parse(&body.to_vec())?;
                self.deferred.push(Deferred::WriteRequest { peer: index, send: first, receive: second, into });
            }
            WRITTEN => {
                let fetch = connection.exposures.get(&first)?.fetch?;
                self.deferred.push(Deferred::Deregister(connection.exposures.remove(&first)?.registration));
                if header.immediate != 0 { protocol.finish_fetch(fetch) } else { protocol.ask_for_pipeline(fetch) }
            }
            _ => {
                let rest = body.slice(body.len().min(CONTROL_BYTES), body.len().checked_sub(CONTROL_BYTES)?);
                let mut words = ControlWords::new_zeroed();
                body.read(0, words.as_mut_bytes());
                let control = Control::decode(header, words)?;
                match control {
                    Control::Rts { rts, .. } if rts.origin.sender != sender => return None,
                    Control::Rts { rts: Rts { origin, transfer: Transfer::Get(_), .. }, .. } if !rest.is_empty() => {
                        connection.offers.insert(origin.send, RemoteRange::parse(&rest.to_vec())?);
                    }
                    _ if rest.len() != control.payload_len() => return None,
                    // Every RTS gets one of these two answers, after which its buffer is not read.
                    Control::Fin { send, .. } | Control::Cts { send, .. }
                        if connection.exposures.get(&send).is_some_and(|exposure| exposure.fetch.is_none()) =>
                    {
                        self.deferred.push(Deferred::Deregister(connection.exposures.remove(&send)?.registration));
                    }
                    _ => {}
                }
                if let Some(mut fragments) = protocol.on_control(control) {
                    protocol.on_fragment(&mut fragments, rest);
                }
            }
        }
        Some(())
    }
}

#[inline(never)]
fn on_status(connection: &mut Connection, header: &PacketHeader) {
    connection.credit.repaid = header.words[0].get().clamp(connection.credit.repaid, connection.credit.spent);
    connection.farewell.has_heard |= header.flags & LAST != 0;
    connection.farewell.is_answered |= header.flags & ANSWER != 0;
}

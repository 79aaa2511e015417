//! Frames into packets.

use tutti_datatype::Buffer;
use tutti_mem::Span;
use tutti_shm::Header;
use tutti_vendor::rdma::{Endpoint, Link, Posted, Usage};
use zerocopy::IntoBytes;

use super::peer::{Connection, Exposure, Peer, PeerState};
use super::state::RdmaTransport;
use super::wire::{ANSWER, HEADER_BYTES, Hello, LAST, RemoteRange, STATUS, WRITE_REQUEST};
use crate::frame::{self, CONTROL_BYTES, Control, Frame, Rts, Transfer};
use crate::operation::{OperationId, Operations, State};

impl RdmaTransport {
    /// The fast path of a short send.
    #[inline]
    pub(super) fn inject_eager(&mut self, index: usize, header: Header, data: &Buffer) -> bool {
        let len = HEADER_BYTES + data.len();
        let Peer { state: PeerState::Open(connection), backlog, .. } = &mut self.peers.list[index] else {
            return false;
        };
        if len > self.staging.len() || !backlog.is_empty() || !connection.may_send_frame() {
            return false;
        }
        let packet = self.staging.span().slice(0, len);
        packet.write(0, connection.header(header, self.is_congested).as_bytes());
        data.pack(0, packet.slice(HEADER_BYTES, data.len()));
        // After a failure, the general path fails too, and sees to that.
        if !matches!(self.endpoint.inject(connection.link, packet.view()), Ok(true)) {
            return false;
        }
        connection.spend(len);
        self.peers.traffic.sent += len as u64;
        true
    }

    /// Sends as much as the credit and the library allow. Says whether any frame moved.
    pub(super) fn transmit(&mut self, index: usize, operations: &mut Operations) -> bool {
        let before = self.peers.traffic.sent;
        if let Err(cause) = self.try_transmit(index, operations) {
            self.peers.on_fault(index, cause);
        }
        self.peers.traffic.sent != before
    }

    fn try_transmit(&mut self, index: usize, operations: &mut Operations) -> Result<(), String> {
        let Some(connection) = self.peers.list[index].connection() else { return Ok(()) };
        if connection.fault.is_some() {
            return Ok(());
        }
        if connection.owes_hello && !self.answer_hello(index)? {
            return Ok(());
        }
        self.send_status(index)?;
        while self.send_frame(index, operations)? {}
        self.send_status(index)
    }

    pub(super) fn send_hello(
        &mut self,
        link: Link,
        receiver_key: u64,
        token: u64,
        is_answer: bool,
    ) -> Result<Posted, String> {
        let hello =
            Hello { receiver_key, sender: self.config.me, lane: self.lane, token, is_answer, address: self.address() };
        let packet = hello.encode();
        self.last_token += 1;
        self.endpoint.send(link, packet.len(), &mut |into| into.write(0, &packet), self.last_token)
    }

    #[cold]
    fn answer_hello(&mut self, index: usize) -> Result<bool, String> {
        let Peer { state: PeerState::Open(connection), token, .. } = &self.peers.list[index] else { return Ok(false) };
        let posted = self.send_hello(connection.link, connection.peer_key, *token, true)?;
        let connection = self.peers.list[index].connection().expect("it was just seen");
        connection.owes_hello = posted == Posted::Busy;
        self.peers.note_packet(index, posted, self.last_token, None);
        Ok(posted != Posted::Busy)
    }

    /// Returns credit and takes leave, if either is due. That needs no credit, or two peers could wait for each other.
    fn send_status(&mut self, index: usize) -> Result<(), String> {
        let Peer { state: PeerState::Open(connection), backlog, .. } = &mut self.peers.list[index] else {
            return Ok(());
        };
        let farewell = &connection.farewell;
        let is_finished = backlog.is_empty() && connection.waiting.is_empty() && connection.running == 0;
        let says_last = farewell.has_said || farewell.has_heard || self.is_closing && is_finished;
        if !connection.owes_status && says_last == farewell.has_said && farewell.has_heard == farewell.has_answered {
            return Ok(());
        }
        let status = Header { kind: STATUS, immediate: 0, words: [connection.credit.consumed, 0] };
        let mut header = connection.header(status, self.is_congested);
        header.flags |= if says_last { LAST } else { 0 } | if farewell.has_heard { ANSWER } else { 0 };
        // A flush does not wait for what has been injected.
        let staging = self.staging.span().slice(0, if says_last { 0 } else { self.staging.len() });
        let mut fill = |into: Span| into.write(0, header.as_bytes());
        self.last_token += 1;
        let posted = post(&mut *self.endpoint, staging, connection.link, HEADER_BYTES, &mut fill, self.last_token)?;
        if posted != Posted::Busy {
            connection.next_out = connection.next_out.wrapping_add(1);
            connection.credit.returned = connection.credit.consumed;
            connection.owes_status = false;
            connection.farewell.has_said = says_last;
            connection.farewell.has_answered = connection.farewell.has_heard;
            self.peers.note_packet(index, posted, self.last_token, None);
        }
        Ok(())
    }

    /// Sends the next packet of the oldest frame, and says whether that was possible.
    fn send_frame(&mut self, index: usize, operations: &mut Operations) -> Result<bool, String> {
        let Peer { state: PeerState::Open(connection), backlog, packed, .. } = &mut self.peers.list[index] else {
            return Ok(false);
        };
        let Some(frame) = backlog.front().filter(|_| connection.may_send_frame()) else { return Ok(false) };
        let control = frame.control.and_then(|words| Control::decode(frame.header, words));
        let range = match control {
            Some(Control::Rts { rts: Rts { origin, transfer: Transfer::Get(_), .. }, .. })
                if !self.limits.prefers_writes =>
            {
                expose_send(&mut *self.endpoint, connection, origin.send, operations)
            }
            Some(Control::Fin { send, .. } | Control::Cts { send, .. }) => {
                connection.offers.remove(&send);
                Vec::new()
            }
            None if frame.header.kind == WRITE_REQUEST => encoded_range(connection, OperationId(frame.header.words[1])),
            _ => Vec::new(),
        };
        let offset = *packed;
        let payload_len = (frame.payload_len() - offset).min(self.max_payload);
        let is_last = offset + payload_len == frame.payload_len();
        let mut header = connection.header(frame.header, self.is_congested);
        if header.kind == frame::DATA {
            header.words[1] = (offset as u64).into();
        }
        let payload_start = HEADER_BYTES + if frame.control.is_some() { CONTROL_BYTES } else { 0 } + range.len();
        let len = payload_start + payload_len;
        let mut fill = |into: Span| {
            into.write(0, header.as_bytes());
            if let Some(words) = &frame.control {
                into.write(HEADER_BYTES, words.as_bytes());
            }
            into.write(payload_start - range.len(), &range);
            frame.pack(offset, into.slice(payload_start, payload_len));
        };
        // A send is complete only once its packet needs no more polls, or its receiver might wait for the next call.
        let send = frame.send().filter(|_| is_last);
        self.last_token += 1;
        let posted = post(&mut *self.endpoint, self.staging.span(), connection.link, len, &mut fill, self.last_token)?;
        if posted == Posted::Busy {
            return Ok(false);
        }
        connection.spend(len);
        self.peers.traffic.sent += len as u64;
        *packed = if is_last { 0 } else { offset + payload_len };
        if is_last {
            backlog.pop();
        }
        self.peers.note_packet(index, posted, self.last_token, send);
        if let Some(send) = send.filter(|_| posted == Posted::Done) {
            operations.on_payload_sent(send);
        }
        Ok(true)
    }

    /// Queues a frame that has only a header, and is of a kind of this transport.
    pub(super) fn push_own_frame(&mut self, index: usize, header: Header) {
        self.peers.list[index].backlog.push(Frame { header, control: None, payload: None });
        self.peers.activate(index);
    }
}

/// Injects a packet if it fits into `staging`, and sends it otherwise.
fn post(
    endpoint: &mut dyn Endpoint,
    staging: Span,
    link: Link,
    len: usize,
    fill: &mut dyn FnMut(Span),
    token: u64,
) -> Result<Posted, String> {
    if len <= staging.len() {
        fill(staging.slice(0, len));
        if endpoint.inject(link, staging.view().slice(0, len))? {
            return Ok(Posted::Done);
        }
    }
    endpoint.send(link, len, fill, token)
}

/// Registers a send's buffer as its RTS leaves, and gives the range to go with that. If it gives none, because the
/// memory cannot be registered, the receiver asks for a pipeline.
fn expose_send(
    endpoint: &mut dyn Endpoint,
    connection: &mut Connection,
    send: OperationId,
    operations: &mut Operations,
) -> Vec<u8> {
    if !connection.exposures.contains_key(&send)
        && let Some(operation) = operations.get(send)
        && let State::Announced { .. } = operation.state
        && let Some(data) = operation.buffer.contiguous().filter(|data| !data.is_empty())
        && let Ok((registration, start)) = endpoint.register(data, Usage::Read)
    {
        let range = RemoteRange { start, len: data.len() };
        connection.exposures.insert(send, Exposure { registration, range, fetch: None });
    }
    encoded_range(connection, send)
}

fn encoded_range(connection: &Connection, operation: OperationId) -> Vec<u8> {
    connection.exposures.get(&operation).map(|exposure| exposure.range.encode()).unwrap_or_default()
}

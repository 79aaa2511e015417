//! The sending end of a stream.

use std::collections::VecDeque;
use std::io;

use smallvec::SmallVec;
use tutti_mem::{Region, View};
use tutti_shm::Header;
use zerocopy::IntoBytes;

use super::wire::{CONGESTED, HEADER_BYTES, IN_PLACE, LAST, STATUS, WANTS_ACK, WireHeader};
use crate::frame::{self, CONTROL_BYTES, Frame};
use crate::operation::{OperationId, Operations};
use crate::transport::backlog::Backlog;

/// Small frames are gathered into writes of about this size.
const WRITE_BYTES: u64 = 64 << 10;
/// Scattered data is packed into frames of this size, so that packing and sending overlap.
const FRAGMENT_BYTES: usize = 128 << 10;
/// An acknowledgement is asked for so many times in a window. Each costs its sender a write, as much as a short message.
const ACKS_PER_WINDOW: usize = 4;
/// A drained queue keeps a buffer of up to this size. More would add up over many peers.
const SPARE_BYTES: usize = 4 << 10;

/// The frames that wait to go to one peer, and the bytes that the peer has not acknowledged.
#[derive(Default)]
pub(crate) struct SendQueue {
    /// The frames that have no place in the stream yet.
    backlog: Backlog,
    /// How much of the oldest one's body has gone into fragments.
    fragmented: usize,
    segments: VecDeque<Segment>,
    spare: Vec<u8>,
    /// The bytes in segments that are not the user's memory.
    copied_bytes: usize,
    /// The bytes that have been copied since an acknowledgement was last asked for, and have not had one anyway.
    copied_since_request: usize,
    /// The sends that are complete once the stream has been written up to an offset.
    completions: VecDeque<(u64, OperationId)>,
    /// How many segments wait for their acknowledgement in the user's memory.
    borrowed_segments: usize,
    acknowledged: u64,
    /// How far the present connection has taken the stream.
    written: u64,
    end: u64,
    /// What headers acknowledge.
    received: u64,
    is_congested: bool,
    /// A header must go out, even if no frame does.
    owes_status: bool,
    phase: Phase,
    frame_bytes: u64,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Phase {
    #[default]
    Open,
    /// The stream ends after the backlog.
    Ending,
    /// Its last frame ends at this offset. Later ones stay in the backlog.
    Ended(u64),
}

struct Segment {
    start: u64,
    bytes: Bytes,
}

enum Bytes {
    /// Headers, and the bodies that are short or scattered.
    Packed(Vec<u8>),
    /// A body in the user's memory, whose send is not complete.
    Borrowed(Region, OperationId),
    /// A body that was borrowed.
    Copied(Region),
}

impl SendQueue {
    pub(crate) fn push(&mut self, frame: Frame) {
        self.backlog.push(frame);
    }

    /// Whether the connection has been given all that it may be given.
    pub(crate) fn is_written(&self) -> bool {
        let has_frames = match self.phase {
            Phase::Open => !self.backlog.is_empty(),
            Phase::Ending => true,
            Phase::Ended(_) => false,
        };
        !has_frames && !self.owes_status && self.written == self.end
    }

    /// Whether a send waits for an acknowledgement.
    pub(crate) fn has_borrowed(&self) -> bool {
        self.borrowed_segments > 0
    }

    /// The bytes that have gone into the stream, apart from those that only steer it.
    pub(crate) fn frame_bytes(&self) -> u64 {
        self.frame_bytes
    }

    /// The memory that it holds for sending again.
    #[cfg(test)]
    pub(crate) fn copied_bytes(&self) -> usize {
        self.copied_bytes
    }

    /// Notes how much of the opposite stream has arrived, and whether the peer waits to hear that.
    pub(crate) fn set_received(&mut self, received: u64, is_wanted: bool) {
        self.received = received;
        self.owes_status |= is_wanted;
    }

    pub(crate) fn set_congested(&mut self, is_congested: bool) {
        self.owes_status |= self.is_congested != is_congested;
        self.is_congested = is_congested;
    }

    /// Ends the stream after the frames that have been pushed.
    pub(crate) fn finish(&mut self) {
        if self.phase == Phase::Open {
            self.phase = Phase::Ending;
        }
    }

    /// Whether the peer has acknowledged the end of the stream.
    pub(crate) fn is_finished(&self) -> bool {
        matches!(self.phase, Phase::Ended(end) if end <= self.acknowledged)
    }

    /// A new stream, for the frames that came after the end of this one.
    pub(crate) fn into_successor(self) -> SendQueue {
        SendQueue { backlog: self.backlog, fragmented: self.fragmented, ..SendQueue::default() }
    }

    /// Fails if the peer claims bytes that do not exist.
    pub(crate) fn acknowledge(&mut self, offset: u64, operations: &mut Operations) -> io::Result<()> {
        if offset > self.end {
            return Err(io::Error::new(io::ErrorKind::InvalidData, "it acknowledges more than was sent"));
        }
        if offset > self.acknowledged {
            self.acknowledged = offset;
            // Where frames go both ways, their headers acknowledge enough, and no write is spent on that alone.
            self.copied_since_request = self.copied_since_request.min((self.end - offset) as usize);
            self.retire(operations);
        }
        Ok(())
    }

    /// For a network that loses nothing.
    pub(crate) fn acknowledge_written(&mut self, operations: &mut Operations) {
        self.acknowledged = self.written;
        self.retire(operations);
    }

    /// Goes on from `offset`, which the peer has named for a new connection. Says false if those bytes are gone.
    pub(crate) fn resume_from(&mut self, offset: u64, operations: &mut Operations) -> bool {
        let oldest = self.segments.front().map_or(self.end, |segment| segment.start);
        if !(oldest..=self.end).contains(&offset) {
            return false;
        }
        self.written = offset;
        self.acknowledged = self.acknowledged.max(offset);
        self.retire(operations);
        true
    }

    /// Stops reading the buffer of a send, by taking a copy of it.
    pub(crate) fn release(&mut self, send: OperationId) {
        self.backlog.release(send);
        let is_its_body = |segment: &Segment| matches!(segment.bytes, Bytes::Borrowed(_, owner) if owner == send);
        if let Some(index) = self.segments.iter().rposition(is_its_body) {
            self.copy_borrowed(index);
        }
    }

    /// Completes the sends that wait only for their acknowledgement, as far as copies of them fit the window.
    pub(crate) fn release_written(&mut self, window: usize, operations: &mut Operations) -> bool {
        let before = self.borrowed_segments;
        for index in 0..self.segments.len() {
            let segment = &self.segments[index];
            if let Bytes::Borrowed(body, send) = &segment.bytes
                && segment.end() <= self.written
                && self.copied_bytes + body.len() <= window
            {
                let send = *send;
                self.copy_borrowed(index);
                operations.on_payload_sent(send);
            }
        }
        self.borrowed_segments < before
    }

    /// Writes until all is out, `write` would block, or `window` bytes of copies wait for their acknowledgement. Says
    /// whether it has written any.
    pub(crate) fn flush(
        &mut self,
        window: usize,
        operations: &mut Operations,
        mut write: impl FnMut(&[View]) -> io::Result<usize>,
    ) -> io::Result<bool> {
        let start = self.written;
        loop {
            self.encode(window);
            let parts = self.unwritten();
            let wanted: usize = parts.iter().map(|part| part.len()).sum();
            if wanted == 0 {
                break;
            }
            let count = match write(&parts) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => break,
                result => result?,
            };
            drop(parts);
            self.written += count as u64;
            self.retire(operations);
            if count < wanted {
                break;
            }
        }
        Ok(self.written > start)
    }

    /// Gives frames their place in the stream, until there is enough for one write.
    fn encode(&mut self, window: usize) {
        let mut backlog = std::mem::take(&mut self.backlog);
        while !matches!(self.phase, Phase::Ended(_))
            && self.end - self.written < WRITE_BYTES
            && self.copied_bytes < window
            && let Some(frame) = backlog.front()
        {
            if self.encode_frame(frame, window / ACKS_PER_WINDOW) {
                backlog.pop();
            }
        }
        self.backlog = backlog;
        // These pass a full window, or two peers could each wait for the other's acknowledgement.
        let status = Header { kind: STATUS, ..Header::default() };
        if self.phase == Phase::Ending && self.backlog.is_empty() {
            self.append_header(status, 0, LAST | WANTS_ACK);
            self.phase = Phase::Ended(self.end);
        } else if self.copied_bytes >= window && self.copied_since_request > 0 {
            self.copied_since_request = 0;
            self.append_header(status, 0, WANTS_ACK);
        } else if self.owes_status {
            self.append_header(status, 0, 0);
        }
    }

    /// Says whether that was the frame's last fragment.
    fn encode_frame(&mut self, frame: &Frame, ack_interval: usize) -> bool {
        let mut header = frame.header;
        let offset = std::mem::take(&mut self.fragmented);
        let mut len = frame.payload_len() - offset;
        let in_place = match &frame.payload {
            Some(payload) if len >= IN_PLACE => payload.buffer.contiguous().map(|whole| (whole, payload.send)),
            _ => None,
        };
        if header.kind == frame::DATA {
            header.words[1] = offset as u64;
            if in_place.is_none() {
                len = len.min(FRAGMENT_BYTES);
            }
        }
        // An eager send must not wait for its peer, so its body is copied once it has been written.
        let awaits_ack = in_place.is_some() && header.kind == frame::DATA;
        self.copied_since_request += HEADER_BYTES + len;
        let wants_ack = awaits_ack || self.copied_since_request >= ack_interval;
        if wants_ack {
            self.copied_since_request = 0;
        }
        let body_len = len + if frame.control.is_some() { CONTROL_BYTES } else { 0 };
        self.append_header(header, body_len, if wants_ack { WANTS_ACK } else { 0 });
        self.frame_bytes += (HEADER_BYTES + body_len) as u64;
        if let Some(control) = &frame.control {
            self.append(CONTROL_BYTES).copy_from_slice(control.as_bytes());
        }
        if let Some((whole, send)) = in_place {
            self.segments
                .push_back(Segment { start: self.end, bytes: Bytes::Borrowed(whole.slice(offset, len), send) });
            self.borrowed_segments += 1;
            self.end += len as u64;
        } else {
            frame.pack(offset, self.append(len).into());
        }
        if offset + len < frame.payload_len() {
            self.fragmented = offset + len;
        } else if let Some(send) = frame.send().filter(|_| !awaits_ack) {
            self.completions.push_back((self.end, send));
        }
        self.fragmented == 0
    }

    fn append_header(&mut self, header: Header, body_len: usize, flags: u8) {
        let wire = WireHeader {
            kind: header.kind,
            flags: if self.is_congested { flags | CONGESTED } else { flags },
            reserved: [0; 2],
            immediate: header.immediate.into(),
            words: header.words.map(Into::into),
            body_len: (body_len as u64).into(),
            acknowledged: self.received.into(),
        };
        self.append(HEADER_BYTES).copy_from_slice(wire.as_bytes());
        self.owes_status = false;
    }

    /// Lengthens the stream by `len` bytes, for the caller to fill.
    fn append(&mut self, len: usize) -> &mut [u8] {
        // A segment is freed whole, so one that is partly acknowledged must not keep on growing.
        let has_room = self.segments.back().is_some_and(|last| {
            matches!(&last.bytes, Bytes::Packed(bytes) if bytes.len() < WRITE_BYTES as usize)
                && last.start >= self.acknowledged
        });
        if !has_room {
            self.segments.push_back(Segment { start: self.end, bytes: Bytes::Packed(std::mem::take(&mut self.spare)) });
        }
        self.end += len as u64;
        self.copied_bytes += len;
        let Some(Segment { bytes: Bytes::Packed(bytes), .. }) = self.segments.back_mut() else {
            unreachable!("the last segment has room")
        };
        let start = bytes.len();
        bytes.resize(start + len, 0);
        &mut bytes[start..]
    }

    fn unwritten(&self) -> SmallVec<[View<'_>; tutti_mem::MOST_PARTS]> {
        let first = self.segments.partition_point(|segment| segment.end() <= self.written);
        let mut parts = SmallVec::new();
        for segment in self.segments.range(first..).take(tutti_mem::MOST_PARTS) {
            let bytes = segment.view();
            let skipped = self.written.saturating_sub(segment.start) as usize;
            parts.push(bytes.slice(skipped, bytes.len() - skipped));
        }
        parts
    }

    /// Frees the segments and completes the sends that writing and acknowledgements have left behind.
    fn retire(&mut self, operations: &mut Operations) {
        // An earlier connection may have delivered bytes that the present one must still carry.
        let needless = self.acknowledged.min(self.written);
        while self.segments.front().is_some_and(|oldest| oldest.end() <= needless) {
            match self.segments.pop_front().expect("it was just seen").bytes {
                Bytes::Packed(mut bytes) => {
                    self.copied_bytes -= bytes.len();
                    if bytes.capacity() <= SPARE_BYTES {
                        bytes.clear();
                        self.spare = bytes;
                    }
                }
                Bytes::Borrowed(_, send) => {
                    self.borrowed_segments -= 1;
                    operations.on_payload_sent(send);
                }
                Bytes::Copied(body) => self.copied_bytes -= body.len(),
            }
        }
        while let Some(&(end, send)) = self.completions.front().filter(|(end, _)| *end <= self.written) {
            self.completions.pop_front();
            if self.has_borrowed()
                && let Ok(index) = self.segments.binary_search_by_key(&end, Segment::end)
            {
                self.copy_borrowed(index);
            }
            operations.on_payload_sent(send);
        }
    }

    fn copy_borrowed(&mut self, index: usize) {
        let bytes = &mut self.segments[index].bytes;
        if let Bytes::Borrowed(body, _) = bytes {
            self.copied_bytes += body.len();
            self.borrowed_segments -= 1;
            *bytes = Bytes::Copied(Region::copy_of(body.view()));
        }
    }
}

impl Segment {
    fn view(&self) -> View<'_> {
        match &self.bytes {
            Bytes::Packed(bytes) => bytes[..].into(),
            Bytes::Borrowed(body, _) | Bytes::Copied(body) => body.view(),
        }
    }

    fn end(&self) -> u64 {
        self.start + self.view().len() as u64
    }
}

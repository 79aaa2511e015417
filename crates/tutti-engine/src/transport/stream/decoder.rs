//! The receiving end of a stream.

use std::io;

use smallvec::SmallVec;
use tutti_base::Error;
use tutti_mem::{Region, View};
use tutti_shm::Header;
use zerocopy::FromBytes;

use super::wire::{CONGESTED, HEADER_BYTES, IN_PLACE, LAST, STATUS, WANTS_ACK, WireHeader};
use crate::frame::{self, CONTROL_BYTES, Control, ControlWords};
use crate::protocol::{Fragments, Protocol};
use crate::select::Caps;

/// The longest body that may come before it is matched.
const MAX_EAGER: usize = 16 << 20;

/// What a stream can do, given the decoder of its peer if there is one yet.
pub(crate) fn caps(eager_limit: usize, decoder: Option<&Decoder>) -> Caps {
    let is_congested = decoder.is_some_and(Decoder::is_congested);
    Caps { eager_limit, max_eager: MAX_EAGER, is_congested, has_rdma: false, can_cooperate: false }
}

/// Makes frames of the bytes from one peer.
#[derive(Default)]
pub(crate) struct Decoder {
    /// The start of a header, or of a control frame.
    head: SmallVec<[u8; HEADER_BYTES + CONTROL_BYTES]>,
    body: Option<PartialBody>,
    received: u64,
    frame_bytes: u64,
    acknowledged: u64,
    wants_ack: bool,
    is_congested: bool,
    has_ended: bool,
}

/// A body of which only a part has arrived.
struct PartialBody {
    fragments: Fragments,
    missing: usize,
    flags: u8,
}

impl Decoder {
    /// The offset in the stream of the next byte.
    pub(crate) fn received(&self) -> u64 {
        self.received
    }

    /// The counterpart of [`super::SendQueue::frame_bytes`].
    pub(crate) fn frame_bytes(&self) -> u64 {
        self.frame_bytes
    }

    /// How much of the opposite stream the peer has.
    pub(crate) fn acknowledged(&self) -> u64 {
        self.acknowledged
    }

    /// Whether the peer has asked for an acknowledgement since the last call.
    pub(crate) fn take_ack_request(&mut self) -> bool {
        std::mem::take(&mut self.wants_ack)
    }

    /// Whether the peer holds too many unexpected messages.
    pub(crate) fn is_congested(&self) -> bool {
        self.is_congested
    }

    /// Whether the peer has said that it will send no more frames.
    pub(crate) fn has_ended(&self) -> bool {
        self.has_ended
    }

    /// The memory that the next bytes belong in, if there are many and they can be read straight into it.
    pub(crate) fn destination(&self, protocol: &mut Protocol) -> Option<Region> {
        let body = self.body.as_ref().filter(|body| body.missing >= IN_PLACE)?;
        protocol.destination(&body.fragments, body.missing)
    }

    /// Fails on bytes that no [`super::SendQueue`] can have written.
    pub(crate) fn feed(&mut self, mut bytes: View, protocol: &mut Protocol) -> io::Result<()> {
        self.received += bytes.len() as u64;
        while !bytes.is_empty() {
            if let Some(body) = &mut self.body {
                let piece = split_off(&mut bytes, body.missing);
                protocol.on_fragment(&mut body.fragments, piece);
                body.missing -= piece.len();
                if body.missing == 0 {
                    self.wants_ack |= body.flags & WANTS_ACK != 0;
                    self.body = None;
                }
                self.frame_bytes += piece.len() as u64;
            } else if self.head.is_empty() && bytes.len() >= HEADER_BYTES {
                // With a constant length, this is a few moves.
                let mut head = [0; HEADER_BYTES + CONTROL_BYTES];
                split_off(&mut bytes, HEADER_BYTES).read(0, &mut head[..HEADER_BYTES]);
                self.head = SmallVec::from_buf_and_len(head, HEADER_BYTES);
                self.decode(&mut bytes, protocol)?;
            } else if self.gather(&mut bytes, HEADER_BYTES) {
                self.decode(&mut bytes, protocol)?;
            }
        }
        Ok(())
    }

    /// Ends the receive whose message has only partly arrived.
    pub(crate) fn abandon(self, error: &Error, protocol: &mut Protocol) {
        if let Some(body) = self.body {
            protocol.abandon(body.fragments, error);
        }
    }

    /// Acts on the header that the head starts with, unless that is of a control frame whose rest is yet to come.
    fn decode(&mut self, bytes: &mut View, protocol: &mut Protocol) -> io::Result<()> {
        let (wire, _) = WireHeader::read_from_prefix(&self.head).expect("the header has been gathered");
        let header =
            Header { kind: wire.kind, immediate: wire.immediate.get(), words: wire.words.map(|word| word.get()) };
        let len = wire.body_len.get() as usize;
        let corrupt = || {
            let text = format!("it has sent a frame of kind {} with {len} bytes", header.kind);
            io::Error::new(io::ErrorKind::InvalidData, text)
        };
        match header.kind {
            STATUS if len == 0 => {}
            frame::EAGER if len > MAX_EAGER => return Err(corrupt()),
            frame::EAGER | frame::DATA if len <= bytes.len() => {
                protocol.on_whole(header, split_off(bytes, len));
                self.frame_bytes += (HEADER_BYTES + len) as u64;
            }
            frame::EAGER | frame::DATA => {
                self.body =
                    Some(PartialBody { fragments: protocol.begin(header, len), missing: len, flags: wire.flags });
                self.frame_bytes += HEADER_BYTES as u64;
            }
            _ => {
                let missing = len.checked_sub(CONTROL_BYTES).filter(|len| *len <= MAX_EAGER).ok_or_else(corrupt)?;
                if !self.gather(bytes, HEADER_BYTES + CONTROL_BYTES) {
                    return Ok(());
                }
                let words = ControlWords::read_from_bytes(&self.head[HEADER_BYTES..]).expect("they have been gathered");
                let control = Control::decode(header, words).filter(|control| control.payload_len() == missing);
                let fragments = protocol.on_control(control.ok_or_else(corrupt)?);
                self.body = fragments.map(|fragments| PartialBody { fragments, missing, flags: wire.flags });
                self.frame_bytes += (HEADER_BYTES + CONTROL_BYTES) as u64;
            }
        }
        self.head.clear();
        self.acknowledged = self.acknowledged.max(wire.acknowledged.get());
        self.wants_ack |= self.body.is_none() && wire.flags & WANTS_ACK != 0;
        self.is_congested = wire.flags & CONGESTED != 0;
        self.has_ended |= wire.flags & LAST != 0;
        Ok(())
    }

    /// Extends the head, and says whether it has `len` bytes.
    fn gather(&mut self, bytes: &mut View, len: usize) -> bool {
        let had = self.head.len();
        let piece = split_off(bytes, len.saturating_sub(had));
        self.head.resize(had + piece.len(), 0);
        piece.read(0, &mut self.head[had..]);
        self.head.len() >= len
    }
}

/// Takes up to `most` bytes off the front.
fn split_off<'a>(bytes: &mut View<'a>, most: usize) -> View<'a> {
    let front = bytes.slice(0, most.min(bytes.len()));
    *bytes = bytes.slice(front.len(), bytes.len() - front.len());
    front
}

//! The records that rings carry besides frames.

use tutti_base::ProcessId;
use tutti_shm::Header;
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::frame::TRANSPORT_KINDS;

/// Announces an eager frame that comes in fragments. The body is its length.
pub(super) const BEGIN: u8 = TRANSPORT_KINDS;
/// The next part of the payload that was announced last in this ring.
pub(super) const FRAGMENT: u8 = TRANSPORT_KINDS + 1;
/// The body is a [`CopyRequest`].
pub(super) const COPY_REQUEST: u8 = TRANSPORT_KINDS + 2;
const ENTER: u8 = TRANSPORT_KINDS + 3;
const LEAVE: u8 = TRANSPORT_KINDS + 4;
const REQUEST: u8 = TRANSPORT_KINDS + 5;
const RECALL: u8 = TRANSPORT_KINDS + 6;

/// A writer without a private ring asks for one after every so many frames.
pub(super) const FRAMES_PER_REQUEST: u32 = 256;

/// Hands private rings to the busiest writers. A change of ring is announced in the shared one, which keeps the order.
#[derive(Clone, Copy)]
pub(super) enum RingNotice {
    /// The writer goes on in this private ring.
    Enter(usize),
    /// The writer has left this private ring, and goes on here.
    Leave(usize),
    /// This writer is busy, and has found no private ring free.
    Request(ProcessId),
    /// This reader wants its private ring back.
    Recall(ProcessId),
}

impl RingNotice {
    pub(super) fn encode(self) -> Header {
        let (kind, word) = match self {
            RingNotice::Enter(ring) => (ENTER, ring as u64),
            RingNotice::Leave(ring) => (LEAVE, ring as u64),
            RingNotice::Request(writer) => (REQUEST, writer.to_bits()),
            RingNotice::Recall(reader) => (RECALL, reader.to_bits()),
        };
        Header { kind, immediate: 0, words: [word, 0] }
    }

    pub(super) fn decode(header: Header) -> Option<RingNotice> {
        let word = header.words[0];
        match header.kind {
            ENTER => Some(RingNotice::Enter(word as usize)),
            LEAVE => Some(RingNotice::Leave(word as usize)),
            REQUEST => Some(RingNotice::Request(ProcessId::from_bits(word))),
            RECALL => Some(RingNotice::Recall(ProcessId::from_bits(word))),
            _ => None,
        }
    }
}

/// The receiver is reading a message from its sender's memory, and the sender may join in. The header's words are the
/// send and the receive.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub(super) struct CopyRequest {
    /// Where the receive's buffer lies, or zero if the sender's chunks are to come in data frames.
    pub(super) address: u64,
    pub(super) len: usize,
    pub(super) chunk_bytes: usize,
    /// Which of the receiver's cooperative copies, and which round of it.
    pub(super) copy: u32,
    pub(super) round: u32,
}

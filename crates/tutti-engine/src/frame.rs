//! What links carry: a [`Header`] and a body.

use std::collections::VecDeque;

use tutti_base::ProcessId;
use tutti_datatype::Buffer;
use tutti_mem::{Span, View};
use tutti_shm::Header;

use crate::operation::OperationId;
use crate::{ContextId, Envelope};

/// A whole message. The words are its envelope.
pub(crate) const EAGER: u8 = 0;
/// Part of an accepted message. The words are the receive and the offset.
pub(crate) const DATA: u8 = 1;
const OFFER: u8 = 2;
const ACCEPT: u8 = 3;
const HELP: u8 = 4;
const DONE: u8 = 5;
const CANCEL: u8 = 6;
const REVOKE: u8 = 7;
/// Kinds from here on are free for a link's own use.
pub(crate) const LINK_KINDS: u8 = 128;

/// The body of a control frame is five little-endian words.
pub(crate) const CONTROL_BYTES: usize = 40;
/// An offer of up to so many bytes may have them follow its words, which saves a round trip.
pub(crate) const MOST_ENCLOSED: usize = 1 << 10;

/// A frame that steers messages.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Control {
    /// A message whose data stays with the sender until it is matched.
    Offer { envelope: Envelope, note: u32, offer: Offer },
    /// Asks for the first `len` bytes in data frames.
    Accept { send: OperationId, receive: OperationId, len: usize },
    /// The receiver is copying from the sender's memory, and the sender may join in.
    Help { send: OperationId, help: Help },
    /// The receiver needs the sender's buffer no more.
    Done { send: OperationId, cancelled: bool },
    /// Asks to drop an offer, unless it has been matched.
    Cancel { sender: ProcessId, send: OperationId },
    /// A communicator has been revoked.
    Revoke(ContextId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Offer {
    pub(crate) sender: ProcessId,
    pub(crate) send: OperationId,
    pub(crate) len: usize,
    /// Where the data lies in the sender's memory, or zero if it is not contiguous.
    pub(crate) address: u64,
    /// What the sender's station said when the offer was made.
    pub(crate) withdrawals: u32,
    /// The sender would rather stream it than have it copied.
    pub(crate) prefers_stream: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Help {
    /// Which of the receiver's shared copies, and which round of it.
    pub(crate) copy: u32,
    pub(crate) round: u32,
    pub(crate) receive: OperationId,
    /// Where the receive's buffer lies, or zero if the chunks are to come in data frames.
    pub(crate) address: u64,
    pub(crate) len: usize,
    pub(crate) chunk_bytes: usize,
}

impl Control {
    pub(crate) fn encode(self, enclosure: Box<[u8]>) -> Frame {
        let (kind, note, words, body) = match self {
            Control::Offer {
                envelope,
                note,
                offer: Offer { sender, send, len, address, withdrawals, prefers_stream },
            } => {
                let last = u64::from(prefers_stream) << 32 | u64::from(withdrawals);
                (OFFER, note, envelope.words(), [sender.to_bits(), send.0, len as u64, address, last])
            }
            Control::Accept { send, receive, len } => (ACCEPT, 0, [send.0, receive.0], [len as u64, 0, 0, 0, 0]),
            Control::Help { send, help: Help { copy, round, receive, address, len, chunk_bytes } } => {
                (HELP, round, [send.0, copy.into()], [address, len as u64, chunk_bytes as u64, receive.0, 0])
            }
            Control::Done { send, cancelled } => (DONE, 0, [send.0, cancelled.into()], [0; 5]),
            Control::Cancel { sender, send } => (CANCEL, 0, [send.0, sender.to_bits()], [0; 5]),
            Control::Revoke(context) => (REVOKE, 0, [context.to_bits(), 0], [0; 5]),
        };
        Frame { header: Header { kind, note, words }, body: Body::Control(body.map(u64::to_le_bytes), enclosure) }
    }

    /// Gives `None` for words that `encode` cannot have made.
    pub(crate) fn decode(Header { kind, note, words }: Header, body: View) -> Option<Control> {
        let mut bytes = [[0; 8]; 5];
        (body.len() >= CONTROL_BYTES).then(|| body.read(0, bytes.as_flattened_mut()))?;
        let body = bytes.map(u64::from_le_bytes);
        let send = OperationId(words[0]);
        Some(match kind {
            OFFER => {
                let (sender, send) = (ProcessId::from_bits(body[0]), OperationId(body[1]));
                let (withdrawals, prefers_stream) = (body[4] as u32, body[4] >> 32 != 0);
                let offer =
                    Offer { sender, send, len: body[2] as usize, address: body[3], withdrawals, prefers_stream };
                Control::Offer { envelope: Envelope::from_words(words), note, offer }
            }
            ACCEPT => Control::Accept { send, receive: OperationId(words[1]), len: body[0] as usize },
            HELP => {
                let (address, len, chunk_bytes) = (body[0], body[1] as usize, body[2] as usize);
                let (copy, receive) = (words[1] as u32, OperationId(body[3]));
                Control::Help { send, help: Help { copy, round: note, receive, address, len, chunk_bytes } }
            }
            DONE => Control::Done { send, cancelled: words[1] != 0 },
            CANCEL => Control::Cancel { sender: ProcessId::from_bits(words[1]), send },
            REVOKE => Control::Revoke(ContextId::from_bits(words[0])),
            _ => return None,
        })
    }
}

/// A frame on its way out.
pub(crate) struct Frame {
    pub(crate) header: Header,
    pub(crate) body: Body,
}

pub(crate) enum Body {
    /// The words, and what is enclosed.
    Control([[u8; 8]; 5], Box<[u8]>),
    /// The first `len` bytes of a buffer. `send` is complete once the link has them all.
    Data { send: OperationId, buffer: Buffer, len: usize },
}

impl Body {
    pub(crate) fn len(&self) -> usize {
        match self {
            Body::Control(_, enclosure) => CONTROL_BYTES + enclosure.len(),
            Body::Data { len, .. } => *len,
        }
    }

    /// Fills `into` with the bytes from `offset` on.
    pub(crate) fn pack(&self, offset: usize, into: Span) {
        match self {
            Body::Control(words, enclosure) => {
                let words = &words.as_flattened()[offset.min(CONTROL_BYTES)..(offset + into.len()).min(CONTROL_BYTES)];
                into.write(0, words);
                into.write(words.len(), &enclosure[offset.saturating_sub(CONTROL_BYTES)..][..into.len() - words.len()]);
            }
            Body::Data { buffer, .. } => buffer.pack(offset, into),
        }
    }

    pub(crate) fn send(&self) -> Option<OperationId> {
        match self {
            Body::Control(..) => None,
            Body::Data { send, .. } => Some(*send),
        }
    }
}

/// Makes a queued send let go of the user's memory, by taking a copy of it.
pub(crate) fn release(backlog: &mut VecDeque<Frame>, send: OperationId) {
    if let Some(Frame { body: Body::Data { buffer, .. }, .. }) =
        backlog.iter_mut().find(|it| it.body.send() == Some(send))
    {
        *buffer = buffer.snapshot().into();
    }
}

pub(crate) fn data(receive: OperationId, offset: usize) -> Header {
    Header { kind: DATA, note: 0, words: [receive.0, offset as u64] }
}

#[inline]
pub(crate) fn eager(envelope: Envelope, note: u32) -> Header {
    Header { kind: EAGER, note, words: envelope.words() }
}

//! What transports carry: a [`Header`], and after it control words, a payload, or both.

use tutti_base::ProcessId;
use tutti_datatype::Buffer;
use tutti_mem::Span;
use tutti_shm::Header;
use zerocopy::little_endian::U64;
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::envelope::{ContextId, Envelope};
use crate::operation::OperationId;

/// A whole message. The header's words are its envelope.
pub(crate) const EAGER: u8 = 0;
/// Part of a message that has been matched. The header's words are the receive and the offset.
pub(crate) const DATA: u8 = 1;
const RTS_PAYLOAD: u8 = 2;
const RTS_GET: u8 = 3;
const RTS_COOPERATIVE: u8 = 4;
const RTS_PIPELINED: u8 = 5;
const CTS: u8 = 6;
const FIN: u8 = 7;
const CANCEL: u8 = 8;
const REVOKE: u8 = 9;
const RTS_DEVICE: u8 = 10;
/// Kinds from here on are free for a transport's own use.
pub(crate) const TRANSPORT_KINDS: u8 = 128;

/// A frame on its way out.
pub(crate) struct Frame {
    pub(crate) header: Header,
    pub(crate) control: Option<ControlWords>,
    pub(crate) payload: Option<Payload>,
}

/// The first `len` bytes of a buffer. The transport tells the operations when it has them all.
pub(crate) struct Payload {
    pub(crate) send: OperationId,
    pub(crate) buffer: Buffer,
    pub(crate) len: usize,
}

/// The body of every control frame. A kind leaves the fields that it does not need at zero.
#[derive(Clone, Copy, Default, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub(crate) struct ControlWords {
    sender: U64,
    send: U64,
    len: U64,
    address: U64,
    key: U64,
}

pub(crate) const CONTROL_BYTES: usize = size_of::<ControlWords>();

/// A frame that steers messages.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Control {
    /// Ready to send: a message whose send ends only after it has been matched.
    Rts { envelope: Envelope, immediate: u32, rts: Rts },
    /// Clear to send: asks for the first `len` bytes in data frames.
    Cts { send: OperationId, receive: OperationId, len: usize },
    /// The receiver needs the sender's buffer no more.
    Fin { send: OperationId, cancelled: bool },
    /// Asks to drop an RTS, unless it has been matched.
    Cancel(Origin),
    /// A communicator has been revoked.
    Revoke(ContextId),
}

/// Names a send among those of all processes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Origin {
    pub(crate) sender: ProcessId,
    pub(crate) send: OperationId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Rts {
    pub(crate) origin: Origin,
    pub(crate) len: usize,
    pub(crate) transfer: Transfer,
}

/// How the sender would have the data of an RTS move. A receiver can always ask for a pipeline instead.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Transfer {
    /// It follows the control words.
    Payload,
    Get(RemoteMemory),
    Cooperative(RemoteMemory),
    Device(DeviceData),
    Pipelined,
}

/// Where a peer can read a send's data. The key means what the transport wants it to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct RemoteMemory {
    pub(crate) address: u64,
    pub(crate) key: u64,
}

/// Where in the sender's heap a peer finds the description of data on a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct DeviceData {
    pub(crate) address: u64,
    pub(crate) len: u32,
    /// How often the sender had taken back a buffer by then.
    pub(crate) revocations: u32,
}

impl Control {
    pub(crate) fn encode(self) -> Frame {
        let mut header = Header::default();
        let mut control = ControlWords::default();
        match self {
            Control::Rts { envelope, immediate, rts } => {
                let (kind, memory) = match rts.transfer {
                    Transfer::Payload => (RTS_PAYLOAD, None),
                    Transfer::Get(memory) => (RTS_GET, Some(memory)),
                    Transfer::Cooperative(memory) => (RTS_COOPERATIVE, Some(memory)),
                    Transfer::Device(DeviceData { address, len, revocations }) => {
                        (RTS_DEVICE, Some(RemoteMemory { address, key: u64::from(len) << 32 | u64::from(revocations) }))
                    }
                    Transfer::Pipelined => (RTS_PIPELINED, None),
                };
                header = Header { kind, immediate, words: envelope.words() };
                control.set_origin(rts.origin);
                control.len.set(rts.len as u64);
                if let Some(memory) = memory {
                    control.address.set(memory.address);
                    control.key.set(memory.key);
                }
            }
            Control::Cts { send, receive, len } => {
                header = Header { kind: CTS, words: [receive.0, 0], ..header };
                control.send.set(send.0);
                control.len.set(len as u64);
            }
            Control::Fin { send, cancelled } => {
                header = Header { kind: FIN, immediate: cancelled.into(), ..header };
                control.send.set(send.0);
            }
            Control::Cancel(origin) => {
                header.kind = CANCEL;
                control.set_origin(origin);
            }
            Control::Revoke(context) => header = Header { kind: REVOKE, words: [context.to_bits(), 0], ..header },
        }
        Frame { header, control: Some(control), payload: None }
    }

    /// Gives `None` for a kind that is no control frame's.
    pub(crate) fn decode(header: Header, control: ControlWords) -> Option<Control> {
        let send = OperationId(control.send.get());
        let origin = Origin { sender: ProcessId::from_bits(control.sender.get()), send };
        let len = control.len.get() as usize;
        let memory = RemoteMemory { address: control.address.get(), key: control.key.get() };
        let transfer = match header.kind {
            RTS_PAYLOAD => Transfer::Payload,
            RTS_GET => Transfer::Get(memory),
            RTS_COOPERATIVE => Transfer::Cooperative(memory),
            RTS_DEVICE => Transfer::Device(DeviceData {
                address: memory.address,
                len: (memory.key >> 32) as u32,
                revocations: memory.key as u32,
            }),
            RTS_PIPELINED => Transfer::Pipelined,
            CTS => return Some(Control::Cts { send, receive: OperationId(header.words[0]), len }),
            FIN => return Some(Control::Fin { send, cancelled: header.immediate != 0 }),
            CANCEL => return Some(Control::Cancel(origin)),
            REVOKE => return Some(Control::Revoke(ContextId::from_bits(header.words[0]))),
            _ => return None,
        };
        let envelope = Envelope::from_words(header.words);
        Some(Control::Rts { envelope, immediate: header.immediate, rts: Rts { origin, len, transfer } })
    }

    /// How many bytes follow the control words.
    pub(crate) fn payload_len(&self) -> usize {
        match self {
            Control::Rts { rts: Rts { transfer: Transfer::Payload, len, .. }, .. } => *len,
            _ => 0,
        }
    }
}

impl ControlWords {
    fn set_origin(&mut self, origin: Origin) {
        self.sender.set(origin.sender.to_bits());
        self.send.set(origin.send.0);
    }
}

impl Frame {
    pub(crate) fn payload_len(&self) -> usize {
        self.payload.as_ref().map_or(0, |payload| payload.len)
    }

    /// Fills `into` with the payload's bytes from `offset` on.
    pub(crate) fn pack(&self, offset: usize, into: Span) {
        if let Some(payload) = &self.payload {
            payload.buffer.pack(offset, into);
        }
    }

    pub(crate) fn send(&self) -> Option<OperationId> {
        self.payload.as_ref().map(|payload| payload.send)
    }
}

pub(crate) fn data(receive: OperationId, offset: usize) -> Header {
    Header { kind: DATA, immediate: 0, words: [receive.0, offset as u64] }
}

#[inline]
pub(crate) fn eager(envelope: Envelope, immediate: u32) -> Header {
    Header { kind: EAGER, immediate, words: envelope.words() }
}

//! The layouts of packets, addresses and remote keys. Each parser takes any bytes.

use tutti_base::ProcessId;
use tutti_mem::View;
use tutti_shm::{Header, LANES};
use tutti_vendor::rdma::{Exported, Limits};
use zerocopy::little_endian::{U16, U32, U64};
use zerocopy::{FromBytes, FromZeros, Immutable, IntoBytes};

use crate::frame::{CONTROL_BYTES, TRANSPORT_KINDS};

/// Starts each packet. It is short, as some adapters inject no more than 64 bytes.
#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub(super) struct PacketHeader {
    pub(super) kind: u8,
    pub(super) flags: u8,
    pub(super) sequence: U16,
    pub(super) immediate: U32,
    pub(super) words: [U64; 2],
    /// What the receiver has named this connection. In a [`HELLO`], the receiver's key.
    pub(super) token: U64,
}

pub(super) const HEADER_BYTES: usize = size_of::<PacketHeader>();
/// The most that a packet has besides its payload.
pub(super) const OVERHEAD: usize = HEADER_BYTES + CONTROL_BYTES;

/// Begins a connection, in each direction.
pub(super) const HELLO: u8 = TRANSPORT_KINDS;
/// Is sent for its flags, and for its first word, which is how much credit has been returned in all.
pub(super) const STATUS: u8 = TRANSPORT_KINDS + 1;
/// Asks for a message to be written into the [`RemoteRange`] that follows. The words are the send and the receive.
pub(super) const WRITE_REQUEST: u8 = TRANSPORT_KINDS + 2;
/// Answers that. The first word is the receive, and the immediate data says whether the message is there.
pub(super) const WRITTEN: u8 = TRANSPORT_KINDS + 3;

/// A flag: the sender holds too many unexpected messages.
pub(super) const CONGESTED: u8 = 1;
/// A flag of a status: no frame will follow.
pub(super) const LAST: u8 = 2;
/// A flag of a status: the receiver's last frame has arrived. Of a hello: it answers the receiver's.
pub(super) const ANSWER: u8 = 4;

impl PacketHeader {
    /// Gives the body too.
    #[inline]
    pub(super) fn split(packet: View) -> Option<(PacketHeader, View)> {
        let body_len = packet.len().checked_sub(HEADER_BYTES)?;
        let mut header = PacketHeader::new_zeroed();
        packet.read(0, header.as_mut_bytes());
        Some((header, packet.slice(HEADER_BYTES, body_len)))
    }

    #[inline]
    pub(super) fn frame_header(&self) -> Header {
        Header { kind: self.kind, immediate: self.immediate.get(), words: self.words.map(|word| word.get()) }
    }
}

/// How an endpoint can be reached. That of the first lane is published.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct RdmaAddress {
    pub(super) fingerprint: u64,
    pub(super) key: u64,
    /// The library's own.
    pub(super) name: Vec<u8>,
}

impl RdmaAddress {
    pub(super) fn encode(&self) -> Vec<u8> {
        encode_words_and_name([self.fingerprint, self.key], &self.name)
    }

    pub(super) fn parse(bytes: &[u8]) -> Option<RdmaAddress> {
        let ([fingerprint, key], name) = parse_words_and_name(bytes)?;
        Some(RdmaAddress { fingerprint, key, name })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Hello {
    pub(super) receiver_key: u64,
    pub(super) sender: ProcessId,
    pub(super) lane: usize,
    /// What the receiver's packets must show.
    pub(super) token: u64,
    pub(super) is_answer: bool,
    pub(super) address: RdmaAddress,
}

impl Hello {
    pub(super) fn encode(&self) -> Vec<u8> {
        let header = PacketHeader {
            kind: HELLO,
            flags: if self.is_answer { ANSWER } else { 0 },
            sequence: 0.into(),
            immediate: (self.lane as u32).into(),
            words: [self.sender.to_bits().into(), self.token.into()],
            token: self.receiver_key.into(),
        };
        [header.as_bytes(), &self.address.encode()].concat()
    }

    pub(super) fn parse(packet: &[u8]) -> Option<Hello> {
        let (header, body) = PacketHeader::read_from_prefix(packet).ok()?;
        let lane = header.immediate.get() as usize;
        if header.kind != HELLO || lane >= LANES {
            return None;
        }
        Some(Hello {
            receiver_key: header.token.get(),
            sender: ProcessId::from_bits(header.words[0].get()),
            lane,
            token: header.words[1].get(),
            is_answer: header.flags & ANSWER != 0,
            address: RdmaAddress::parse(body)?,
        })
    }
}

/// Memory that its owner has registered.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct RemoteRange {
    pub(super) start: Exported,
    pub(super) len: usize,
}

impl RemoteRange {
    pub(super) fn encode(&self) -> Vec<u8> {
        encode_words_and_name([self.start.address, self.len as u64], &self.start.key)
    }

    pub(super) fn parse(bytes: &[u8]) -> Option<RemoteRange> {
        let ([address, len], key) = parse_words_and_name(bytes)?;
        address.checked_add(len)?;
        Some(RemoteRange { start: Exported { address, key }, len: len.try_into().ok()? })
    }
}

fn encode_words_and_name(words: [u64; 2], name: &[u8]) -> Vec<u8> {
    [words.map(U64::new).as_bytes(), name].concat()
}

fn parse_words_and_name(bytes: &[u8]) -> Option<([u64; 2], Vec<u8>)> {
    let (words, name) = <[U64; 2]>::read_from_prefix(bytes).ok()?;
    (1..=Limits::MAX_NAME).contains(&name.len()).then(|| (words.map(|word| word.get()), name.to_vec()))
}

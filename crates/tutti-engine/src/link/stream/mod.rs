//! Frames as a stream of bytes, which can go on over another connection from any offset.
//!
//! A byte's offset in the stream is its sequence number. Every header acknowledges the opposite stream, and a sender
//! keeps what has not been acknowledged.

mod decoder;
mod send_queue;
#[cfg(test)]
mod tests;

use zerocopy::little_endian::{U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes};

pub(super) use self::decoder::Decoder;
pub(super) use self::send_queue::SendQueue;
use crate::frame;

/// Precedes each body.
#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct WireHeader {
    kind: u8,
    flags: u8,
    reserved: [u8; 2],
    note: U32,
    words: [U64; 2],
    body_len: U64,
    /// How many bytes of the opposite stream have arrived.
    acknowledged: U64,
}

const HEADER_BYTES: usize = size_of::<WireHeader>();

/// The kind of a header that has no frame, and is sent for its flags and its acknowledgement.
const STATUS: u8 = frame::LINK_KINDS;

/// A flag: acknowledge this frame as soon as all of it has arrived.
const WANTS_ACK: u8 = 1;
/// A flag: the sender holds too many unexpected messages.
const CONGESTED: u8 = 2;
/// A flag: no frame will follow.
const LAST: u8 = 4;

/// So long a body is written from, and read into, the user's memory.
const IN_PLACE: usize = 16 << 10;

//! The layout of a stream.

use zerocopy::little_endian::{U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::frame;

/// Precedes each body.
#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub(super) struct WireHeader {
    pub(super) kind: u8,
    pub(super) flags: u8,
    pub(super) reserved: [u8; 2],
    pub(super) immediate: U32,
    pub(super) words: [U64; 2],
    pub(super) body_len: U64,
    /// How many bytes of the opposite stream have arrived.
    pub(super) acknowledged: U64,
}

pub(super) const HEADER_BYTES: usize = size_of::<WireHeader>();

/// The kind of a header that has no frame, and is sent for its flags and its acknowledgement.
pub(super) const STATUS: u8 = frame::TRANSPORT_KINDS;

/// A flag: acknowledge this frame as soon as all of it has arrived.
pub(super) const WANTS_ACK: u8 = 1;
/// A flag: the sender holds too many unexpected messages.
pub(super) const CONGESTED: u8 = 2;
/// A flag: no frame will follow.
pub(super) const LAST: u8 = 4;

/// So long a body is written from, and read into, the user's memory.
pub(super) const IN_PLACE: usize = 16 << 10;

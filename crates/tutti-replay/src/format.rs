//! A record is a header and then chunks, each of whole blocks. A chunk has events of one thread of one rank.

use std::mem::offset_of;

use zerocopy::little_endian::{U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes};

pub(crate) const MAGIC: [u8; 16] = *b"Tutti record\n\0\0\0";
pub(crate) const VERSION: u32 = 1;
pub(crate) const BLOCK: usize = 4096;
pub(crate) const EMPTY_CHECKSUM: u32 = 0x811c_9dc5;

/// It has the first block to itself.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub(crate) struct Header {
    pub magic: [u8; 16],
    pub version: U32,
    pub ranks: U32,
    pub job: U64,
    /// Where the last chunk ends.
    pub len: U64,
    /// How many ranks have opened the file.
    pub writers: U32,
    pub checksum: U32,
}

#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub(crate) struct ChunkHeader {
    pub rank: U32,
    pub thread: U32,
    /// With this header.
    pub len: U32,
    /// Of the fields above, and of the chunk's place in the file.
    pub checksum: U32,
    /// The length of the events in the lower half, and their checksum in the upper. One store adds an event.
    pub state: U64,
    /// In a thread's first chunk, one more than the number of idle tests since its last event. Otherwise 0.
    pub idle: U64,
}

impl Header {
    pub fn right_checksum(&self) -> u32 {
        checksum(EMPTY_CHECKSUM, &self.as_bytes()[..offset_of!(Header, checksum)])
    }
}

impl ChunkHeader {
    pub fn right_checksum(&self, offset: u64) -> u32 {
        checksum(checksum(EMPTY_CHECKSUM, &offset.to_le_bytes()), &self.as_bytes()[..offset_of!(ChunkHeader, checksum)])
    }
}

/// FNV-1a, which goes on from the checksum of the bytes before.
#[inline]
pub(crate) fn checksum(before: u32, bytes: &[u8]) -> u32 {
    bytes.iter().fold(before, |sum, byte| (sum ^ u32::from(*byte)).wrapping_mul(0x0100_0193))
}

//! The table of the rings through which one lane of a process receives.
//!
//! The busiest writers have a private ring each, and need no atomic operation. All others share a few more, which keeps
//! memory in proportion to the ranks, and the cost of a poll independent of them. A ring is made on first use.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use tutti_base::ProcessId;
use tutti_sys::Padded;

use crate::atomic::{AtomicU32, AtomicU64};
use crate::cooperative_copy::CooperativeCopy;

/// They have the first indices.
pub const PRIVATE_RINGS: usize = 12;
pub const SHARED_RINGS: usize = 4;

#[cfg_attr(test, derive(Default))]
#[repr(C)]
pub struct ReceiveQueues {
    /// A bit for each ring that the reader must poll.
    open_rings: AtomicU32,
    /// Where each ring lies in the segment, or zero.
    pub(crate) offsets: Padded<[AtomicU64; PRIVATE_RINGS + SHARED_RINGS]>,
    /// The writer of each private ring, or zero.
    owners: [AtomicU64; PRIVATE_RINGS],
    /// Large messages that are on their way in.
    pub copies: [Padded<CooperativeCopy>; 32],
}

impl ReceiveQueues {
    /// The shared ring for the writer with this index on a host of so many ranks.
    pub fn shared_ring(writer: u32, local_size: u32) -> usize {
        let shards = (local_size as usize).div_ceil(16).clamp(1, SHARED_RINGS);
        PRIVATE_RINGS + writer as usize % shards
    }

    #[inline(always)]
    pub fn open_rings(&self) -> u32 {
        self.open_rings.load(Acquire)
    }

    pub fn open(&self, ring: usize) {
        self.open_rings.fetch_or(1 << ring, AcqRel); // pairs with the acquire in `open_rings`
    }

    pub fn owner(&self, ring: usize) -> Option<ProcessId> {
        let owner = self.owners[ring].load(Acquire);
        (owner != 0).then(|| ProcessId::from_bits(owner))
    }

    /// The private ring that `writer` has kept from an earlier start of MPI.
    pub fn ring_of(&self, writer: ProcessId) -> Option<usize> {
        (0..PRIVATE_RINGS).find(|ring| self.owner(*ring) == Some(writer))
    }

    /// Takes a private ring, if one is free.
    pub fn claim(&self, writer: ProcessId) -> Option<usize> {
        let take = |owner: &AtomicU64| {
            owner.load(Relaxed) == 0 && owner.compare_exchange(0, writer.to_bits(), Acquire, Relaxed).is_ok()
        };
        self.owners.iter().position(take)
    }

    /// Called by the writer, before it tells the reader that it has left the ring.
    pub fn disown(&self, ring: usize) {
        self.owners[ring].store(u64::MAX, Release);
    }

    /// Frees a private ring that is empty and has no writer.
    pub fn release(&self, ring: usize) {
        self.open_rings.fetch_and(!(1 << ring), AcqRel);
        self.owners[ring].store(0, Release); // pairs with the acquire in `claim`
    }
}

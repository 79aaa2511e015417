//! Another process's heap, as this one maps it.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use tutti_mem::{Region, Shared};
use tutti_sys::Lock;

use crate::control_block::{ControlBlock, HEAP_CHUNKS};
use crate::segment::Segment;

pub struct PeerHeap {
    segment: Arc<Segment>,
    control: Shared<ControlBlock>,
    chunks: Lock<[Option<MappedChunk>; HEAP_CHUNKS]>,
    /// The peer's token, once a peer copy has read it.
    pub(crate) verified_token: AtomicU64,
}

struct MappedChunk {
    /// In the segment. It changes if the peer starts MPI anew.
    offset: u64,
    memory: Region,
}

impl PeerHeap {
    pub(crate) fn new(segment: Arc<Segment>, index: u32) -> PeerHeap {
        PeerHeap { control: segment.control_block(index), segment, chunks: Lock::default(), verified_token: 0.into() }
    }

    pub fn control_block(&self) -> &ControlBlock {
        &self.control
    }

    /// The `len` bytes at an address of the peer's, if they are in its heap and can be mapped.
    pub fn attach(&self, address: u64, len: usize) -> Option<Region> {
        for (index, place) in self.control.heap.places().enumerate() {
            let start = address.wrapping_sub(place.address) as usize;
            if start.saturating_add(len) <= place.len {
                let offset = place.offset;
                let slot = &mut self.chunks.lock()[index];
                if slot.as_ref().is_none_or(|chunk| chunk.offset != offset) {
                    *slot = Some(MappedChunk { offset, memory: self.map(offset, place.len)? });
                }
                return slot.as_ref().map(|chunk| chunk.memory.slice(start, len));
            }
        }
        None
    }

    #[cold]
    fn map(&self, offset: u64, len: usize) -> Option<Region> {
        let mapping = Arc::new(self.segment.map(offset, len).ok()?);
        let start = mapping.span().as_ptr();
        // SAFETY: the mapping keeps its bytes mapped.
        Some(unsafe { Region::owned_by(mapping, start, len) })
    }
}

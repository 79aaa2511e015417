//! The memory behind `MPI_Alloc_mem` and windows. It lies in the host's segment, so that peers reach it by plain copies.
//!
//! It grows in sparse chunks, each at least twice as large as the last. A peer maps a chunk when it first needs it.

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::sync::{Arc, OnceLock};

use rustix::process::{Resource, getrlimit};
use tutti_mem::{Region, Shared, View};
use tutti_sys::Lock;

use crate::block::{Block, check_memory};
use crate::control_block::{ChunkPlace, ControlBlock, HEAP_CHUNKS};
use crate::free_list::FreeList;
use crate::peer_heap::PeerHeap;
use crate::segment::{Segment, file_size_limit};

const PAGE: usize = 4096;
const FIRST_CHUNK: usize = 4 << 20;
/// Smaller blocks keep their pages when they are freed, for the next to use.
const RETURNED_FROM: usize = 32 << 20;
/// From this size on, a block is zeroed by giving its pages back, so that they cost nothing until they are used.
const ZEROED_LAZILY_FROM: usize = 1 << 20;

pub struct Heap {
    segment: Arc<Segment>,
    control: Shared<ControlBlock>,
    _token: Box<u64>,
    /// The first ones are in use.
    chunks: [OnceLock<Arc<Chunk>>; HEAP_CHUNKS],
    growing: Lock<()>,
    is_in_reach: OnceLock<bool>,
    /// By their indices on the host.
    peers: Lock<BTreeMap<u32, Arc<PeerHeap>>>,
    retired: Lock<Vec<Retired>>,
}

struct Retired {
    _memory: Region,
    is_in_use: Box<dyn Fn() -> bool + Send>,
}

struct Chunk {
    block: Arc<Block>,
    free: Lock<FreeList>,
}

/// Gives its range back when it is dropped.
struct Allocation {
    chunk: Arc<Chunk>,
    offset: usize,
    len: usize,
}

impl Heap {
    /// From here on, peers can find the memory of this process, which has this `index` on its host.
    pub fn new(segment: Arc<Segment>, index: u32) -> Heap {
        let control = segment.control_block(index);
        Heap {
            _token: control.identity.publish(),
            segment,
            control,
            chunks: Default::default(),
            growing: Lock::default(),
            is_in_reach: OnceLock::new(),
            peers: Lock::default(),
            retired: Lock::default(),
        }
    }

    /// Memory that is aligned to 4 KiB. `None` if the system will not give it.
    pub fn allocate(&self, len: usize) -> Option<Region> {
        Some(self.take(len)?.into_region(len))
    }

    pub fn allocate_zeroed(&self, len: usize) -> Option<Region> {
        let allocation = self.take(len)?;
        let block = &allocation.chunk.block;
        if len < ZEROED_LAZILY_FROM || !block.discard(allocation.offset, allocation.len) {
            for start in (0..len).step_by(PAGE) {
                block.span().write(allocation.offset + start, &[0; PAGE][..PAGE.min(len - start)]);
            }
        }
        Some(allocation.into_region(len))
    }

    /// Keeps memory from being used again while peers may still write it. Each later call asks whether that is so.
    pub fn retire(&self, memory: Region, is_in_use: impl Fn() -> bool + Send + 'static) {
        let mut retired = self.retired.lock();
        retired.push(Retired { _memory: memory, is_in_use: Box::new(is_in_use) });
        retired.retain(|retired| (retired.is_in_use)());
    }

    /// The address by which peers can attach these bytes, if they are in this heap and that cannot fail.
    #[inline]
    pub fn export(&self, bytes: View) -> Option<NonZeroU64> {
        let address = bytes.as_ptr().addr();
        let holds = |chunk: &Arc<Chunk>| {
            let whole = chunk.block.span();
            address.wrapping_sub(whole.as_ptr().addr()).saturating_add(bytes.len()) <= whole.len()
        };
        if !self.chunks.iter().map_while(OnceLock::get).any(holds) {
            return None;
        }
        NonZeroU64::new(address as u64).filter(|_| self.is_in_reach())
    }

    /// Whether no limit on address space keeps the ranks of this host from mapping each other's chunks.
    #[inline]
    pub fn is_in_reach(&self) -> bool {
        *self.is_in_reach.get_or_init(|| getrlimit(Resource::As).current.is_none())
    }

    /// The heap of the process with this index on the host.
    pub fn peer(&self, index: u32) -> Arc<PeerHeap> {
        self.peers.lock().entry(index).or_insert_with(|| Arc::new(PeerHeap::new(self.segment.clone(), index))).clone()
    }

    fn take(&self, len: usize) -> Option<Allocation> {
        let len = len.max(1).checked_next_multiple_of(PAGE)?;
        if len >= RETURNED_FROM {
            check_memory(len).ok()?;
        }
        for (index, slot) in self.chunks.iter().enumerate() {
            if slot.get().is_none() {
                self.add_chunk(index, len)?;
            }
            let chunk = slot.get()?;
            if let Some(offset) = chunk.free.lock().take(len) {
                return Some(Allocation { chunk: chunk.clone(), offset, len });
            }
        }
        None
    }

    #[cold]
    fn add_chunk(&self, index: usize, least: usize) -> Option<()> {
        let _growing = self.growing.lock();
        if self.chunks[index].get().is_some() {
            return Some(());
        }
        let len = least.checked_next_power_of_two()?.max(FIRST_CHUNK << index);
        // Under `ulimit -f`, the heaps must leave room for rings and collectives.
        if self.segment.end().saturating_add(len as u64) > file_size_limit() / 2 {
            return None;
        }
        let block = Arc::new(Block::reserve(&self.segment, len, 1).ok()?);
        crate::fork::keep_private(&block);
        let address = block.span().as_ptr().addr() as u64;
        self.control.heap.add(index, ChunkPlace { offset: block.offset(), address, len });
        self.chunks[index].set(Arc::new(Chunk { block, free: Lock::new(FreeList::new(len)) })).ok()
    }
}

impl Drop for Heap {
    fn drop(&mut self) {
        self.control.heap.clear();
    }
}

impl Allocation {
    fn into_region(self, len: usize) -> Region {
        let start = self.chunk.block.span().slice(self.offset, len).as_ptr();
        // SAFETY: the allocation keeps the chunk mapped, and the range from being handed out again.
        unsafe { Region::owned_by(Arc::new(self), start, len) }
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if self.len >= RETURNED_FROM {
            self.chunk.block.discard(self.offset, self.len);
        }
        self.chunk.free.lock().give_back(self.offset, self.len);
    }
}

//! The memory behind `MPI_Alloc_mem`. It lies in the host's segment, so that peers reach it by plain copies.
//!
//! Each process has one sparse range of the segment, which it and its peers map whole, on first need.

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, OnceLock};

use rustix::process::{Resource, getrlimit};

use crate::{Block, ControlBlock, PeerMemory, Segment};
use tutti_mem::{Region, Shared, View};
use tutti_sys::Lock;

pub(crate) const HEAP_BYTES: usize = 4 << 30;
const PAGE: usize = 4096;
/// Smaller blocks keep their pages when they are freed, for the next to use.
const RETURNED_FROM: usize = 32 << 20;

pub struct Heap {
    _token: Box<u64>,
    segment: Arc<Segment>,
    station: Shared<ControlBlock>,
    arena: OnceLock<Option<Arc<Arena>>>,
    /// By the address of their stations.
    peers: Lock<BTreeMap<usize, Arc<PeerHeap>>>,
}

struct Arena {
    block: Arc<Block>,
    /// No limit on address space keeps the ranks of this host from mapping each other's heaps.
    is_in_reach: bool,
    /// The length of each free stretch, by its offset.
    free: Lock<BTreeMap<usize, usize>>,
}

struct Lease {
    arena: Arc<Arena>,
    offset: usize,
    len: usize,
}

impl Heap {
    /// From here on, peers can find this process at `station`.
    pub fn new(segment: Arc<Segment>, station: Shared<ControlBlock>) -> Heap {
        let _token = station.identity.publish();
        Heap { _token, segment, station, arena: OnceLock::new(), peers: Lock::default() }
    }

    /// The address space of the process at a station of this segment, unless a container forbids copies from it.
    pub fn reach(&self, station: Shared<ControlBlock>) -> Option<PeerMemory> {
        PeerMemory::reach(self.of_peer(&station))
    }

    fn of_peer(&self, station: &Shared<ControlBlock>) -> Arc<PeerHeap> {
        let new =
            || Arc::new(PeerHeap { segment: self.segment.clone(), station: station.clone(), mapped: Lock::default() });
        self.peers.lock().entry(std::ptr::from_ref(&**station).addr()).or_insert_with(new).clone()
    }

    /// The address by which peers can borrow these bytes, if they are in this heap.
    #[inline]
    pub fn lend(&self, bytes: View) -> Option<NonZeroU64> {
        let whole = self.arena.get()?.as_ref().filter(|arena| arena.is_in_reach)?.block.span();
        let start = bytes.as_ptr().addr().checked_sub(whole.as_ptr().addr())?;
        NonZeroU64::new(bytes.as_ptr().addr() as u64).filter(|_| start.saturating_add(bytes.len()) <= HEAP_BYTES)
    }

    /// Maps what the process at `station` has lent.
    pub fn borrow(&self, station: &Shared<ControlBlock>, address: NonZeroU64, len: usize) -> Option<Region> {
        self.of_peer(station).find(address.into(), len)
    }

    /// `None` if it is full, or the system will not map it.
    pub fn allocate(&self, wanted: usize) -> Option<Region> {
        let (arena, len) = (self.arena.get_or_init(|| self.open()).clone()?, wanted.checked_next_multiple_of(PAGE)?);
        let mut free = arena.free.lock();
        let (&offset, &room) = free.iter().find(|(_, room)| **room >= len)?;
        free.remove(&offset);
        free.extend((room > len).then_some((offset + len, room - len)));
        drop(free);
        let start = arena.block.span().slice(offset, len).as_ptr();
        // SAFETY: the lease keeps the block mapped, and the stretch from being handed out again.
        Some(unsafe { Region::owned_by(Arc::new(Lease { arena, offset, len }), start, wanted) })
    }

    fn open(&self) -> Option<Arc<Arena>> {
        // Under `ulimit -f`, the heaps must leave most of the segment to windows and collectives.
        let all_heaps = HEAP_BYTES as u64 * u64::from(self.segment.stations());
        if getrlimit(Resource::Fsize).current.is_some_and(|limit| limit / 4 < all_heaps) {
            return None;
        }
        let block = Arc::new(self.segment.reserve(HEAP_BYTES, 1).ok()?);
        crate::fork::keep_private(&block);
        let place = &self.station.identity.heap;
        place[1].store(block.span().as_ptr().addr() as u64, Relaxed);
        place[0].store(block.offset(), Release); // pairs with the acquire in `PeerHeap::find`
        Some(Arc::new(Arena {
            block,
            is_in_reach: getrlimit(Resource::As).current.is_none(),
            free: Lock::new([(0, HEAP_BYTES)].into()),
        }))
    }
}

impl Drop for Heap {
    fn drop(&mut self) {
        self.station.identity.heap[0].store(0, Release);
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if self.len >= RETURNED_FROM {
            self.arena.block.discard(self.offset, self.len);
        }
        let mut free = self.arena.free.lock();
        let len = self.len + free.remove(&(self.offset + self.len)).unwrap_or(0);
        match free.range_mut(..self.offset).next_back().filter(|(start, room)| **start + **room == self.offset) {
            Some((_, room)) => *room += len,
            None => _ = free.insert(self.offset, len),
        }
    }
}

/// Another process's heap, as this one maps it.
pub(crate) struct PeerHeap {
    pub segment: Arc<Segment>,
    pub station: Shared<ControlBlock>,
    pub mapped: Lock<Option<(u64, Region)>>,
}

impl PeerHeap {
    /// The `len` bytes at an address of the peer's, if they are in its heap.
    pub fn find(&self, address: u64, len: usize) -> Option<Region> {
        let place = &self.station.identity.heap;
        let offset = Some(place[0].load(Acquire)).filter(|offset| *offset != 0)?;
        let start = usize::try_from(address.checked_sub(place[1].load(Relaxed))?)
            .ok()
            .filter(|it| it.saturating_add(len) <= HEAP_BYTES)?;
        let mut mapped = self.mapped.lock();
        if mapped.as_ref().is_none_or(|(known, _)| *known != offset) {
            *mapped = Some((offset, self.segment.borrow(offset, HEAP_BYTES).ok()?));
        }
        mapped.as_ref().map(|(_, whole)| whole.slice(start, len))
    }
}

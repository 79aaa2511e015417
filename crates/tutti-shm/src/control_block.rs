//! A process's place in its host's shared memory, where its peers find it.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};

use tutti_base::random_bytes;
use tutti_mem::Shareable;
use tutti_sys::Padded;

use crate::atomic::{AtomicU32, AtomicU64, fence};
use crate::doorbell::Doorbell;
use crate::receive_queues::ReceiveQueues;

/// Independent sets of queues, so that threads on different communicators share nothing. MPICH calls them virtual
/// communication interfaces.
pub const LANES: usize = 8;
/// Each chunk of a heap is at least twice as large as the one before.
pub(crate) const HEAP_CHUNKS: usize = 24;

#[cfg_attr(test, derive(Default))]
#[repr(C)]
pub struct ControlBlock {
    // Writers read this line for every message, and it rarely changes.
    pub doorbell: Doorbell,
    congested_lanes: AtomicU32,
    open_lanes: AtomicU32,
    revocations: AtomicU32,
    pub(crate) identity: Identity,
    is_resting: Padded<AtomicU32>,
    notifications: Padded<AtomicU64>,
    pub(crate) heap: HeapTable,
    queues: [ReceiveQueues; LANES],
}

// SAFETY: all fields, at every depth, are integer atomics.
unsafe impl Shareable for ControlBlock {}

/// Lets peers find a process, and make sure that its number means the same to them.
#[cfg_attr(test, derive(Default))]
#[repr(C)]
pub(crate) struct Identity {
    pid: AtomicU32,
    token: AtomicU64,
    /// Where a copy of `token` lies in the process's private memory. Any peer might have shared memory at that address.
    token_address: AtomicU64,
}

/// An [`Identity`] as a peer has read it. `pid` is zero until it has been published.
pub(crate) struct SeenIdentity {
    pub(crate) pid: u32,
    pub(crate) token: u64,
    pub(crate) token_address: u64,
}

/// Where the chunks of a process's heap are.
#[cfg_attr(test, derive(Default))]
#[repr(C)]
pub(crate) struct HeapTable {
    count: AtomicU32,
    chunks: [ChunkEntry; HEAP_CHUNKS],
}

#[cfg_attr(test, derive(Default))]
#[repr(C)]
struct ChunkEntry {
    offset: AtomicU64,
    address: AtomicU64,
    len: AtomicU64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ChunkPlace {
    /// In the segment.
    pub(crate) offset: u64,
    /// In its owner's address space.
    pub(crate) address: u64,
    pub(crate) len: usize,
}

/// Tells a process which of its objects has work. Several objects may share one.
#[derive(Clone, Copy)]
pub struct Notification(u32);

impl Notification {
    pub const COUNT: usize = u64::BITS as usize;

    pub fn new(number: u32) -> Notification {
        Notification(number % u64::BITS)
    }

    #[inline]
    pub fn number(self) -> u32 {
        self.0
    }
}

impl ControlBlock {
    #[inline]
    pub fn queues(&self, lane: usize) -> &ReceiveQueues {
        &self.queues[lane]
    }

    pub fn open_lane(&self, lane: usize) {
        self.open_lanes.fetch_or(1 << lane, AcqRel);
    }

    /// A bit for each lane that may have work.
    #[inline]
    pub fn open_lanes(&self) -> u32 {
        self.open_lanes.load(Acquire)
    }

    /// Whether the owner holds so many unexpected messages that senders should keep their data.
    #[inline]
    pub fn is_congested(&self, lane: usize) -> bool {
        self.congested_lanes.load(Relaxed) & 1 << lane != 0
    }

    pub fn set_congested(&self, lane: usize, is_congested: bool) {
        if is_congested {
            self.congested_lanes.fetch_or(1 << lane, Relaxed);
        } else {
            self.congested_lanes.fetch_and(!(1 << lane), Relaxed);
        }
    }

    /// Runs a call by which the owner gives up its core.
    #[inline]
    pub fn rest(&self, call: impl FnOnce()) {
        self.is_resting.store(1, Relaxed);
        call();
        self.is_resting.store(0, Relaxed);
    }

    /// A guess at whether the owner has a core.
    #[inline]
    pub fn is_running(&self) -> bool {
        self.is_resting.load(Relaxed) == 0
    }

    /// It writes nothing if the notification is set. The owner may be clearing that just then, so whoever waits for the
    /// work must go on notifying.
    #[inline]
    pub fn notify(&self, notification: Notification) {
        let bit = 1 << notification.0;
        if self.notifications.load(Relaxed) & bit == 0 {
            self.notifications.fetch_or(bit, AcqRel);
        }
        self.doorbell.ring();
    }

    #[inline]
    pub fn has_notifications(&self) -> bool {
        self.notifications.load(Relaxed) != 0
    }

    /// Those that are set, which they stay unless it `clears` them.
    #[inline]
    pub fn notifications(&self, clears: bool) -> impl Iterator<Item = Notification> + use<> {
        let mut bits = if clears { self.notifications.swap(0, AcqRel) } else { self.notifications.load(Acquire) };
        std::iter::from_fn(move || {
            let lowest = (bits != 0).then(|| Notification(bits.trailing_zeros()))?;
            bits &= bits - 1;
            Some(lowest)
        })
    }

    /// Precedes the reuse of memory that a peer has been asked to read, and may still be reading.
    pub fn revoke_memory(&self) {
        self.revocations.fetch_add(1, Relaxed);
        fence(SeqCst);
    }

    /// If this is the same after a copy as when its source was announced, the copy is good.
    #[inline]
    pub fn revocations(&self) -> u32 {
        fence(Acquire);
        self.revocations.load(Relaxed)
    }
}

impl HeapTable {
    /// Only the owner adds chunks, in the order of their indices.
    pub(crate) fn add(&self, index: usize, place: ChunkPlace) {
        let entry = &self.chunks[index];
        entry.offset.store(place.offset, Relaxed);
        entry.address.store(place.address, Relaxed);
        entry.len.store(place.len as u64, Relaxed);
        self.count.store(index as u32 + 1, Release); // pairs with the acquire in `places`
    }

    pub(crate) fn clear(&self) {
        self.count.store(0, Release);
    }

    #[inline]
    pub(crate) fn places(&self) -> impl Iterator<Item = ChunkPlace> {
        self.chunks.iter().take(self.count.load(Acquire) as usize).map(|entry| ChunkPlace {
            offset: entry.offset.load(Relaxed),
            address: entry.address.load(Relaxed),
            len: entry.len.load(Relaxed) as usize,
        })
    }
}

impl Identity {
    /// Describes this process, for as long as the result is kept.
    pub(crate) fn publish(&self) -> Box<u64> {
        let token = Box::new(u64::from_ne_bytes(random_bytes()));
        self.token.store(*token, Relaxed);
        self.token_address.store(std::ptr::from_ref(&*token).expose_provenance() as u64, Relaxed);
        self.pid.store(std::process::id(), Release); // pairs with the acquire in `read`
        token
    }

    #[inline]
    pub(crate) fn read(&self) -> SeenIdentity {
        let pid = self.pid.load(Acquire);
        SeenIdentity { pid, token: self.token.load(Relaxed), token_address: self.token_address.load(Relaxed) }
    }
}

//! A process's place in its host's shared memory: where its peers write to it.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, SeqCst};
use std::sync::atomic::{AtomicU32, AtomicU64, fence};

use crate::{CooperativeCopy, Doorbell, Identity, Ring};
use tutti_base::ProcessId;
use tutti_mem::Shareable;
use tutti_sys::Padded;

/// Independent sets of queues, so that threads on different communicators share nothing.
pub const LANES: usize = 8;

/// The first peers to write get a ring each, and need no atomic operation. All later ones share one more, which keeps
/// memory in proportion to the ranks and polling independent of them.
const OWN_RINGS: usize = 7;

#[repr(C)]
pub struct ControlBlock {
    // Writers read this line for every message, and it rarely changes.
    pub bell: Doorbell,
    congested_lanes: AtomicU32,
    open_lanes: AtomicU32,
    withdrawals: AtomicU32,
    pub identity: Identity,
    resting: Padded<AtomicU32>,
    knocks: Padded<AtomicU64>,
    inboxes: [ReceiveQueues; LANES],
}

// SAFETY: all fields, at every depth, are integer atomics or `Bytes`.
unsafe impl Shareable for ControlBlock {}

/// Processes that have left work for another. It may include more, as many share one bit.
#[derive(Clone, Copy)]
pub struct Notifications(u64);

impl Notifications {
    /// The process at the station with this index.
    pub fn of(index: u32) -> Notifications {
        Notifications(1 << (index % u64::BITS))
    }

    pub fn include(self, other: Notifications) -> bool {
        self.0 & other.0 != 0
    }
}

/// One lane's queues.
#[repr(C)]
pub struct ReceiveQueues {
    open_rings: AtomicU32,
    owners: [AtomicU64; OWN_RINGS],
    rings: [Ring; OWN_RINGS + 1],
    /// Large messages that are on their way in.
    pub copies: [Padded<CooperativeCopy>; 64],
}

impl ControlBlock {
    #[inline]
    pub fn inbox(&self, lane: usize) -> &ReceiveQueues {
        &self.inboxes[lane]
    }

    /// The index of the ring that `writer` uses, always the same one. With `own` false it is the shared one.
    pub fn open_ring(&self, lane: usize, writer: ProcessId, own: bool) -> usize {
        let (inbox, writer) = (self.inbox(lane), writer.to_bits());
        let claim =
            |owner: &AtomicU64| owner.compare_exchange(0, writer, AcqRel, Acquire).err().is_none_or(|o| o == writer);
        let ring = own.then(|| inbox.owners.iter().position(claim)).flatten().unwrap_or(ReceiveQueues::SHARED_RING);
        inbox.open_rings.fetch_or(1 << ring, AcqRel);
        self.open_lane(lane);
        ring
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

    /// Runs a call by which the owner gives up its core.
    #[inline]
    pub fn rest(&self, call: impl FnOnce()) {
        self.resting.store(1, Relaxed);
        call();
        self.resting.store(0, Relaxed);
    }

    /// A guess at whether the owner has a core.
    #[inline]
    pub fn is_running(&self) -> bool {
        self.resting.load(Relaxed) == 0
    }

    pub fn knock(&self, who: Notifications) {
        self.knocks.fetch_or(who.0, AcqRel);
        self.bell.ring();
    }

    #[inline(always)]
    pub fn has_knocks(&self) -> bool {
        self.knocks.load(Relaxed) != 0
    }

    pub fn take_knocks(&self) -> Notifications {
        Notifications(self.knocks.swap(0, AcqRel))
    }

    /// Precedes the reuse of memory that a peer has been invited to read, and may still be reading.
    pub fn withdraw_memory(&self) {
        self.withdrawals.fetch_add(1, Relaxed);
        fence(SeqCst);
    }

    /// If this is the same after a copy as when its source was offered, the copy is good.
    #[inline]
    pub fn withdrawals(&self) -> u32 {
        fence(Acquire);
        self.withdrawals.load(Relaxed)
    }

    pub fn set_congested(&self, lane: usize, congested: bool) {
        match congested {
            true => self.congested_lanes.fetch_or(1 << lane, Relaxed),
            false => self.congested_lanes.fetch_and(!(1 << lane), Relaxed),
        };
    }
}

impl ReceiveQueues {
    pub const RINGS: usize = OWN_RINGS + 1;
    /// Its writers must use [`Ring::take_turn`].
    pub const SHARED_RING: usize = OWN_RINGS;

    /// A bit for each ring that has a writer.
    #[inline]
    pub fn open_rings(&self) -> u32 {
        self.open_rings.load(Acquire)
    }

    #[inline]
    pub fn ring(&self, index: usize) -> &Ring {
        &self.rings[index]
    }
}

//! Where every rank's memory is.

use std::sync::Arc;

use tutti_base::{Result, ensure};
use tutti_core::CollectiveGroup;
use tutti_mem::Region;
use tutti_shm::{Notification, PeerHeap, PeerMemory};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::control::Control;
use super::exposed::Exposed;
use crate::op::Target;

/// One rank's share of a window. The ranks exchange these when they make it.
#[derive(Clone, Copy, Default, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Part {
    pub len: usize,
    pub unit: usize,
    /// In its owner's address space, or within the block of a shared window.
    pub(crate) address: u64,
    /// The same for its [`Control`].
    pub(super) control_address: u64,
    /// Zero if no other process can map that.
    pub(super) control_len: u16,
    /// What tells the rank of a batch in its mailboxes.
    pub(crate) notification: u16,
    /// Not zero if the rank could not get its memory.
    pub(super) has_failed: u16,
    /// Not zero if only the rank itself can reach its memory, through a device.
    pub(super) on_device: u16,
}

pub(crate) struct Directory {
    pub group: Arc<CollectiveGroup>,
    pub parts: Vec<Part>,
    pub exposed: Exposed,
    pub control: Control,
    pub(super) notification: Notification,
    /// All parts of a shared window.
    pub(super) shared_block: Option<Region>,
}

impl Part {
    pub(crate) fn is_on_device(&self) -> bool {
        self.on_device != 0
    }

    /// The offset in bytes of an access, which must lie inside.
    #[inline(always)]
    pub(crate) fn locate(&self, target: Target) -> Result<isize> {
        let displacement = target.displacement;
        ensure!(displacement >= 0, Disp, "target_disp is {displacement}, but cannot be negative");
        let offset = displacement.saturating_mul(self.unit as isize);
        let footprint = target.datatype.footprint(target.count)?;
        let low = offset.saturating_add(footprint.start);
        let high = offset.saturating_add(footprint.end);
        let len = self.len;
        let is_inside = footprint.is_empty() || low >= 0 && high as usize <= len;
        ensure!(is_inside, RmaRange, "the access takes bytes {low} to {high}, but the target has {len}");
        Ok(offset)
    }
}

impl Directory {
    #[inline]
    pub fn is_dynamic(&self) -> bool {
        matches!(self.exposed, Exposed::Dynamic(_))
    }

    pub fn is_shared(&self) -> bool {
        self.shared_block.is_some()
    }

    /// Has the window's hook run in this process.
    #[inline]
    pub fn wake_hook(&self) {
        self.group.process().engine.config().control.notify(self.notification);
    }

    /// Whether some origin can reach this rank's memory only by messages, as far as this rank can tell.
    pub fn expects_messages(&self) -> bool {
        let rank = self.group.rank();
        let part = &self.parts[rank as usize];
        if part.len == 0 && !self.is_dynamic() {
            return false;
        }
        if part.is_on_device() {
            return true;
        }
        let is_mapped = usize::from(part.control_len) == Control::BYTES;
        let allows_copies = || self.peer_memory((rank + 1) % self.group.size()).is_some();
        !self.group.shares_memory() || part.control_len == 0 || !is_mapped && !allows_copies()
    }

    /// Another rank's address space, if this process may copy to and from it.
    pub fn peer_memory(&self, rank: u32) -> Option<PeerMemory> {
        PeerMemory::open(self.heap_of(rank).filter(|_| self.group.process().settings().btl_sm_single_copy)?)
    }

    /// The heap of another rank, if this process shares memory with it.
    pub fn heap_of(&self, rank: u32) -> Option<Arc<PeerHeap>> {
        Some(self.group.process().engine.config().heap.peer(self.local_index(rank)?))
    }

    /// A rank's index on this host, if this process shares memory with it.
    pub fn local_index(&self, rank: u32) -> Option<u32> {
        let process = self.group.process();
        process.local_index(self.group.group().process(rank)).filter(|_| process.settings().btl.allows("sm"))
    }

    /// A rank's locks and mailboxes, if this process can map them.
    pub fn map_control(&self, rank: u32) -> Option<Control> {
        let part = &self.parts[rank as usize];
        if rank == self.group.rank() {
            return Some(Control::new(self.control.memory().clone()));
        }
        if part.control_len == 0 {
            return None;
        }
        self.map(rank, part.control_address, part.control_len.into()).map(Control::new)
    }

    /// A rank's memory, if this process can map it.
    pub fn map_memory(&self, rank: u32) -> Option<Region> {
        let part = &self.parts[rank as usize];
        if self.is_dynamic() || part.is_on_device() {
            return None;
        }
        if rank == self.group.rank() { self.exposed.fixed().cloned() } else { self.map(rank, part.address, part.len) }
    }

    /// For a window that ends without the other ranks' consent: keeps what they can map from being used again.
    pub fn retire(&self) {
        if self.is_shared() || self.parts[self.group.rank() as usize].control_len == 0 {
            return;
        }
        self.control.abandon();
        let heap = &self.group.process().engine.config().heap;
        if let Some(memory) = self.exposed.fixed() {
            let mut controls = Vec::new();
            for rank in (0..self.group.size()).filter(|rank| self.local_index(*rank).is_some()) {
                controls.push(self.map_control(rank));
            }
            let is_gone = |control: &Option<Control>| control.as_ref().is_some_and(Control::is_abandoned);
            heap.retire(memory.clone(), move || !controls.iter().all(is_gone));
        }
        // The others may read the mark that `abandon` has left at any time.
        heap.retire(self.control.memory().clone(), || true);
    }

    fn map(&self, rank: u32, address: u64, len: usize) -> Option<Region> {
        match &self.shared_block {
            Some(block) => Some(block.slice(address as usize, len)),
            None => self.heap_of(rank)?.attach(address, len),
        }
    }
}

//! One member's view of an area.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use tutti_base::Result;
use tutti_engine::Membership;
use tutti_mem::{CopyStrategy, Region, Shared};
use tutti_shm::{CollectiveArea, ControlBlock};

use crate::args::Form;
use crate::chunking::{LEAD, LONGEST_CHUNK};
use crate::process::ProcessContext;
use crate::signature::Signature;
use crate::tree::ReductionTree;

/// Calls use it one after another.
pub(crate) struct Area {
    pub(crate) cells: CollectiveArea,
    pub(crate) members: Vec<Shared<ControlBlock>>,
    /// Results that this member has yet to publish.
    pub(super) results: Region,
    pub(super) partials: Region,
    pub(super) copy_strategy: CopyStrategy,
    /// Some member shares its cores, so each step of a call costs a time slice.
    pub(crate) is_oversubscribed: bool,
    /// The first step of the next call.
    pub(crate) next_step: AtomicU64,
    /// The signature of the last call. A root reads nothing, so its mistake shows only in the next one.
    previous: AtomicU32,
    /// Of the calls that use it.
    pub(crate) form: Form,
    pub(super) process: Arc<ProcessContext>,
}

/// The signatures of a call and of the one before, which are the same for all members.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Immediate(pub(crate) u64);

impl Area {
    pub(crate) fn new(
        process: Arc<ProcessContext>,
        group: &Membership,
        block: Region,
        is_oversubscribed: bool,
    ) -> Area {
        let segment = &process.engine.config().segment;
        let indices = group.group.processes().map(|member| process.map.local_index(member.rank()));
        process.areas.fetch_add(1, Relaxed);
        Area {
            cells: CollectiveArea::new(block, group.size(), group.rank),
            members: indices.map(|index| segment.control_block(index)).collect(),
            results: Region::scratch(if group.size() > 2 { LEAD * LONGEST_CHUNK } else { 0 }),
            partials: Region::scratch(ReductionTree::partials(group.size()) * LONGEST_CHUNK),
            copy_strategy: CopyStrategy::default(),
            is_oversubscribed,
            next_step: 0.into(),
            previous: 0.into(),
            form: Form::Blocking,
            process,
        }
    }

    /// Gives the call with this signature all steps before `end`.
    #[inline(always)]
    pub(crate) fn begin_call(&self, signature: Signature, end: u64) -> Immediate {
        let previous = self.previous.load(Relaxed);
        self.previous.store(signature.0, Relaxed);
        self.next_step.store(end, Relaxed);
        Immediate(u64::from(previous) << 32 | u64::from(signature.0))
    }

    /// Precedes copies of `len` bytes into its cells.
    #[inline(always)]
    pub(super) fn watch_distance(&self, len: usize) {
        // Where ranks share cores, many readers have the writer's own cache.
        if !self.is_oversubscribed {
            self.copy_strategy.watch(len, || self.cells.has_neighbor_moved());
        }
    }

    #[inline(always)]
    pub(crate) fn wake_all(&self) {
        for member in &self.members {
            member.doorbell.ring();
        }
    }

    /// Explains how a peer's calls differ from this member's, if they do.
    #[cold]
    pub(crate) fn compare(&self, group: &Membership, ours: Immediate, theirs: Immediate, peer: u32) -> Result {
        for shift in [32, 0] {
            let [ours, theirs] = [ours, theirs].map(|immediate| Signature((immediate.0 >> shift) as u32));
            if ours != theirs {
                self.process.mismatch(group, self.form, Ok(ours), theirs, peer)?;
            }
        }
        Ok(())
    }
}

impl Drop for Area {
    fn drop(&mut self) {
        self.process.areas.fetch_sub(1, Relaxed);
    }
}

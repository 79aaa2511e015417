//! One member's way through the steps of a call.
//!
//! A member whose data is in its heap exports it: it publishes only the address, and stays until all have read there.

use std::num::NonZeroU64;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Poll, ready};

use tutti_base::{Result, error};
use tutti_engine::Membership;
use tutti_mem::Region;
use tutti_shm::CollectiveArea;

use super::patterns::{Pattern, PeerData, Sliced, Whole};
use super::state::Immediate;
use crate::chunking::{Chunking, LEAD, SHORTEST_CHUNK, WORTH_A_TIME_SLICE};
use crate::signature::Signature;

pub(crate) struct AreaCall<'a> {
    whole: Whole<'a>,
    group: &'a Membership,
    immediate: Immediate,
    /// The area's number for the first step.
    first: u64,
    /// How many steps it has published and read.
    published: usize,
    taken: usize,
    /// The sources that it has not yet seen in this step.
    awaited: Range<u32>,
    lead: usize,
    exported: Option<NonZeroU64>,
    /// The send buffers that others have exported, by member. It is empty if none has.
    attached: Vec<Option<Region>>,
}

impl<'a> AreaCall<'a> {
    #[inline]
    pub(crate) fn new(whole: Whole<'a>, group: &'a Membership, signature: Signature) -> AreaCall<'a> {
        let Whole { area, chunking, operands, .. } = whole;
        let first = area.next_step.load(Relaxed);
        // An exporter waits for its readers, which takes long where they need its core.
        let is_worth_waiting = !area.is_oversubscribed || chunking.steps * chunking.step_len >= WORTH_A_TIME_SLICE;
        let exports = whole.publishes() && is_worth_waiting && whole.may_export();
        AreaCall {
            whole,
            group,
            immediate: area.begin_call(signature, first + chunking.area_steps(chunking.steps)),
            first,
            published: if whole.publishes() { 0 } else { chunking.steps },
            taken: if whole.sources().is_empty() { chunking.steps } else { 0 },
            awaited: whole.sources(),
            // Where ranks share cores, each does all that it can before it gives up its own.
            lead: if area.is_oversubscribed && !chunking.is_sliced { CollectiveArea::DEPTH } else { LEAD },
            exported: if exports { area.process.engine.config().heap.export(operands.send.view()) } else { None },
            attached: Vec::new(),
        }
    }

    #[inline(never)]
    pub(crate) fn poll(&mut self) -> Poll<Result> {
        let whole = self.whole;
        ready!(if whole.chunking.is_sliced { self.advance(&Sliced(whole)) } else { self.advance(&whole) })?;
        if self.exported.is_some() && !whole.area.cells.all_finished_before(self.step(whole.chunking.steps)) {
            return Poll::Pending;
        }
        self.exported = None;
        Poll::Ready(Ok(()))
    }

    fn advance(&mut self, pattern: &impl Pattern) -> Poll<Result> {
        let steps = self.whole.chunking.steps;
        loop {
            self.publish_ahead(pattern);
            if self.taken == steps && self.published == steps {
                return Poll::Ready(Ok(()));
            }
            if self.taken >= self.published {
                return Poll::Pending;
            }
            ready!(self.await_sources())?;
            ready!(self.take(pattern));
        }
    }

    fn publish_ahead(&mut self, pattern: &impl Pattern) {
        let area = self.whole.area;
        let Chunking { steps, step_len, .. } = self.whole.chunking;
        while self.published < steps.min(self.taken + self.lead)
            && let Some(cell) = area.cells.reserve(self.step(self.published), step_len)
        {
            if self.exported.is_none() {
                pattern.fill(self.published, cell);
            }
            area.cells.publish(self.step(self.published), step_len, self.immediate.0, self.exported);
            self.published += 1;
            if self.taken == steps {
                area.cells.finish_before(self.step(self.published));
                self.note_progress();
            }
            area.wake_all();
        }
    }

    fn await_sources(&mut self) -> Poll<Result> {
        let area = self.whole.area;
        let step = self.step(self.taken);
        let step_len = self.whole.chunking.step_len;
        for source in self.awaited.clone().filter(|source| *source != self.group.rank) {
            self.awaited.start = source;
            let Some(theirs) = area.cells.poll(source, step, step_len).map(Immediate) else { return Poll::Pending };
            if theirs != self.immediate {
                area.compare(self.group, self.immediate, theirs, source)?;
            }
            if self.taken == 0
                && let Some(address) = area.cells.address(source, step, step_len)
            {
                self.attach(source, address)?;
            }
        }
        self.awaited = self.whole.sources();
        Poll::Ready(Ok(()))
    }

    fn take(&mut self, pattern: &impl Pattern) -> Poll<()> {
        let area = self.whole.area;
        let step = self.step(self.taken);
        let step_len = self.whole.chunking.step_len;
        pattern.take(self.taken, |member| match self.attached.get(member as usize) {
            Some(Some(buffer)) => PeerData::Buffer(buffer.view()),
            _ => PeerData::Cell(area.cells.data(member, step, step_len)),
        });
        // An exporter retracts only for a fault, which ends this call too once it is known here.
        for (member, buffer) in (0..).zip(&self.attached) {
            if buffer.is_some() && !area.cells.still_stands(member, step) {
                return Poll::Pending;
            }
        }
        self.taken += 1;
        area.cells.finish_before(self.step(self.taken));
        if step_len >= SHORTEST_CHUNK || !self.whole.publishes() {
            area.wake_all();
        }
        self.note_progress();
        Poll::Ready(())
    }

    #[inline(never)]
    fn attach(&mut self, member: u32, address: NonZeroU64) -> Result {
        let process = &self.whole.area.process;
        let heap = process.engine.config().heap.peer(process.map.local_index(self.group.group.process(member).rank()));
        let buffer = heap.attach(address.get(), self.whole.send_len(member));
        let buffer =
            buffer.ok_or_else(|| error!(NoMem, "cannot map the buffer of rank {member}; try --mca mpool ^shared"))?;
        self.attached.resize(self.whole.size as usize, None);
        self.attached[member as usize] = Some(buffer);
        Ok(())
    }

    /// The area's number for a step of this call.
    fn step(&self, index: usize) -> u64 {
        self.first + self.whole.chunking.area_steps(index)
    }

    fn note_progress(&self) {
        self.whole.area.process.engine.note_progress(self.group.context.lane());
    }
}

impl Drop for AreaCall<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.exported.is_some() && self.published > 0 {
            self.whole.area.cells.retract();
        }
    }
}

//! The fast path: a blocking call that takes one step in an area, with no staging, selection or future.
//!
//! It halves the time of a short call. Other members may meet it with the general path of the same call.

use std::sync::atomic::Ordering::Relaxed;

use tutti_base::{Instrument, Result};
use tutti_engine::pause_between_polls;
use tutti_mem::Region;

use crate::area::{Area, Immediate, Pattern, PeerData, Whole};
use crate::args::{Blocks, Collective, Form, Kind, Reduction};
use crate::chunking::Chunking;
use crate::group::CollectiveGroup;
use crate::operands::{Operands, Parts};
use crate::signature::Signature;

/// Polls until there is a result, or gives up.
pub(crate) type Wait<'a> = &'a dyn Fn(&mut dyn FnMut() -> Option<Result>) -> Result;

impl CollectiveGroup {
    /// Gives `None`, having done nothing, if the call needs the general path.
    ///
    /// Inlined right after `collective` is made, this boils down to the code for its one kind of call.
    #[inline(always)]
    pub fn run_single_step(&self, collective: &Collective, wait: Wait) -> Option<Result> {
        let mut own_block = Region::EMPTY;
        let me = self.rank();
        let size = self.size();
        let operands = unstaged(collective, me, size, &mut own_block)?;
        let signature = Signature::of(collective, self.membership());
        let chunking = Chunking::single_step(&operands, size)?;
        let Some(area) = self.preferred_area() else { return self.run_alone(operands) };
        let whole = Whole { area, operands, chunking, me, size };
        let step = area.next_step.load(Relaxed);
        let len = chunking.step_len;
        let cell = if whole.publishes() { Some(area.cells.reserve(step, len)?) } else { None };
        let immediate = area.begin_call(signature, step + 1);
        if let Some(cell) = cell {
            whole.fill(0, cell);
            area.cells.publish(step, len, immediate.0, None);
            area.wake_all();
        }
        self.count_call(Form::Blocking);
        let engine = &self.process().engine;
        for source in whole.sources().filter(|source| *source != me) {
            let polls = engine.eager_polls(|| area.members[source as usize].is_running());
            let mut theirs = area.cells.poll(source, step, len);
            for _ in 1..polls {
                if theirs.is_some() {
                    break;
                }
                pause_between_polls();
                theirs = area.cells.poll(source, step, len);
            }
            if theirs != Some(immediate.0)
                && let Err(error) = self.await_source(area, source, step, immediate, wait)
            {
                return Some(Err(error));
            }
        }
        if !whole.sources().is_empty() {
            whole.take(
                0,
                #[inline(always)]
                |source| PeerData::Cell(area.cells.data(source, step, len)),
            );
        }
        area.cells.finish_before(step + 1);
        if !whole.publishes() {
            area.wake_all();
        }
        engine.note_progress(self.context().lane());
        Some(Ok(()))
    }

    /// A process that is alone gets what it gives.
    #[inline(always)]
    fn run_alone(&self, Operands { kind, send, receive, .. }: Operands) -> Option<Result> {
        if self.size() > 1 || self.is_inter() || Instrument::Check.is_on() {
            return None;
        }
        if kind != Kind::Exscan && send.view().as_ptr() != receive.view().as_ptr() {
            receive.span().copy_from(send.view());
        }
        Some(Ok(()))
    }

    #[inline(never)]
    fn await_source(&self, area: &Area, source: u32, step: u64, ours: Immediate, wait: Wait) -> Result {
        wait(&mut || {
            let theirs = Immediate(area.cells.immediate(source, step)?);
            Some(if theirs == ours { Ok(()) } else { area.compare(self.membership(), ours, theirs, source) })
        })
    }
}

/// The operands of a common call, if staging would leave its buffers as they are.
#[inline(always)]
fn unstaged<'a>(collective: &'a Collective, me: u32, size: u32, own_block: &'a mut Region) -> Option<Operands<'a>> {
    #[inline(always)]
    fn reduction(kind: Kind, call: &Reduction) -> Option<Operands<'_>> {
        Some(Operands::reduction(kind, call.input().contiguous()?, call.receive.contiguous()?, &call.reducer))
    }
    let operands = match collective {
        Collective::Barrier | Collective::Synchronize(_) => Operands::barrier(),
        Collective::Bcast { data, .. } => Operands::bcast(data.contiguous()?),
        Collective::Gather { mine: Some(mine), all: Blocks::Even(all), .. } => {
            Operands::new(Kind::Gather, mine.contiguous()?, all.contiguous()?, Parts::Even(mine.len()))
        }
        Collective::Scatter { all: Blocks::Even(all), mine: Some(mine), .. } => {
            Operands::new(Kind::Scatter, all.contiguous()?, mine.contiguous()?, Parts::Even(mine.len()))
        }
        Collective::Allgather { mine: Some(mine), all: Blocks::Even(all) } => {
            Operands::new(Kind::Allgather, mine.contiguous()?, all.contiguous()?, Parts::Even(mine.len()))
        }
        Collective::Allgather { mine: None, all: Blocks::Even(all) } => {
            let parts = Parts::Even(all.len() / size as usize);
            *own_block = parts.part(all.contiguous()?, me);
            Operands::new(Kind::Allgather, own_block, all.contiguous()?, parts)
        }
        Collective::Alltoall { send: Some(Blocks::Even(send)), receive: Blocks::Even(receive) } => {
            let parts = Parts::Even(receive.len() / size as usize);
            Operands::new(Kind::Alltoall, send.contiguous()?, receive.contiguous()?, parts)
        }
        Collective::Reduce(call, _) => reduction(Kind::Reduce, call)?,
        Collective::Allreduce(call) => reduction(Kind::Allreduce, call)?,
        Collective::Scan(call) => reduction(Kind::Scan, call)?,
        Collective::Exscan(call) => reduction(Kind::Exscan, call)?,
        _ => return None,
    };
    Some(operands.at_root(collective.root_rank()))
}

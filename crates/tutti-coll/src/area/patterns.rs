//! What the members publish and read in each collective. Long data passes in chunks, one in each step.

use std::ops::Range;

use tutti_datatype::Reducer;
use tutti_mem::{Span, View};

use super::state::Area;
use crate::args::Kind;
use crate::chunking::{Chunking, LEAD, MAX_MEMBERS, SHORTEST_CHUNK, Window};
use crate::operands::Operands;
use crate::tree::ReductionTree;

/// What one member does in each step of a call.
pub(crate) trait Pattern {
    fn fill(&self, step: usize, cell: Span);
    fn take<'a>(&'a self, step: usize, data_of: impl Fn(u32) -> PeerData<'a>);
}

/// Where another member's data is.
pub(crate) enum PeerData<'a> {
    Cell(View<'a>),
    /// All of its send buffer.
    Buffer(View<'a>),
}

/// Publishes a chunk of its data, or of its block for each member, and takes the whole of what it needs.
#[derive(Clone, Copy)]
pub(crate) struct Whole<'a> {
    pub(crate) area: &'a Area,
    pub(crate) operands: Operands<'a>,
    pub(crate) chunking: Chunking,
    pub(crate) me: u32,
    pub(crate) size: u32,
}

impl Whole<'_> {
    #[inline(always)]
    pub(crate) fn publishes(&self) -> bool {
        match self.operands.kind {
            Kind::Bcast | Kind::Scatter => self.me == self.operands.root,
            Kind::Gather | Kind::Reduce => self.me != self.operands.root || self.chunking.is_sliced,
            Kind::Scan | Kind::Exscan => self.me + 1 < self.size,
            _ => true,
        }
    }

    /// The members whose data it needs, which may include itself.
    #[inline(always)]
    pub(crate) fn sources(&self) -> Range<u32> {
        let root = self.operands.root;
        match self.operands.kind {
            Kind::Bcast | Kind::Gather | Kind::Reduce if self.publishes() && !self.chunking.is_sliced => 0..0,
            Kind::Bcast | Kind::Scatter => root..root + 1,
            Kind::Scan => 0..self.me + 1,
            Kind::Exscan => 0..self.me,
            _ => 0..self.size,
        }
    }

    /// Whether the others could read its send buffer in the place of its cells.
    pub(super) fn may_export(&self) -> bool {
        let Operands { send, receive, reducer, .. } = self.operands;
        let is_overwritten = reducer.is_some() && send.view().overlaps(receive.view());
        self.chunking.step_len >= SHORTEST_CHUNK && !self.chunking.is_sliced && !is_overwritten
    }

    /// The length of a member's send buffer.
    pub(super) fn send_len(&self, member: u32) -> usize {
        let parts = self.operands.parts;
        if self.operands.kind.scatters() { parts.start(self.size) } else { parts.len(member) }
    }

    /// A window on what a member has for this one.
    #[inline(always)]
    fn operand<'a>(&'a self, member: u32, window: Window, data_of: &impl Fn(u32) -> PeerData<'a>) -> View<'a> {
        let block = if self.operands.kind.scatters() { self.me } else { 0 };
        let data = if member == self.me { PeerData::Buffer(self.operands.send.view()) } else { data_of(member) };
        match data {
            PeerData::Cell(cell) => cell.slice(block as usize * self.chunking.chunk, window.len),
            PeerData::Buffer(buffer) => buffer.slice(self.operands.parts.start(block) + window.start, window.len),
        }
    }

    /// Reduces the operands of the first `count` members, in rank order. `out` may be one of them.
    #[inline(always)]
    fn fold<'a>(&'a self, count: u32, operand: impl Fn(u32) -> View<'a>, out: Span<'a>) {
        match count {
            1 => out.copy_from(operand(0)),
            2 => self.operands.reducer().apply(operand(0), operand(1), out),
            _ => fold_along_tree(self.area, self.operands.kind, self.operands.reducer().clone(), count, operand, out),
        }
    }
}

/// It takes values, so that its caller can keep the operands in registers.
#[inline(always)]
fn fold_along_tree<'a>(
    area: &'a Area,
    kind: Kind,
    reducer: Reducer,
    count: u32,
    operand: impl Fn(u32) -> View<'a>,
    out: Span<'a>,
) {
    let mut views = [out.view(); MAX_MEMBERS as usize];
    for (member, view) in (0..count).zip(&mut views) {
        *view = operand(member);
    }
    let tree = match kind {
        Kind::Scan => ReductionTree::Scan,
        Kind::Exscan => ReductionTree::Exscan { end: count },
        _ => ReductionTree::total(count),
    };
    tree.fold(count, &|member| views[member as usize], &move |left, right, slot| {
        let result = slot.map_or(out, |slot| area.partials.span().slice(slot * out.len(), out.len()));
        reducer.apply(left, right, result);
        result.view()
    });
}

impl Pattern for Whole<'_> {
    #[inline(always)]
    fn fill(&self, step: usize, cell: Span) {
        let Operands { kind, send, parts, .. } = self.operands;
        self.area.watch_distance(self.chunking.chunk);
        if !kind.scatters() {
            let Window { start, len } = self.chunking.window(step, parts.len(self.me));
            return self.area.copy_strategy.copy(send.view().slice(start, len), cell);
        }
        for member in (0..self.size).filter(|member| *member != self.me) {
            let Window { start, len } = self.chunking.window(step, parts.len(member));
            let slot = cell.slice(member as usize * self.chunking.chunk, len);
            self.area.copy_strategy.copy(send.view().slice(parts.start(member) + start, len), slot);
        }
    }

    #[inline(always)]
    fn take<'a>(&'a self, step: usize, data_of: impl Fn(u32) -> PeerData<'a>) {
        let Operands { kind, receive, reducer, parts, .. } = self.operands;
        if reducer.is_some() {
            let window = self.chunking.window(step, parts.len(self.me));
            return self.fold(
                self.sources().end,
                #[inline(always)]
                |member| self.operand(member, window, &data_of),
                receive.span().slice(window.start, window.len),
            );
        }
        if self.chunking.chunk == 0 {
            return;
        }
        for member in self.sources() {
            let window = self.chunking.window(step, parts.len(if kind.gathers() { member } else { self.me }));
            let block_start = if kind.gathers() { parts.start(member) } else { 0 };
            let from = self.operand(member, window, &data_of);
            let to = receive.span().slice(block_start + window.start, window.len);
            if from.as_ptr() != to.view().as_ptr() {
                to.copy_from(from);
            }
        }
    }
}

/// Reduces one chunk in each step. Its cell has a chunk for each other member to reduce, and in its own place its
/// result of [`LEAD`] steps before.
pub(super) struct Sliced<'a>(pub(super) Whole<'a>);

impl Sliced<'_> {
    fn window(&self, step: usize, member: u32) -> Window {
        self.0.chunking.window(step * self.0.size as usize + member as usize, self.0.operands.send.len())
    }

    fn wants_result(&self) -> bool {
        self.0.operands.kind == Kind::Allreduce || self.0.me == self.0.operands.root
    }

    /// Where this member's result of a step is kept.
    fn result(&self, step: usize) -> Span<'_> {
        let Window { start, len } = self.window(step, self.0.me);
        if self.wants_result() {
            self.0.operands.receive.span().slice(start, len)
        } else {
            self.0.area.results.span().slice(step % LEAD * self.0.chunking.chunk, len)
        }
    }
}

impl Pattern for Sliced<'_> {
    fn fill(&self, step: usize, cell: Span) {
        let Whole { area, operands, chunking, me, size } = self.0;
        area.watch_distance(chunking.chunk);
        for member in 0..size {
            let slot = cell.slice(member as usize * chunking.chunk, chunking.chunk);
            if member != me {
                let Window { start, len } = self.window(step, member);
                area.copy_strategy.copy(operands.send.view().slice(start, len), slot);
            } else if let Some(earlier) = step.checked_sub(LEAD) {
                area.copy_strategy.copy(self.result(earlier).view(), slot);
            }
        }
    }

    fn take<'a>(&'a self, step: usize, data_of: impl Fn(u32) -> PeerData<'a>) {
        let Whole { operands, chunking, me, size, .. } = self.0;
        let slot = |member: u32, owner: u32, len: usize| match data_of(member) {
            PeerData::Cell(cell) | PeerData::Buffer(cell) => cell.slice(owner as usize * chunking.chunk, len),
        };
        let Window { start, len } = self.window(step, me);
        let operand =
            |member| if member == me { operands.send.view().slice(start, len) } else { slot(member, me, len) };
        self.0.fold(size, operand, self.result(step));
        if step < LEAD || !self.wants_result() {
            return;
        }
        for member in (0..size).filter(|member| *member != me) {
            let Window { start, len } = self.window(step - LEAD, member);
            operands.receive.span().slice(start, len).copy_from(slot(member, member, len));
        }
    }
}

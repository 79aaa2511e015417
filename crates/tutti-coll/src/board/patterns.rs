//! What the members post and read in each collective. Long data passes in chunks, one in each step.

use std::ops::Range;

use tutti_error::Result;
use tutti_os::{Board, Region, Span, View};

use super::{LEAD, Role, Turn, play};
use crate::call::{Operands, Parts};
use crate::collective::Kind;
use crate::port::Port;

/// How a call is cut into steps. All members compute the same.
#[derive(Clone, Copy)]
pub(super) struct Scheme {
    pub(super) steps: usize,
    pub(super) post_len: usize,
    /// The bytes that a step moves of one block.
    chunk: usize,
    /// Whether the members share out the work of a reduction.
    sliced: bool,
}

/// From here on, a block moves faster as a message, which is copied only once.
const SINGLE_COPY: usize = 32 << 10;
/// From here on, sharing out a reduction pays for its second round.
const SLICED: usize = 8 << 10;
/// A medium call takes several steps, so that readers start early.
const SHORTEST_CHUNK: usize = 4 << 10;

#[inline(always)]
pub(super) fn scheme(it: &Operands, members: usize) -> Option<Scheme> {
    let Parts::Even(len) = it.parts else { return None };
    let divided = matches!(it.kind, Kind::Scatter | Kind::Scatterv | Kind::Alltoall | Kind::ReduceScatter);
    let blocks = if divided { members } else { 1 };
    if len * blocks <= SHORTEST_CHUNK {
        return Some(Scheme { steps: 1, post_len: len * blocks, chunk: len, sliced: false });
    }
    let read_by_many = matches!(it.kind, Kind::Bcast | Kind::Allgather) && members > 2;
    if it.reducer.is_none() && !read_by_many && len >= SINGLE_COPY {
        return None;
    }
    let sliced = matches!(it.kind, Kind::Reduce | Kind::Allreduce) && members > 2 && len >= SLICED;
    let (unit, shares) = (it.reducer.as_ref().map_or(1, |it| it.unit()), if sliced { members } else { 1 });
    let post_len = (len * blocks / 4).next_power_of_two().clamp(SHORTEST_CHUNK, Board::CELL_BYTES);
    let chunk = Some(post_len / blocks / shares / unit * unit).filter(|chunk| *chunk > 0)?;
    let steps = len.div_ceil(chunk * shares) + if sliced { LEAD } else { 0 };
    Some(Scheme { steps, post_len, chunk, sliced })
}

#[inline(always)]
pub(crate) async fn run(port: Port<'_>, turn: Turn, it: &Operands) -> Result {
    let shared = &port.team.boards.get().expect("the turn is on one of them")[turn.form as usize];
    let (me, size) = port.place();
    let member = Member { it, me, size, len: it.parts.start(1), chunk: turn.scheme.chunk, scratch: &shared.scratch };
    if turn.scheme.sliced {
        Box::pin(play(port, shared, turn, Sliced(member))).await
    } else {
        play(port, shared, turn, member).await
    }
}

/// Posts a chunk of its data, or of its block for each member, and takes all of what it needs.
struct Member<'a> {
    it: &'a Operands,
    me: u32,
    size: u32,
    /// The length of one block.
    len: usize,
    chunk: usize,
    scratch: &'a Region,
}

impl Member<'_> {
    /// The offset and length of a chunk within a block. Past the end, it is empty.
    #[inline(always)]
    fn window(&self, index: usize) -> (usize, usize) {
        let start = self.len.min(index * self.chunk);
        (start, self.chunk.min(self.len - start))
    }

    #[inline(always)]
    fn is_divided(&self) -> bool {
        matches!(self.it.kind, Kind::Scatter | Kind::Scatterv | Kind::Alltoall | Kind::ReduceScatter)
    }

    /// Reduces the operands of the first `count` members, in rank order. `out` may be one of them.
    #[inline(always)]
    fn fold<'a>(&self, count: u32, operand: impl Fn(u32) -> View<'a>, out: Span) {
        let (mut sum, partial) = (operand(0), self.scratch.span().slice(0, out.len()));
        for member in 1..count {
            let into = if member + 1 == count { out } else { partial };
            self.it.reducer().apply(sum, operand(member), into);
            sum = partial.view();
        }
        if count == 1 {
            out.copy_from(sum);
        }
    }
}

impl Role for Member<'_> {
    #[inline(always)]
    fn posts(&self) -> bool {
        match self.it.kind {
            Kind::Bcast | Kind::Scatter | Kind::Scatterv => self.me == self.it.root,
            Kind::Gather | Kind::Reduce => self.me != self.it.root,
            _ => true,
        }
    }

    #[inline(always)]
    fn sources(&self) -> Range<u32> {
        let root = self.it.root;
        match self.it.kind {
            Kind::Bcast | Kind::Gather | Kind::Reduce if self.posts() => 0..0,
            Kind::Bcast | Kind::Scatter | Kind::Scatterv => root..root + 1,
            Kind::Scan => 0..self.me + 1,
            Kind::Exscan => 0..self.me,
            _ => 0..self.size,
        }
    }

    #[inline(always)]
    fn fill(&self, step: usize, post: Span) {
        let ((start, len), send) = (self.window(step), self.it.send.view());
        if !self.is_divided() {
            return post.copy_from(send.slice(start, len));
        }
        for member in (0..self.size as usize).filter(|member| *member != self.me as usize) {
            post.slice(member * self.chunk, len).copy_from(send.slice(member * self.len + start, len));
        }
    }

    #[inline(always)]
    fn take<'a>(&self, step: usize, post_of: impl Fn(u32) -> View<'a>) {
        let ((start, len), Operands { kind, send, receive, .. }) = (self.window(step), self.it);
        let block = if self.is_divided() { self.me as usize } else { 0 };
        let operand = |member| match member == self.me {
            true => send.view().slice(block * self.len + start, len),
            false => post_of(member).slice(block * self.chunk, len),
        };
        if self.it.reducer.is_some() {
            return self.fold(self.sources().end, operand, receive.span().slice(start, len));
        }
        let gathers = matches!(kind, Kind::Gather | Kind::Allgather | Kind::Allgatherv | Kind::Alltoall);
        for member in self.sources() {
            let (from, to) =
                (operand(member), receive.span().slice(member as usize * usize::from(gathers) * self.len + start, len));
            if from.as_ptr() != to.view().as_ptr() {
                to.copy_from(from);
            }
        }
    }
}

/// Reduces one chunk in each step. Its post has a chunk for each other member to reduce, and in its own place its
/// result of [`LEAD`] steps before.
struct Sliced<'a>(Member<'a>);

impl Sliced<'_> {
    fn window(&self, step: usize, member: u32) -> (usize, usize) {
        self.0.window(step * self.0.size as usize + member as usize)
    }

    fn wants_result(&self) -> bool {
        self.0.it.kind == Kind::Allreduce || self.0.me == self.0.it.root
    }

    /// Where this member's result of a step is kept.
    fn result(&self, step: usize) -> Span<'_> {
        let (Member { it, me, chunk, scratch, .. }, (start, len)) = (&self.0, self.window(step, self.0.me));
        match it.kind == Kind::Allreduce || *me == it.root {
            true => it.receive.span().slice(start, len),
            false => scratch.span().slice(Board::CELL_BYTES + step % LEAD * chunk, len),
        }
    }
}

impl Role for Sliced<'_> {
    fn posts(&self) -> bool {
        true
    }

    fn sources(&self) -> Range<u32> {
        0..self.0.size
    }

    fn fill(&self, step: usize, post: Span) {
        let Member { it, me, size, chunk, .. } = self.0;
        for member in 0..size {
            let ((start, len), slot) = (self.window(step, member), post.slice(member as usize * chunk, chunk));
            if member != me {
                slot.copy_from(it.send.view().slice(start, len));
            } else if let Some(earlier) = step.checked_sub(LEAD) {
                slot.copy_from(self.result(earlier).view());
            }
        }
    }

    fn take<'a>(&self, step: usize, post_of: impl Fn(u32) -> View<'a>) {
        let (Member { it, me, size, chunk, .. }, (start, len)) = (&self.0, self.window(step, self.0.me));
        let operand = |member| match member == *me {
            true => it.send.view().slice(start, len),
            false => post_of(member).slice(*me as usize * chunk, len),
        };
        self.0.fold(*size, operand, self.result(step));
        if let Some(earlier) = step.checked_sub(LEAD).filter(|_| self.wants_result()) {
            for member in (0..*size).filter(|member| member != me) {
                let (start, len) = self.window(earlier, member);
                it.receive.span().slice(start, len).copy_from(post_of(member).slice(member as usize * chunk, len));
            }
        }
    }
}

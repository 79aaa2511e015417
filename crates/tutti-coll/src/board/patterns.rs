//! What the members post and read in each collective. Long data passes in chunks, one in each step.

use std::ops::Range;

use tutti_mem::{CopyStrategy, Region, Span, View, copy_lines, copy_shared};
use tutti_shm::CollectiveArea;

use super::sketch::Sketch;
use crate::collective::Kind;
use crate::tree::ReductionTree;

/// How a call is cut into steps. All members compute the same.
#[derive(Clone, Copy)]
pub(super) struct Scheme {
    pub(super) steps: usize,
    pub(super) post_len: usize,
    /// The length of the longest block.
    len: usize,
    /// The bytes that a step moves of one block.
    chunk: usize,
    /// Whether the members share out the work of a reduction.
    pub(super) sliced: bool,
    /// Whether messages would do nearly as well.
    pub(super) is_optional: bool,
}

/// From here on, a block moves faster as a message, which is copied only once.
const SINGLE_COPY: usize = 32 << 10;
/// The same when all members send, so that none has time to help with another's copy.
const SINGLE_COPY_BOTH_WAYS: usize = 1 << 20;
/// From here on, sharing out a reduction pays for its second round.
const SLICED: usize = 8 << 10;
/// Working through so many bytes takes longer than it does for all ranks of a core to have their turn.
pub(super) const WORTH_A_TURN: usize = 256 << 10;
/// A medium call takes several steps, so that readers start early.
pub(super) const SHORTEST_CHUNK: usize = 4 << 10;
pub(super) const LONGEST_CHUNK: usize = CollectiveArea::CELL_BYTES;
const LINE: usize = 64;
/// How many steps a member that both posts and reads may post ahead.
pub(super) const LEAD: usize = 2;
/// The start of the scratch space holds the results that a member has yet to post.
pub(super) const RESULTS_BYTES: usize = LEAD * LONGEST_CHUNK;

impl Scheme {
    /// How many of the board's own steps go by in the first `steps` of the call.
    #[inline(always)]
    pub(super) fn span(&self, steps: usize) -> u64 {
        steps as u64 * CollectiveArea::steps(self.post_len)
    }
}

/// For a call that takes one step, in which nothing is lent.
#[inline(always)]
pub(super) fn brief_scheme(it: Sketch, members: usize) -> Option<Scheme> {
    let post_len = it.len * if is_divided(it.kind) { members } else { 1 };
    (post_len < SHORTEST_CHUNK).then_some(Scheme {
        steps: 1,
        post_len,
        len: it.len,
        chunk: it.len,
        sliced: false,
        is_optional: false,
    })
}

pub(super) fn scheme(it: Sketch, members: usize, is_crowded: bool) -> Option<Scheme> {
    (it.starts.is_none() || it.kind == Kind::Allgatherv).then_some(())?;
    brief_scheme(it, members).or_else(|| long_scheme(it, members, is_crowded))
}

fn long_scheme(it: Sketch, members: usize, is_crowded: bool) -> Option<Scheme> {
    let (len, blocks) = (it.len, if is_divided(it.kind) { members } else { 1 });
    let longest = match it.kind {
        Kind::Bcast | Kind::Allgather | Kind::Allgatherv if members > 2 => usize::MAX,
        Kind::Allgather | Kind::Allgatherv | Kind::Alltoall => SINGLE_COPY_BOTH_WAYS,
        _ if it.reducer.is_some() => usize::MAX,
        _ => SINGLE_COPY,
    };
    (len < longest).then_some(())?;
    let is_long = len >= SLICED && (!is_crowded || len * members >= WORTH_A_TURN);
    let sliced = matches!(it.kind, Kind::Reduce | Kind::Allreduce) && members > 2 && is_long;
    let (unit, shares) = (it.reducer.map_or(1, |it| it.unit()), if sliced { members } else { 1 });
    let longest_post = CollectiveArea::LONGEST_POST.min(LONGEST_CHUNK * blocks * shares);
    let post_len =
        (len * blocks / if is_crowded { 1 } else { 2 }).next_power_of_two().clamp(SHORTEST_CHUNK, longest_post);
    let chunk = Some(post_len / blocks / shares / LINE * LINE / unit * unit).filter(|chunk| *chunk > 0)?;
    let steps = len.div_ceil(chunk * shares) + if sliced { LEAD } else { 0 };
    Some(Scheme { steps, post_len, len, chunk, sliced, is_optional: it.reducer.is_none() && len > SINGLE_COPY })
}

/// Whether a member has a block of its own for each other.
#[inline(always)]
fn is_divided(kind: Kind) -> bool {
    matches!(kind, Kind::Scatter | Kind::Scatterv | Kind::Alltoall | Kind::ReduceScatter)
}

/// What one member does in each step of a call.
pub(super) trait Role {
    fn fill(&self, step: usize, post: Span);
    fn take<'a>(&'a self, step: usize, source: impl Fn(u32) -> Source<'a>);
}

/// Where another member's data is.
pub(super) enum Source<'a> {
    Post(View<'a>),
    /// All of its send buffer.
    Buffer(View<'a>),
}

/// Posts a chunk of its data, or of its block for each member, and takes all of what it needs.
#[derive(Clone, Copy)]
pub(super) struct Member<'a> {
    pub(super) it: Sketch<'a>,
    pub(super) me: u32,
    pub(super) size: u32,
    pub(super) scheme: Scheme,
    pub(super) scratch: &'a Region,
    pub(super) courier: &'a CopyStrategy,
}

impl Member<'_> {
    #[inline(always)]
    pub(super) fn posts(&self) -> bool {
        match self.it.kind {
            Kind::Bcast | Kind::Scatter | Kind::Scatterv => self.me == self.it.root,
            Kind::Gather | Kind::Reduce => self.me != self.it.root || self.scheme.sliced,
            Kind::Scan | Kind::Exscan => self.me + 1 < self.size,
            _ => true,
        }
    }

    /// The members whose posts it needs. Its own is left out.
    #[inline(always)]
    pub(super) fn sources(&self) -> Range<u32> {
        let root = self.it.root;
        match self.it.kind {
            Kind::Bcast | Kind::Gather | Kind::Reduce if self.posts() && !self.scheme.sliced => 0..0,
            Kind::Bcast | Kind::Scatter | Kind::Scatterv => root..root + 1,
            Kind::Scan => 0..self.me + 1,
            Kind::Exscan => 0..self.me,
            _ => 0..self.size,
        }
    }

    /// Whether the others could read its send buffer in the place of its posts.
    #[inline(always)]
    pub(super) fn may_lend(&self) -> bool {
        let is_overwritten = || self.it.reducer.is_some() && self.it.send.overlaps(self.it.receive.view());
        self.scheme.post_len >= SHORTEST_CHUNK && !self.scheme.sliced && !is_overwritten()
    }

    /// The length of a member's send buffer.
    #[inline(always)]
    pub(super) fn send_len(&self, member: u32) -> usize {
        self.it.block(member).1 * if is_divided(self.it.kind) { self.size as usize } else { 1 }
    }

    /// The offset and length of a chunk within a block of `len` bytes. Past the end, it is empty.
    #[inline(always)]
    fn window(&self, index: usize, len: usize) -> (usize, usize) {
        let start = len.min(index * self.scheme.chunk);
        (start, self.scheme.chunk.min(len - start))
    }

    /// A window on what a member has for this one.
    #[inline(always)]
    fn operand<'b>(
        &'b self,
        member: u32,
        (start, len): (usize, usize),
        source: &impl Fn(u32) -> Source<'b>,
    ) -> View<'b> {
        let block = if is_divided(self.it.kind) { self.me as usize } else { 0 };
        match if member == self.me { Source::Buffer(self.it.send) } else { source(member) } {
            Source::Post(post) => post.slice(block * self.scheme.chunk, len),
            Source::Buffer(whole) => whole.slice(block * self.scheme.len + start, len),
        }
    }

    /// Reduces the operands of the first `count` members, in rank order. `out` may be one of them.
    #[inline(always)]
    fn fold<'a>(&'a self, count: u32, operand: impl Fn(u32) -> View<'a>, out: Span) {
        let tree = match self.it.kind {
            Kind::Scan => ReductionTree::Scan,
            Kind::Exscan => ReductionTree::Exscan { end: count },
            _ => ReductionTree::total(count),
        };
        let partials = self.scratch.span().slice(RESULTS_BYTES, self.scratch.len() - RESULTS_BYTES);
        tree.fold(count, operand, self.it.reducer.expect("only reductions fold"), out, partials);
    }
}

impl Role for Member<'_> {
    #[inline(always)]
    fn fill(&self, step: usize, post: Span) {
        let ((start, len), send) = (self.window(step, self.it.block(self.me).1), self.it.send);
        if !is_divided(self.it.kind) {
            return self.courier.copy(send.slice(start, len), post);
        }
        for member in (0..self.size as usize).filter(|member| *member != self.me as usize) {
            let place = post.slice(member * self.scheme.chunk, len);
            self.courier.copy(send.slice(member * self.scheme.len + start, len), place);
        }
    }

    #[inline(always)]
    fn take<'a>(&'a self, step: usize, source: impl Fn(u32) -> Source<'a>) {
        let Sketch { kind, receive, reducer, .. } = self.it;
        if reducer.is_some() {
            let window @ (start, len) = self.window(step, self.scheme.len);
            return self.fold(
                self.sources().end,
                #[inline(always)]
                |member| self.operand(member, window, &source),
                receive.slice(start, len),
            );
        }
        let gathers = matches!(kind, Kind::Gather | Kind::Allgather | Kind::Allgatherv | Kind::Alltoall);
        // Where vectors copy best, they take whole chunks in pairs.
        let mut held = None;
        for member in self.sources().filter(|_| self.scheme.len > 0) {
            let window @ (start, len) = self.window(step, self.it.block(member).1);
            let place = if gathers { self.it.block(member).0 } else { 0 };
            let (from, to) = (self.operand(member, window, &source), receive.slice(place + start, len));
            if from.as_ptr() == to.view().as_ptr() {
                continue;
            }
            if self.scheme.post_len < SHORTEST_CHUNK || len != self.scheme.chunk {
                to.copy_from(from);
            } else if self.courier.prefers_long_copies() {
                copy_shared(from, to);
            } else if let Some(first) = held.take() {
                copy_lines([first, (from, to)]);
            } else {
                held = Some((from, to));
            }
        }
        held.inspect(|(from, to)| to.copy_from(*from));
    }
}

/// Reduces one chunk in each step. Its post has a chunk for each other member to reduce, and in its own place its
/// result of [`LEAD`] steps before.
pub(super) struct Sliced<'a>(pub(super) Member<'a>);

impl Sliced<'_> {
    fn window(&self, step: usize, member: u32) -> (usize, usize) {
        self.0.window(step * self.0.size as usize + member as usize, self.0.scheme.len)
    }

    fn wants_result(&self) -> bool {
        self.0.it.kind == Kind::Allreduce || self.0.me == self.0.it.root
    }

    /// Where this member's result of a step is kept.
    fn result(&self, step: usize) -> Span<'_> {
        let (Member { it, me, scheme: Scheme { chunk, .. }, scratch, .. }, (start, len)) =
            (&self.0, self.window(step, self.0.me));
        match it.kind == Kind::Allreduce || *me == it.root {
            true => it.receive.slice(start, len),
            false => scratch.span().slice(step % LEAD * chunk, len),
        }
    }
}

impl Role for Sliced<'_> {
    fn fill(&self, step: usize, post: Span) {
        let Member { it, me, size, scheme: Scheme { chunk, .. }, courier, .. } = self.0;
        for member in 0..size {
            let ((start, len), slot) = (self.window(step, member), post.slice(member as usize * chunk, chunk));
            if member != me {
                courier.copy(it.send.slice(start, len), slot);
            } else if let Some(earlier) = step.checked_sub(LEAD) {
                courier.copy(self.result(earlier).view(), slot);
            }
        }
    }

    fn take<'a>(&'a self, step: usize, source: impl Fn(u32) -> Source<'a>) {
        let (Member { it, me, size, scheme: Scheme { chunk, .. }, .. }, (start, len)) =
            (&self.0, self.window(step, self.0.me));
        let post_of = |member| match source(member) {
            Source::Post(post) | Source::Buffer(post) => post,
        };
        let operand = |member| match member == *me {
            true => it.send.slice(start, len),
            false => post_of(member).slice(*me as usize * chunk, len),
        };
        self.0.fold(*size, operand, self.result(step));
        if let Some(earlier) = step.checked_sub(LEAD).filter(|_| self.wants_result()) {
            for member in (0..*size).filter(|member| member != me) {
                let (start, len) = self.window(earlier, member);
                it.receive.slice(start, len).copy_from(post_of(member).slice(member as usize * chunk, len));
            }
        }
    }
}

//! How a call through a shared area is cut into steps. All members compute the same.

use tutti_shm::CollectiveArea;

use crate::args::Kind;
use crate::operands::Operands;

/// Each member reads every other's cells, so larger groups are divided first.
pub(crate) const MAX_MEMBERS: u32 = 32;
/// A medium call takes several steps, so that readers start early.
pub(crate) const SHORTEST_CHUNK: usize = 4 << 10;
pub(crate) const LONGEST_CHUNK: usize = CollectiveArea::CELL_BYTES;
/// How many steps a member that both publishes and reads may publish ahead.
pub(crate) const LEAD: usize = 2;
/// Working through so many bytes takes longer than it does for all ranks of a core to have their time slice.
pub(crate) const WORTH_A_TIME_SLICE: usize = 256 << 10;

/// From here on, a block moves faster as a message, which is copied only once.
const SINGLE_COPY: usize = 32 << 10;
/// The same when all members send, so that none has time to help with another's copy.
const SINGLE_COPY_BOTH_WAYS: usize = 1 << 20;
/// From here on, sharing out a reduction pays for its second round.
const WORTH_SLICING: usize = 8 << 10;
const CACHE_LINE: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Chunking {
    pub(crate) steps: usize,
    /// The bytes that a member publishes in a step.
    pub(crate) step_len: usize,
    /// The bytes that a step moves of one block.
    pub(crate) chunk: usize,
    /// Whether the members share out the work of a reduction.
    pub(crate) is_sliced: bool,
}

impl Chunking {
    /// `None` if messages serve the call better.
    pub(crate) fn new(operands: &Operands, members: u32, is_oversubscribed: bool) -> Option<Chunking> {
        Chunking::single_step(operands, members).or_else(|| Chunking::long(operands, members, is_oversubscribed))
    }

    #[inline(always)]
    pub(crate) fn single_step(operands: &Operands, members: u32) -> Option<Chunking> {
        let chunk = operands.parts.longest();
        let step_len = if operands.kind.scatters() { chunk * members as usize } else { chunk };
        (step_len < SHORTEST_CHUNK).then_some(Chunking { steps: 1, step_len, chunk, is_sliced: false })
    }

    fn long(operands: &Operands, members: u32, is_oversubscribed: bool) -> Option<Chunking> {
        let members = members as usize;
        let len = operands.parts.longest();
        let limit = match operands.kind {
            _ if operands.reducer.is_some() => usize::MAX,
            Kind::Bcast | Kind::Allgather if members > 2 => usize::MAX,
            Kind::Allgather | Kind::Alltoall => SINGLE_COPY_BOTH_WAYS,
            _ => SINGLE_COPY,
        };
        let is_long = len >= WORTH_SLICING && (!is_oversubscribed || len * members >= WORTH_A_TIME_SLICE);
        let is_sliced = matches!(operands.kind, Kind::Reduce | Kind::Allreduce) && members > 2 && is_long;
        let blocks = if operands.kind.scatters() { members } else { 1 };
        let slices = if is_sliced { members } else { 1 };
        let fewest_steps = if is_oversubscribed { 1 } else { 2 };
        let longest_step = CollectiveArea::LONGEST.min(LONGEST_CHUNK * blocks * slices);
        let step_len = (len * blocks / fewest_steps).next_power_of_two().clamp(SHORTEST_CHUNK, longest_step);
        let chunk = step_len / blocks / slices / CACHE_LINE * CACHE_LINE / operands.unit() * operands.unit();
        if len >= limit || chunk == 0 {
            return None;
        }
        let steps = len.div_ceil(chunk * slices) + if is_sliced { LEAD } else { 0 };
        Some(Chunking { steps, step_len, chunk, is_sliced })
    }

    /// How many of the area's own steps go by in the first `steps` of the call.
    #[inline(always)]
    pub(crate) fn area_steps(&self, steps: usize) -> u64 {
        steps as u64 * CollectiveArea::steps(self.step_len)
    }

    /// The offset and the length of a chunk within a block of `len` bytes. Past the end, it is empty.
    #[inline(always)]
    pub(crate) fn window(&self, index: usize, len: usize) -> Window {
        let start = len.min(index * self.chunk);
        Window { start, len: self.chunk.min(len - start) }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Window {
    pub(crate) start: usize,
    pub(crate) len: usize,
}

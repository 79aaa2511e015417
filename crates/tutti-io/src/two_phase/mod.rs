//! Two-phase collective writes, or collective buffering (del Rosario, Bordawekar and Choudhary, 1993).
//!
//! Ranks whose data is finely interleaved send it to aggregators, which write long runs. That goes in rounds, so that
//! an aggregator holds at most one buffer. A round costs an all-to-all of lengths, one of data, and an allreduce.

mod buffer;
mod message;
mod plan;
#[cfg(test)]
mod tests;

use tutti_base::Result;
use tutti_core::{CollectiveGroup, internal_messages};
use tutti_datatype::Op;
use tutti_mem::{Region, View};

use self::buffer::CollectiveBuffer;
use self::message::MessageBuilder;
use self::plan::{Block, Round};
pub(crate) use self::plan::{Geometry, Layout, Plan};
use crate::hints::Toggle;
use crate::run::{Run, total_len};

/// On a local file system, runs this long are written faster by their own ranks.
const LONG_RUN: u64 = 16 << 10;
/// So many runs stand for all of an access.
const SAMPLED_RUNS: usize = 16;
/// If the data has holes and takes another round, that one is so many times larger, up to the buffer's size.
const SHARE_GROWTH: u64 = 4;
/// The next offset of a rank that has nothing left to write.
const FINISHED: u64 = u64::MAX;

/// The collectives that the algorithm needs. Tests simulate them.
pub(crate) trait Exchange {
    fn rank(&self) -> u32;
    fn size(&self) -> u32;
    async fn minimum<const N: usize>(&self, mine: [u64; N]) -> Result<[u64; N]>;
    async fn alltoall(&self, outgoing: Vec<Region>) -> Result<Vec<Region>>;
}

impl Exchange for CollectiveGroup {
    fn rank(&self) -> u32 {
        CollectiveGroup::rank(self)
    }

    fn size(&self) -> u32 {
        CollectiveGroup::size(self)
    }

    async fn minimum<const N: usize>(&self, mine: [u64; N]) -> Result<[u64; N]> {
        internal_messages::allreduce(self, Op::Min, mine).await
    }

    async fn alltoall(&self, outgoing: Vec<Region>) -> Result<Vec<Region>> {
        internal_messages::alltoall(self, outgoing).await
    }
}

/// Where the data of a collective write lies, as far as it takes to begin.
pub(crate) struct Survey {
    first_offset: u64,
    /// The bytes of the rank that has the most.
    longest: u64,
}

/// Gives `None` on all ranks if each had better write its own data, which has `len` bytes.
pub(crate) async fn survey(
    ranks: &impl Exchange,
    plan: &Plan,
    runs: impl Iterator<Item = Run>,
    len: usize,
) -> Result<Option<Survey>> {
    if plan.toggle == Toggle::Disable {
        return Ok(None);
    }
    let sample: Vec<Run> = runs.take(SAMPLED_RUNS).collect();
    let long_run = LONG_RUN.max(plan.geometry.remote_unit().unwrap_or(0));
    let has_short_runs = sample.len() > 1 && (total_len(&sample) as u64) < sample.len() as u64 * long_run;
    let start = sample.first().map(|run| run.offset);
    // The maximum of numbers is the complement of the minimum of their complements.
    let mine = [start.unwrap_or(FINISHED), !start.unwrap_or(0), !(len as u64), !u64::from(has_short_runs)];
    let [first_offset, complements @ ..] = ranks.minimum(mine).await?;
    let [last_start, longest, any_has_short_runs] = complements.map(|complement| !complement);
    let ranks_share_units = plan.geometry.remote_unit().is_some_and(|unit| {
        longest < unit && last_start.saturating_sub(first_offset) < unit * u64::from(ranks.size() - 1)
    });
    let aggregates = plan.toggle == Toggle::Enable || any_has_short_runs == 1 || ranks_share_units;
    Ok(aggregates.then_some(Survey { first_offset, longest }))
}

/// Writes all ranks' data. An aggregator whose `write` fails goes on with the exchange, and returns the error at the end.
pub(crate) async fn write(
    ranks: &impl Exchange,
    plan: &Plan,
    survey: Survey,
    runs: impl Iterator<Item = Run>,
    data: &Region,
    write: impl Fn(&[Run], View) -> Result,
) -> Result {
    let aggregator = plan.aggregators.iter().position(|rank| *rank == ranks.rank());
    let mut unsent = Unsent::new(runs);
    let mut buffer = CollectiveBuffer::default();
    let mut result = Ok(());
    let mut offset = survey.first_offset;
    let mut share = plan.share_of(survey.longest.saturating_mul(ranks.size().into()));
    while offset != FINISHED {
        let round = plan.round(offset, share);
        let mut outgoing = vec![Region::EMPTY; ranks.size() as usize];
        for (rank, message) in plan.aggregators.iter().zip(unsent.take(round, plan.aggregators.len())) {
            outgoing[*rank as usize] = message.finish(data.view());
        }
        let incoming = ranks.alltoall(outgoing).await?;
        if let Some(aggregator) = aggregator
            && result.is_ok()
        {
            result = buffer.write_round(round, aggregator, &incoming, &write);
        }
        [offset] = ranks.minimum([unsent.next_offset()]).await?;
        share = share.saturating_mul(SHARE_GROWTH);
    }
    result
}

/// The runs that a rank has not yet sent.
struct Unsent<Runs> {
    /// A part of it may have been cut off and sent.
    next: Option<Run>,
    later: Runs,
    sent_bytes: usize,
}

impl<Runs: Iterator<Item = Run>> Unsent<Runs> {
    fn new(mut runs: Runs) -> Self {
        Unsent { next: runs.next(), later: runs, sent_bytes: 0 }
    }

    fn next_offset(&self) -> u64 {
        self.next.map_or(FINISHED, |run| run.offset)
    }

    /// Takes runs until one is outside the round, and gives the message for each aggregator.
    fn take(&mut self, round: Round, aggregators: usize) -> Vec<MessageBuilder> {
        let mut messages: Vec<MessageBuilder> = (0..aggregators).map(|_| MessageBuilder::default()).collect();
        while let Some(block) = self.next.and_then(|run| round.block_at(run.offset)) {
            self.take_block(&block, round.block_size, &mut messages[block.aggregator]);
        }
        messages
    }

    /// The loop runs once for each run, so it works on local variables.
    fn take_block(&mut self, block: &Block, block_size: u64, message: &mut MessageBuilder) {
        let block_end = block.start + block_size;
        let mut next = self.next;
        let mut taken = 0;
        while let Some(run) = next
            && (block.start..block_end).contains(&run.offset)
        {
            let len = run.len.min((block_end - run.offset) as usize);
            message.add_run(block.buffer_offset + (run.offset - block.start) as usize, len);
            taken += len;
            next = if len < run.len { Some(Run { offset: block_end, len: run.len - len }) } else { self.later.next() };
        }
        message.add_data(self.sent_bytes..self.sent_bytes + taken);
        self.sent_bytes += taken;
        self.next = next;
    }
}

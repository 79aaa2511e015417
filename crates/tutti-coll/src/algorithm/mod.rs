//! The algorithms that work by messages. In their costs, there are `p` ranks and `n` bytes in the larger buffer.

mod binomial;
mod bruck;
mod direct;
mod dissemination;
mod doubling;
mod pairwise;
mod pipeline;
mod ring;

pub(crate) use direct::exchange;
use tutti_base::Result;

use crate::board::Turn;
use crate::call::Operands;
use crate::collective::Kind;
use crate::port::{Port, Task};

#[derive(Clone, Copy)]
pub(crate) enum Algorithm {
    Binomial,
    CollectiveArea(Turn),
    Bruck,
    Direct,
    Dissemination,
    /// With the size of a segment.
    Pipeline(usize),
    RecursiveDoubling,
    Ring,
    Ucc,
    /// The planner makes two collectives of this.
    ViaFirstRank,
}

impl Algorithm {
    #[inline(never)]
    pub(crate) fn start<'a>(self, port: Port<'a>, it: &'a Operands) -> Task<'a> {
        Box::pin(self.run(port, it))
    }

    pub(crate) async fn run(self, port: Port<'_>, it: &Operands) -> Result {
        match (self, it.kind) {
            (Algorithm::Binomial, Kind::Bcast) => binomial::bcast(port, it).await,
            (Algorithm::Binomial, Kind::Reduce) => pipeline::reduce(port, it, usize::MAX).await,
            (Algorithm::Binomial, Kind::Gather) => binomial::gather(port, it).await,
            (Algorithm::Binomial, Kind::Scatter) => binomial::scatter(port, it).await,
            (Algorithm::Bruck, Kind::Alltoall) => bruck::alltoall(port, it).await,
            (Algorithm::Bruck, _) => bruck::allgather(port, it).await,
            (Algorithm::Direct, _) => direct::run(port, it).await,
            (Algorithm::Dissemination, _) => dissemination::barrier(port).await,
            (Algorithm::Pipeline(segment), Kind::Bcast) => pipeline::bcast(port, it, segment).await,
            (Algorithm::Pipeline(segment), _) => pipeline::reduce(port, it, segment).await,
            (Algorithm::RecursiveDoubling, Kind::Allreduce) => doubling::allreduce(port, it).await,
            (Algorithm::RecursiveDoubling, _) => doubling::scan(port, it).await,
            (Algorithm::Ring, _) => ring::run(port, it).await,
            (Algorithm::Ucc, _) => crate::offload::run(port, it).await,
            (_, kind) => unreachable!("{} was chosen for {kind:?}", self.name()),
        }
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Algorithm::Binomial => "binomial tree",
            Algorithm::CollectiveArea(_) => "board",
            Algorithm::Bruck => "Bruck",
            Algorithm::Direct => "direct",
            Algorithm::Dissemination => "dissemination",
            Algorithm::Pipeline(_) => "pipelined binary tree",
            Algorithm::RecursiveDoubling => "recursive doubling",
            Algorithm::Ring => "ring",
            Algorithm::Ucc => "offloaded",
            Algorithm::ViaFirstRank => "through rank 0",
        }
    }
}

/// The powers of two below `limit`.
fn doublings(limit: u32) -> impl DoubleEndedIterator<Item = u32> {
    (0..limit.next_power_of_two().ilog2()).map(|exponent| 1 << exponent)
}

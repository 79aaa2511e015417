//! What all ranks must agree on in a collective call, in 32 bits that travel with its data.

use std::fmt;

use tutti_base::{Result, error};
use tutti_datatype::Op;

use crate::collective::{Blocks, Collective, Kind, Reduction, Root};
use crate::team::CollectiveGroup;

/// From the lowest bits up: the call (4), the operation (5), the root (10) and the size (13), the last two in part.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Signature(pub(crate) u32);

const ROOTS: u32 = 1 << 10;
/// Sizes below this are kept exactly, and the others as a hash.
const EXACT_SIZES: usize = 1 << 12;

impl Signature {
    /// A barrier has no operation, so this is no other call's.
    const CONSTRUCTOR: Signature = Signature(Kind::Barrier as u32 | 1 << 4);

    #[inline(always)]
    pub(crate) fn of(collective: &Collective, team: &CollectiveGroup) -> Signature {
        let block = |blocks: &Blocks, mine: &Option<_>, even, listed| match (blocks, mine) {
            (Blocks::Listed(_), _) => (listed, 0),
            (Blocks::Even(all), None) => (even, all.len() / team.size() as usize),
            (Blocks::Even(_), Some(mine)) => (even, tutti_datatype::Buffer::len(mine)),
        };
        let reduction = |kind, it: &Reduction| (kind, it.input().len());
        let (kind, len) = match collective {
            Collective::Barrier => (Kind::Barrier, 0),
            Collective::Synchronize => return Signature::CONSTRUCTOR,
            Collective::Bcast { data, .. } => (Kind::Bcast, data.len()),
            Collective::Gather { mine, all, .. } => block(all, mine, Kind::Gather, Kind::Gatherv),
            Collective::Scatter { mine, all, .. } => block(all, mine, Kind::Scatter, Kind::Scatterv),
            Collective::Allgather { mine, all } => block(all, mine, Kind::Allgather, Kind::Allgatherv),
            Collective::Alltoall { receive, .. } => block(receive, &None, Kind::Alltoall, Kind::Alltoallv),
            Collective::Reduce(it, _) => reduction(Kind::Reduce, it),
            Collective::Allreduce(it) => reduction(Kind::Allreduce, it),
            Collective::Scan(it) => reduction(Kind::Scan, it),
            Collective::Exscan(it) => reduction(Kind::Exscan, it),
            Collective::ReduceScatter(it, _) => reduction(Kind::ReduceScatter, it),
            Collective::Neighbors { .. } => (Kind::Neighbors, 0),
        };
        if team.is_inter() {
            return Signature(kind as u32);
        }
        let root = match collective {
            Collective::Bcast { root: Root::Rank(root), .. }
            | Collective::Gather { root: Root::Rank(root), .. }
            | Collective::Scatter { root: Root::Rank(root), .. }
            | Collective::Reduce(_, Root::Rank(root)) => root % ROOTS,
            _ => 0,
        };
        let op = collective.reducer().and_then(|reducer| reducer.names()).map_or(0, |(op, _)| op as u32 % 32);
        let size = if len < EXACT_SIZES { len } else { EXACT_SIZES + len % 4093 } as u32;
        Signature(kind as u32 | op << 4 | root << 9 | size << 19)
    }

    /// Compares this process's call with that of `peer`.
    #[inline(always)]
    pub(crate) fn check(self, theirs: Signature, peer: u32, team: &CollectiveGroup) -> Result {
        if self == theirs { Ok(()) } else { self.mismatch(Some(theirs), peer, team) }
    }

    /// With no `theirs`, this is the peer's call, and this process has made none like it.
    #[cold]
    pub(crate) fn mismatch(self, theirs: Option<Signature>, peer: u32, team: &CollectiveGroup) -> Result {
        let (me, peer) = (team.group().process(team.rank()).rank(), team.peers().process(peer).rank());
        let text = match theirs {
            Some(theirs) => format!("rank {me} called {self}, but rank {peer} called {theirs}"),
            None => format!("rank {peer} called {self}, but rank {me} made no such call"),
        };
        let text = format!("mismatched collectives: {text}; all ranks must make the same calls in the same order");
        if team.process().settings().mpi_verdicts == "warn" {
            team.process().warn_once(&text);
            return Ok(());
        }
        Err(match theirs {
            Some(theirs) if (self.0 ^ theirs.0).is_multiple_of(1 << 19) => error!(Truncate, "{text}"),
            _ => error!(NotSame, "{text}"),
        })
    }
}

impl Collective {
    #[inline(always)]
    pub(crate) fn reducer(&self) -> Option<&tutti_datatype::Reducer> {
        match self {
            Collective::Reduce(it, _)
            | Collective::Allreduce(it)
            | Collective::Scan(it)
            | Collective::Exscan(it)
            | Collective::ReduceScatter(it, _) => Some(&it.reducer),
            _ => None,
        }
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if *self == Signature::CONSTRUCTOR {
            return out.write_str("a constructor of a communicator");
        }
        let (kind, op, root, size) = (self.0 % 16, (self.0 >> 4) % 32, (self.0 >> 9) % ROOTS, self.0 as usize >> 19);
        let rooted = [Kind::Bcast, Kind::Gather, Kind::Gatherv, Kind::Scatter, Kind::Scatterv, Kind::Reduce];
        let details = [
            rooted.iter().any(|it| *it as u32 == kind).then(|| format!("root {root}")),
            Op::from_number(32 + op as usize).map(|op| op.name().into()),
            match size {
                0 => None,
                1..EXACT_SIZES => Some(format!("{size} bytes")),
                _ => Some(format!("a size whose checksum is {}", size - EXACT_SIZES)),
            },
        ];
        match details.into_iter().flatten().collect::<Vec<String>>().join(", ").as_str() {
            "" => out.write_str(Kind::name(kind)),
            details => write!(out, "{} ({details})", Kind::name(kind)),
        }
    }
}

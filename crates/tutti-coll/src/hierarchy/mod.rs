//! The component `han`: a collective within each node, and one between the nodes' leaders.
//!
//! Those are calls of their own, so a node that is divided further has its own hierarchy.

mod alltoall;
mod blocks;
mod irregular;
mod pipeline;
mod vectors;

use crate::args::{Blocks, Collective, Kind};
use crate::layout::Layout;
use crate::operands::Operands;
use crate::port::{Levels, Port, Task};

pub(crate) fn serves(layout: &Layout, operands: &Operands) -> bool {
    match operands.kind {
        Kind::Reduce | Kind::Allreduce | Kind::ReduceScatter => layout.is_ordered() || operands.reducer().commutative(),
        Kind::Scan | Kind::Exscan => layout.is_ordered(),
        Kind::Gather | Kind::Scatter => operands.parts.longest() <= blocks::LONGEST_RELAYED,
        Kind::Alltoall => alltoall::serves(layout, operands.parts.len(0)),
        _ => true,
    }
}

pub(crate) fn start<'a, P: Port + 'a>(levels: Levels<'a, P>, operands: Operands<'a>) -> Task<'a> {
    match operands.kind {
        Kind::Barrier => Box::pin(vectors::barrier(levels)),
        Kind::Bcast => Box::pin(vectors::bcast(levels, operands)),
        Kind::Reduce => Box::pin(vectors::reduce(levels, operands)),
        Kind::Allreduce => Box::pin(vectors::allreduce(levels, operands)),
        Kind::Scan | Kind::Exscan => Box::pin(vectors::scan(levels, operands)),
        Kind::Gather => Box::pin(blocks::gather(levels, operands)),
        Kind::Scatter => Box::pin(blocks::scatter(levels, operands)),
        Kind::Allgather => Box::pin(blocks::allgather(levels, operands)),
        Kind::ReduceScatter => Box::pin(blocks::reduce_scatter(levels, operands)),
        _ => Box::pin(alltoall::run(levels, operands)),
    }
}

/// `None` unless the call has a root.
pub(crate) fn start_irregular<'a, P: Port + 'a>(levels: Levels<'a, P>, call: &'a Collective) -> Option<Task<'a>> {
    let root = call.root_rank();
    match call {
        Collective::Gather { mine, all: Blocks::Listed(all), .. } => {
            Some(Box::pin(irregular::gatherv(levels, mine.as_ref(), all, root)))
        }
        Collective::Scatter { mine, all: Blocks::Listed(all), .. } => {
            Some(Box::pin(irregular::scatterv(levels, all, mine.as_ref(), root)))
        }
        _ => None,
    }
}

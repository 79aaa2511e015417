//! What a collective call asks for.

use tutti_datatype::{Buffer, Reducer};

/// One process's arguments. A buffer of `None` is `MPI_IN_PLACE`, and one that the process does not use is empty.
pub enum Collective {
    Barrier,
    /// The barrier within a constructor, which does not match the program's own.
    Synchronize,
    Bcast {
        data: Buffer,
        root: Root,
    },
    Gather {
        mine: Option<Buffer>,
        all: Blocks,
        root: Root,
    },
    Scatter {
        all: Blocks,
        mine: Option<Buffer>,
        root: Root,
    },
    Allgather {
        mine: Option<Buffer>,
        all: Blocks,
    },
    Alltoall {
        send: Option<Blocks>,
        receive: Blocks,
    },
    Reduce(Reduction, Root),
    Allreduce(Reduction),
    Scan(Reduction),
    Exscan(Reduction),
    /// With the bytes that each rank gets.
    ReduceScatter(Reduction, Vec<usize>),
    /// Messages to and from given ranks. Those between one pair match in order.
    Neighbors {
        sends: Vec<(u32, Buffer)>,
        receives: Vec<(u32, Buffer)>,
    },
}

pub struct Reduction {
    /// If this is `None`, the input is in `receive`.
    pub send: Option<Buffer>,
    pub receive: Buffer,
    pub reducer: Reducer,
}

/// A block for each rank.
pub enum Blocks {
    /// Of one size, in rank order.
    Even(Buffer),
    Listed(Vec<Buffer>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Root {
    /// On an intercommunicator, a rank of the other group.
    Rank(u32),
    /// `MPI_ROOT`
    Here,
    /// `MPI_PROC_NULL`: another process of this group is the root.
    Beside,
}

impl Reduction {
    #[inline]
    pub(crate) fn input(&self) -> &Buffer {
        self.send.as_ref().unwrap_or(&self.receive)
    }
}

/// The calls, as algorithms and error messages tell them apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Barrier,
    Bcast,
    Gather,
    Gatherv,
    Scatter,
    Scatterv,
    Allgather,
    Allgatherv,
    Alltoall,
    Alltoallv,
    Reduce,
    Allreduce,
    Scan,
    Exscan,
    ReduceScatter,
    Neighbors,
}

impl Kind {
    /// The name of the kind with this discriminant.
    pub(crate) fn name(number: u32) -> &'static str {
        const NAMES: &str = "MPI_Barrier,MPI_Bcast,MPI_Gather,MPI_Gatherv,MPI_Scatter,MPI_Scatterv,MPI_Allgather,\
            MPI_Allgatherv,MPI_Alltoall,MPI_Alltoallv,MPI_Reduce,MPI_Allreduce,MPI_Scan,MPI_Exscan,MPI_Reduce_scatter,\
            a neighborhood collective";
        NAMES.split(',').nth(number as usize).unwrap_or("a collective")
    }
}

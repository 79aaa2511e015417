//! What a collective call asks for.

use tutti_base::Result;
use tutti_datatype::{Buffer, Reducer};

/// One process's arguments. A buffer of `None` is `MPI_IN_PLACE`, and one that the process does not use is empty.
#[derive(Clone)]
pub enum Collective {
    Barrier,
    /// The barrier within another call, which matches only that call's.
    Synchronize(Occasion),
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

/// The calls that have a barrier within them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Occasion {
    Constructor,
    Duplicate,
    Fence,
    FreeWindow,
}

impl Occasion {
    /// In the order of the discriminants.
    pub(crate) const NAMES: [&str; 4] =
        ["a constructor of a communicator", "MPI_Comm_dup", "MPI_Win_fence", "MPI_Win_free"];
}

#[derive(Clone)]
pub struct Reduction {
    /// If this is `None`, the input is in `receive`.
    pub send: Option<Buffer>,
    pub receive: Buffer,
    pub reducer: Reducer,
}

/// A block for each rank.
#[derive(Clone)]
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

/// Calls of different forms never match, so each form has an order of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Blocking,
    Immediate,
    /// It runs any number of times, and in any order with other such calls.
    Persistent,
}

impl Form {
    /// In the order of their discriminants.
    pub(crate) const ALL: [Form; 3] = [Form::Blocking, Form::Immediate, Form::Persistent];

    /// The name of this form of a function, such as `MPI_Ibcast` for `MPI_Bcast`.
    pub fn name_of(self, blocking: &str) -> String {
        match (self, blocking.strip_prefix("MPI_")) {
            (Form::Blocking, _) | (_, None) => blocking.into(),
            (Form::Immediate, Some("Comm_dup")) => "MPI_Comm_idup".into(),
            (Form::Immediate, Some(name)) => format!("MPI_I{}", name.to_lowercase()),
            (Form::Persistent, _) => format!("{blocking}_init"),
        }
    }
}

impl Collective {
    /// The name of its blocking form.
    pub fn name(&self) -> &'static str {
        let by_blocks = |blocks: &Blocks, even, listed| if let Blocks::Even(_) = blocks { even } else { listed };
        let kind = match self {
            Collective::Synchronize(occasion) => return Occasion::NAMES[*occasion as usize],
            Collective::Barrier => Kind::Barrier,
            Collective::Bcast { .. } => Kind::Bcast,
            Collective::Gather { all, .. } => by_blocks(all, Kind::Gather, Kind::Gatherv),
            Collective::Scatter { all, .. } => by_blocks(all, Kind::Scatter, Kind::Scatterv),
            Collective::Allgather { all, .. } => by_blocks(all, Kind::Allgather, Kind::Allgatherv),
            Collective::Alltoall { receive, .. } => by_blocks(receive, Kind::Alltoall, Kind::Alltoallv),
            Collective::Reduce(..) => Kind::Reduce,
            Collective::Allreduce(_) => Kind::Allreduce,
            Collective::Scan(_) => Kind::Scan,
            Collective::Exscan(_) => Kind::Exscan,
            Collective::ReduceScatter(..) => Kind::ReduceScatter,
            Collective::Neighbors { .. } => Kind::Neighbors,
        };
        kind.name()
    }

    pub fn root(&self) -> Option<Root> {
        match self {
            Collective::Bcast { root, .. }
            | Collective::Gather { root, .. }
            | Collective::Scatter { root, .. }
            | Collective::Reduce(_, root) => Some(*root),
            _ => None,
        }
    }

    pub fn runs_user_code(&self) -> bool {
        self.reducer().is_some_and(Reducer::is_user)
    }

    /// The [`Buffer::device_status`] of all its buffers.
    pub(crate) fn device_status(&self) -> Result {
        let of_optional = |buffer: &Option<Buffer>| buffer.as_ref().map_or(Ok(()), Buffer::device_status);
        match self {
            Collective::Barrier | Collective::Synchronize(_) => Ok(()),
            Collective::Bcast { data, .. } => data.device_status(),
            Collective::Gather { mine, all, .. }
            | Collective::Scatter { all, mine, .. }
            | Collective::Allgather { mine, all } => of_optional(mine).and(all.device_status()),
            Collective::Alltoall { send, receive } => {
                send.as_ref().map_or(Ok(()), Blocks::device_status).and(receive.device_status())
            }
            Collective::Reduce(call, _)
            | Collective::Allreduce(call)
            | Collective::Scan(call)
            | Collective::Exscan(call)
            | Collective::ReduceScatter(call, _) => of_optional(&call.send).and(call.receive.device_status()),
            Collective::Neighbors { sends, receives } => {
                first_failure(sends.iter().chain(receives).map(|(_, buffer)| buffer))
            }
        }
    }

    #[inline(always)]
    pub fn reducer(&self) -> Option<&Reducer> {
        match self {
            Collective::Reduce(reduction, _)
            | Collective::Allreduce(reduction)
            | Collective::Scan(reduction)
            | Collective::Exscan(reduction)
            | Collective::ReduceScatter(reduction, _) => Some(&reduction.reducer),
            _ => None,
        }
    }

    /// The root's rank, or 0 if the call names none.
    #[inline(always)]
    pub(crate) fn root_rank(&self) -> u32 {
        match self {
            Collective::Bcast { root: Root::Rank(root), .. }
            | Collective::Gather { root: Root::Rank(root), .. }
            | Collective::Scatter { root: Root::Rank(root), .. }
            | Collective::Reduce(_, Root::Rank(root)) => *root,
            _ => 0,
        }
    }
}

impl Blocks {
    fn device_status(&self) -> Result {
        match self {
            Blocks::Even(all) => all.device_status(),
            Blocks::Listed(blocks) => first_failure(blocks.iter()),
        }
    }
}

/// It asks them all, so that none keeps a failure for the next start of a persistent call.
fn first_failure<'a>(buffers: impl Iterator<Item = &'a Buffer>) -> Result {
    let mut status = Ok(());
    for buffer in buffers {
        status = status.and(buffer.device_status());
    }
    status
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
    /// In the order of their discriminants.
    pub(crate) const ALL: [(Kind, &str); 16] = [
        (Kind::Barrier, "MPI_Barrier"),
        (Kind::Bcast, "MPI_Bcast"),
        (Kind::Gather, "MPI_Gather"),
        (Kind::Gatherv, "MPI_Gatherv"),
        (Kind::Scatter, "MPI_Scatter"),
        (Kind::Scatterv, "MPI_Scatterv"),
        (Kind::Allgather, "MPI_Allgather"),
        (Kind::Allgatherv, "MPI_Allgatherv"),
        (Kind::Alltoall, "MPI_Alltoall"),
        (Kind::Alltoallv, "MPI_Alltoallv"),
        (Kind::Reduce, "MPI_Reduce"),
        (Kind::Allreduce, "MPI_Allreduce"),
        (Kind::Scan, "MPI_Scan"),
        (Kind::Exscan, "MPI_Exscan"),
        (Kind::ReduceScatter, "MPI_Reduce_scatter"),
        (Kind::Neighbors, "a neighborhood collective"),
    ];

    pub(crate) fn name(self) -> &'static str {
        Kind::ALL[self as usize].1
    }

    pub(crate) fn has_root(self) -> bool {
        matches!(self, Kind::Bcast | Kind::Gather | Kind::Gatherv | Kind::Scatter | Kind::Scatterv | Kind::Reduce)
    }

    /// Whether the send buffer has a block for each rank.
    #[inline(always)]
    pub(crate) fn scatters(self) -> bool {
        matches!(self, Kind::Scatter | Kind::Alltoall | Kind::ReduceScatter)
    }

    /// Whether the receive buffer has a block from each rank.
    #[inline(always)]
    pub(crate) fn gathers(self) -> bool {
        matches!(self, Kind::Gather | Kind::Allgather | Kind::Alltoall)
    }
}

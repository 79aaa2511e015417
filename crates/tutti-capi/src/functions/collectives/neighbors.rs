//! Collectives with the neighbours in a topology.

use tutti_base::Result;
use tutti_datatype::Buffer;

use super::common::run;
use crate::handle::WithHandle;
use crate::objects::{CommObject, Form, LazyBuffer, MixedBlocks, RankBlocks, VaryingBlocks};

type Comm<'a> = WithHandle<'a, CommObject>;

pub unsafe fn neighbor_allgather(send: LazyBuffer, receive: LazyBuffer, comm: Comm, form: Form) -> Result {
    exchange(repeated(send, outdegree(&comm)?)?, receive, comm, form)
}

pub unsafe fn neighbor_allgatherv(send: LazyBuffer, receive: VaryingBlocks, comm: Comm, form: Form) -> Result {
    exchange(repeated(send, outdegree(&comm)?)?, receive, comm, form)
}

pub unsafe fn neighbor_alltoall(send: LazyBuffer, receive: LazyBuffer, comm: Comm, form: Form) -> Result {
    exchange(send.list(outdegree(&comm)?)?, receive, comm, form)
}

pub unsafe fn neighbor_alltoallv(send: VaryingBlocks, receive: VaryingBlocks, comm: Comm, form: Form) -> Result {
    exchange(send.list(outdegree(&comm)?)?, receive, comm, form)
}

pub unsafe fn neighbor_alltoallw(send: MixedBlocks, receive: MixedBlocks, comm: Comm, form: Form) -> Result {
    exchange(send.list(outdegree(&comm)?)?, receive, comm, form)
}

fn outdegree(comm: &CommObject) -> Result<usize> {
    let [_sources, destinations] = comm.neighbors()?;
    Ok(destinations.len())
}

/// With no neighbour to send to, the block is not looked at.
unsafe fn repeated(block: LazyBuffer, times: usize) -> Result<Vec<Buffer>> {
    (0..times).map(|_| block.get()).collect()
}

unsafe fn exchange(outgoing: Vec<Buffer>, receive: impl RankBlocks, comm: Comm, form: Form) -> Result {
    let [sources, _destinations] = comm.neighbors()?;
    let incoming = receive.list(sources.len())?;
    run(comm.neighbor_exchange(outgoing, incoming)?, comm, form)
}

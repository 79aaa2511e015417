//! Partitioned communication.

use std::sync::Arc;

use tutti_core::{Outcome, PartitionedReceive, PartitionedSend, Request};

use crate::prelude::*;

pub fn psend_init(
    buf: Buf,
    partitions: usize,
    count: Count,
    datatype: &Datatype,
    to: i32,
    tag: Tag,
    comm: Live<CommObject>,
    _: Info,
    request: Out<RequestObject>,
) -> Result {
    buf.typed(count.times(partitions)?, datatype)?;
    let part = |index: usize| buf.typed_at((index * count.0) as isize * datatype.extent(), count, datatype);
    let parts = (0..partitions).map(part).collect::<Result<Vec<_>>>()?;
    let send = comm.peer(to)?.map(|to| PartitionedSend::new(&comm, parts, to, tag.0));
    let (own, its_send) = (Arc::clone(&comm), send.clone());
    let start =
        move || Ok(its_send.as_ref().map_or(Ok(Request::done(Outcome::default())), |it| it.start(&own))?.into());
    request.set(RequestObject::inactive(Nature::PartitionedSend(Box::new(start), send), comm.handle))
}

pub fn precv_init(
    buf: Buf,
    partitions: usize,
    count: Count,
    datatype: &Datatype,
    from: i32,
    tag: Tag,
    comm: Live<CommObject>,
    _: Info,
    request: Out<RequestObject>,
) -> Result {
    let into = buf.typed(count.times(partitions)?, datatype)?;
    let receive = comm.peer(from)?.map(|from| PartitionedReceive::new(&comm, into, partitions, from, tag.0));
    let (own, its_receive) = (Arc::clone(&comm), receive.clone());
    let start =
        move || Ok(its_receive.as_ref().map_or_else(|| Request::done(nothing_received()), |it| it.start(&own)).into());
    request.set(RequestObject::inactive(Nature::PartitionedReceive(Box::new(start), receive), comm.handle))
}

pub fn pready(partition: usize, request: &RequestObject) -> Result {
    let Some(Nature::PartitionedSend(_, send)) = request.nature.as_deref() else {
        return Err(error!(Request, "the request is not from MPI_Psend_init"));
    };
    send.as_ref().map_or(Ok(()), |send| send.ready(partition))
}

pub fn pready_range(first: usize, last: usize, request: &RequestObject) -> Result {
    (first..=last).try_for_each(|partition| pready(partition, request))
}

pub fn pready_list(count: usize, partitions: Array<usize>, request: &RequestObject) -> Result {
    (0..count).try_for_each(|index| pready(partitions.get(index)?, request))
}

pub fn parrived(request: Option<&RequestObject>, partition: usize, arrived: Out<bool>) -> Result {
    let receive = match request.map(|request| request.nature.as_deref()) {
        None | Some(Some(Nature::PartitionedReceive(_, None))) => return arrived.set(true),
        Some(Some(Nature::PartitionedReceive(_, Some(receive)))) => receive,
        Some(_) => return Err(error!(Request, "the request is not from MPI_Precv_init")),
    };
    if !receive.has_arrived(partition)? {
        idle();
    }
    arrived.set(receive.has_arrived(partition)?)
}

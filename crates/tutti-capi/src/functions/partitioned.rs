//! Partitioned communication.

use std::sync::Arc;

use tutti_base::{Instrument, Result, error};
use tutti_core::{Info, PartitionedReceive, PartitionedSend, Request};
use tutti_datatype::Datatype;

use crate::argument::Rank;
use crate::argument::{Array, Count, Out, UntypedBuffer};
use crate::handle::WithHandle;
use crate::objects::{CommObject, RequestKind, RequestObject, Tag, idle, nothing_received, nothing_to_do, runtime};

pub unsafe fn psend_init(
    buffer: UntypedBuffer,
    partitions: usize,
    count: Count,
    datatype: &Datatype,
    dest: Rank,
    tag: Tag,
    comm: WithHandle<CommObject>,
    _: Info,
    request: Out<RequestObject>,
) -> Result {
    // This checks the whole, so that no displacement below can overflow.
    buffer.typed(count.times(partitions)?, datatype)?;
    let mut parts = Vec::new();
    for index in 0..partitions {
        let displacement = (index * count.0) as isize * datatype.extent();
        parts.push(buffer.typed_at(displacement, count, datatype)?);
    }
    let channel = comm.peer(dest)?.map(|dest| PartitionedSend::new(&comm, parts, dest, tag.0));
    let start = {
        let comm = Arc::clone(&comm);
        let channel = channel.clone();
        move || match &channel {
            Some(channel) => channel.start(&comm),
            None => Ok(nothing_to_do()),
        }
    };
    request
        .set(RequestObject::inactive(RequestKind::PartitionedSend { start: Box::new(start), channel }, comm.handle()))
}

pub unsafe fn precv_init(
    buffer: UntypedBuffer,
    partitions: usize,
    count: Count,
    datatype: &Datatype,
    source: Rank,
    tag: Tag,
    comm: WithHandle<CommObject>,
    _: Info,
    request: Out<RequestObject>,
) -> Result {
    let buffer = buffer.typed(count.times(partitions)?, datatype)?;
    let channel = comm.peer(source)?.map(|source| PartitionedReceive::new(&comm, buffer, partitions, source, tag.0));
    let start = {
        let comm = Arc::clone(&comm);
        let channel = channel.clone();
        move || match &channel {
            Some(channel) => Ok(channel.start(&comm)),
            None => Ok(Request::done(nothing_received())),
        }
    };
    let kind = RequestKind::PartitionedReceive { start: Box::new(start), channel };
    request.set(RequestObject::inactive(kind, comm.handle()))
}

pub fn pready(partition: usize, request: &RequestObject) -> Result {
    let Some(RequestKind::PartitionedSend { channel, .. }) = request.kind.as_deref() else {
        return Err(error!(Request, "the request is not from MPI_Psend_init"));
    };
    match channel {
        Some(channel) => channel.ready(partition),
        None => Ok(()),
    }
}

pub fn pready_range(first: usize, last: usize, request: &RequestObject) -> Result {
    for partition in first..=last {
        pready(partition, request)?;
    }
    Ok(())
}

pub fn pready_list(count: usize, partitions: Array<usize>, request: &RequestObject) -> Result {
    for index in 0..count {
        pready(partitions.get(index)?, request)?;
    }
    Ok(())
}

pub fn parrived(request: Option<&RequestObject>, partition: usize, flag: Out<bool>) -> Result {
    let Some(request) = request else { return flag.set(true) };
    let Some(RequestKind::PartitionedReceive { channel, .. }) = request.kind.as_deref() else {
        return Err(error!(Request, "the request is not from MPI_Precv_init"));
    };
    let Some(channel) = channel else { return flag.set(true) };
    if Instrument::Journal.is_on() {
        channel.has_arrived(partition)?;
        let has_arrived = || channel.has_arrived(partition).unwrap_or(true);
        return flag.set(runtime()?.journaled_test(|| "for a partition".into(), has_arrived));
    }
    if !channel.has_arrived(partition)? {
        idle(|| "for a partition".into());
    }
    flag.set(channel.has_arrived(partition)?)
}

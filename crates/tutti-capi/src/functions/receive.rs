//! Receives, and calls that send and receive.

use std::sync::Arc;

use tutti_base::Result;
use tutti_core::{Comm, Delivery, Outcome, ReceiveFilter, Request};
use tutti_datatype::{Buffer, Datatype};

use super::send::Outgoing;
use crate::argument::Rank;
use crate::argument::{Out, Status};
use crate::handle::{Handle, Object, WithHandle, kind};
use crate::instrument::audit::Audit;
use crate::instrument::{is_checking, signature};
use crate::objects::{CommObject, Operation, RequestObject, Tag, TypedBuffer, nothing_received, report_outcome};
use crate::slow_path::slow_path;

#[inline(always)]
pub fn recv(buffer: TypedBuffer, source: Rank, tag: i32, comm: &CommObject, status: Option<Status>) -> Result {
    match (comm.source(source, tag)?, buffer.plain()) {
        (Some(source), Some(buffer)) => report_outcome(comm.receive(buffer, source), status),
        (source, _) => slow_path(move || report_outcome(Incoming::new(buffer, source)?.blocking(comm), status)),
    }
}

#[inline(always)]
pub fn irecv(
    buffer: TypedBuffer,
    source: Rank,
    tag: i32,
    comm: WithHandle<CommObject>,
    request: Out<Handle<kind::Request>>,
) -> Result {
    let handle = match (comm.source(source, tag)?, buffer.plain()) {
        (Some(source), Some(buffer)) => RequestObject::table().insert_with(
            #[inline(always)]
            || RequestObject::new(comm.start_receive(buffer, source), comm.handle()),
        ),
        (source, _) => slow_path(move || {
            let operation = Incoming::new(buffer, source)?.start(&comm);
            RequestObject::table().insert(RequestObject::new(operation, comm.handle()))
        }),
    };
    request.set(handle?)
}

pub fn recv_init(
    buffer: TypedBuffer,
    source: Rank,
    tag: i32,
    comm: WithHandle<CommObject>,
    request: Out<RequestObject>,
) -> Result {
    let datatype = Datatype::clone(&buffer.datatype());
    let buffer = buffer.get()?;
    let source = comm.source(source, tag)?;
    let handle = comm.handle();
    let comm = Arc::clone(&comm);
    let start = move || Ok(Incoming { buffer: buffer.clone(), datatype: &datatype, source }.start(&comm));
    request.set(RequestObject::persistent(start, handle))
}

#[inline(always)]
pub fn sendrecv(
    data: TypedBuffer,
    dest: Rank,
    send_tag: Tag,
    buffer: TypedBuffer,
    source: Rank,
    receive_tag: i32,
    comm: &CommObject,
    status: Option<Status>,
) -> Result {
    match (comm.peer(dest)?, data.plain(), comm.source(source, receive_tag)?, buffer.plain()) {
        (Some(dest), Some(data), Some(source), Some(buffer)) => {
            let send = comm.start_send(&data, dest, send_tag.0, signature::ANY, Delivery::Standard)?;
            let received = comm.receive(buffer, source);
            if let Some(mut send) = send {
                slow_path(|| report_outcome(send.wait(), None))?;
            }
            report_outcome(received, status)
        }
        (_, _, source, _) => slow_path(move || {
            let outgoing = Outgoing::new(data, dest, send_tag, comm)?;
            exchange(outgoing, Incoming::new(buffer, source)?, comm, status)
        }),
    }
}

pub fn isendrecv(
    data: TypedBuffer,
    dest: Rank,
    send_tag: Tag,
    buffer: TypedBuffer,
    source: Rank,
    receive_tag: i32,
    comm: WithHandle<CommObject>,
    request: Out<RequestObject>,
) -> Result {
    let outgoing = Outgoing::new(data, dest, send_tag, &comm)?;
    let buffer = buffer.get()?;
    start_exchange(outgoing, buffer, comm.source(source, receive_tag)?, comm, request)
}

pub fn sendrecv_replace(
    buffer: TypedBuffer,
    dest: Rank,
    send_tag: Tag,
    source: Rank,
    receive_tag: i32,
    comm: &CommObject,
    status: Option<Status>,
) -> Result {
    let datatype = buffer.datatype().datatype();
    let mut outgoing = Outgoing::new(buffer, dest, send_tag, comm)?;
    let buffer = replace_with_copy(&mut outgoing.data)?;
    exchange(outgoing, Incoming { buffer, datatype, source: comm.source(source, receive_tag)? }, comm, status)
}

pub fn isendrecv_replace(
    buffer: TypedBuffer,
    dest: Rank,
    send_tag: Tag,
    source: Rank,
    receive_tag: i32,
    comm: WithHandle<CommObject>,
    request: Out<RequestObject>,
) -> Result {
    let mut outgoing = Outgoing::new(buffer, dest, send_tag, &comm)?;
    let buffer = replace_with_copy(&mut outgoing.data)?;
    start_exchange(outgoing, buffer, comm.source(source, receive_tag)?, comm, request)
}

/// Gives the original, which is then free to receive.
fn replace_with_copy(data: &mut Buffer) -> Result<Buffer> {
    let copy = data.try_snapshot()?.into();
    Ok(std::mem::replace(data, copy))
}

fn exchange(outgoing: Outgoing, incoming: Incoming, comm: &CommObject, status: Option<Status>) -> Result {
    let send = outgoing.start(comm, Delivery::Standard)?;
    let received = incoming.blocking(comm);
    if let Some(send) = send {
        report_outcome(send.wait(comm), None)?;
    }
    report_outcome(received, status)
}

fn start_exchange(
    outgoing: Outgoing,
    buffer: Buffer,
    source: Option<ReceiveFilter>,
    comm: WithHandle<CommObject>,
    request: Out<RequestObject>,
) -> Result {
    let send = outgoing.dest.map(|dest| (outgoing.data, dest, outgoing.tag));
    let receive = source.map(|source| (buffer, source));
    request.set(RequestObject::new(comm.start_both(send, receive, nothing_received())?, comm.handle()))
}

/// The checked arguments of a receive.
struct Incoming<'a> {
    buffer: Buffer,
    datatype: &'a Datatype,
    /// `None` for `MPI_PROC_NULL`.
    source: Option<ReceiveFilter>,
}

impl<'a> Incoming<'a> {
    #[inline(always)]
    fn new(buffer: TypedBuffer<'a>, source: Option<ReceiveFilter>) -> Result<Incoming<'a>> {
        Ok(Incoming { buffer: buffer.get()?, datatype: buffer.datatype().datatype(), source })
    }

    #[inline(always)]
    fn start(self, comm: &Arc<Comm>) -> Operation {
        let Some(source) = self.source else { return Request::done(nothing_received()).into() };
        let audit = if is_checking() { Some(Audit::of_receive(&self.buffer, self.datatype)) } else { None };
        Operation { request: comm.start_receive(self.buffer, source), audit }
    }

    #[inline(always)]
    fn blocking(self, comm: &Arc<Comm>) -> Outcome {
        match self.source {
            Some(source) if !is_checking() => comm.receive(self.buffer, source),
            _ => self.start(comm).wait(comm),
        }
    }
}

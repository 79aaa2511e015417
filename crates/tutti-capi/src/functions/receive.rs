//! Receives, and calls that send and receive.

use std::sync::Arc;

use tutti_base::{Instrument, Result};
use tutti_check::Elements;
use tutti_core::{Comm, Delivery, Outcome, ReceiveFilter, Request};
use tutti_datatype::Buffer;

use super::send::Outgoing;
use crate::argument::Rank;
use crate::argument::{Out, Status};
use crate::handle::{Handle, Object, WithHandle, kind};
use crate::objects::{CommObject, RequestObject, Tag, TypedBuffer, nothing_received, report_outcome};
use crate::slow_path::slow_path;

#[inline(always)]
pub fn recv(buffer: TypedBuffer, source: Rank, tag: i32, comm: &CommObject, status: Option<Status>) -> Result {
    let source = comm.source(source, tag)?;
    if let Some(source) = source.filter(|source| !source.is_journaled())
        && let Some(buffer) = buffer.plain()
    {
        return report_outcome(comm.plain_receive(buffer, source), status);
    }
    slow_path(move || report_outcome(Incoming::new(buffer, source)?.blocking(comm), status))
}

#[inline(always)]
pub fn irecv(
    buffer: TypedBuffer,
    source: Rank,
    tag: i32,
    comm: WithHandle<CommObject>,
    request: Out<Handle<kind::Request>>,
) -> Result {
    let source = comm.source(source, tag)?;
    if let Some(source) = source
        && !Instrument::any_is_on()
        && let Some(buffer) = buffer.plain()
    {
        return request.set(RequestObject::table().insert_with(
            #[inline(always)]
            move || RequestObject::new(comm.start_plain_receive(buffer, source), comm.handle()),
        )?);
    }
    slow_path(move || {
        let operation = Incoming::new(buffer, source)?.start(&comm);
        request.set(RequestObject::table().insert(RequestObject::new(operation, comm.handle()))?)
    })
}

pub fn recv_init(
    buffer: TypedBuffer,
    source: Rank,
    tag: i32,
    comm: WithHandle<CommObject>,
    request: Out<RequestObject>,
) -> Result {
    let buffer = buffer.get()?;
    let source = comm.source(source, tag)?;
    let handle = comm.handle();
    let comm = Arc::clone(&comm);
    let start = move || Ok(Incoming { buffer: buffer.clone(), source }.start(&comm));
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
    let peer = comm.peer(dest)?;
    let source = comm.source(source, receive_tag)?;
    if let Some(peer) = peer
        && let Some(source) = source.filter(|source| !source.is_journaled())
        && let Some(data) = data.plain()
        && let Some(buffer) = buffer.plain()
    {
        let send = comm.start_plain_send(&data, peer, send_tag.0, 0, Delivery::Standard)?;
        let received = comm.plain_receive(buffer, source);
        if let Some(mut send) = send {
            slow_path(|| report_outcome(send.wait(), None))?;
        }
        return report_outcome(received, status);
    }
    slow_path(move || {
        exchange(Outgoing::new(data, dest, send_tag, comm)?, Incoming::new(buffer, source)?, comm, status)
    })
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
    let mut outgoing = Outgoing::new(buffer, dest, send_tag, comm)?;
    let buffer = replace_with_copy(&mut outgoing.data)?;
    exchange(outgoing, Incoming { buffer, source: comm.source(source, receive_tag)? }, comm, status)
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
    let mut copy = Buffer::from(data.try_snapshot()?);
    if let Some(elements) = data.label::<Elements>() {
        copy = copy.labelled(elements.clone());
    }
    Ok(std::mem::replace(data, copy))
}

fn exchange(outgoing: Outgoing, incoming: Incoming, comm: &CommObject, status: Option<Status>) -> Result {
    let (send, received) = if Instrument::Check.is_on() {
        // The peer may answer with a ready send.
        let mut receive = incoming.start(comm);
        (outgoing.start(comm, Delivery::Standard)?, receive.wait())
    } else {
        (outgoing.start(comm, Delivery::Standard)?, incoming.blocking(comm))
    };
    if let Some(mut send) = send {
        report_outcome(send.wait(), None)?;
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
struct Incoming {
    buffer: Buffer,
    /// `None` for `MPI_PROC_NULL`.
    source: Option<ReceiveFilter>,
}

impl Incoming {
    #[inline(always)]
    fn new(buffer: TypedBuffer, source: Option<ReceiveFilter>) -> Result<Incoming> {
        Ok(Incoming { buffer: buffer.get()?, source })
    }

    #[inline(always)]
    fn start(self, comm: &Arc<Comm>) -> Request {
        let Some(source) = self.source else { return Request::done(nothing_received()) };
        comm.start_receive(self.buffer, source)
    }

    #[inline(always)]
    fn blocking(self, comm: &Arc<Comm>) -> Outcome {
        let Some(source) = self.source else { return nothing_received() };
        comm.receive(self.buffer, source)
    }
}

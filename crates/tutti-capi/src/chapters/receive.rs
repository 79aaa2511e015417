//! Receives, probes, and calls that send and receive.

use std::sync::Arc;

use tutti_core::{Comm, Delivery, Message, Outcome, ReceiveFilter, Request};
use tutti_datatype::Buffer;

use super::requests::wait_for;
use super::send::Outgoing;
use crate::instrument::{check, is_checking};
use crate::prelude::*;

#[inline(always)]
fn start(comm: &Arc<Comm>, into: Buffer, datatype: &Datatype, source: Option<ReceiveFilter>) -> Active {
    let Some(source) = source else { return Request::done(nothing_received()).into() };
    let audit = is_checking().then(|| check::receive(&into, datatype));
    Active(comm.start_receive(into, source), audit)
}

#[inline(always)]
fn blocking(comm: &Arc<Comm>, into: Buffer, datatype: &Datatype, source: Option<ReceiveFilter>) -> Outcome {
    match source {
        Some(source) if !is_checking() => comm.receive(into, source),
        _ => wait_for(start(comm, into, datatype, source), comm),
    }
}

#[inline(always)]
pub fn recv(
    buf: Buf,
    count: Count,
    datatype: &Datatype,
    from: i32,
    tag: i32,
    comm: &CommObject,
    status: Option<Status>,
) -> Result {
    match (comm.source(from, tag)?, buf.plain(count, datatype)) {
        (Some(source), Some(into)) => report(comm.receive(into, source), status),
        (source, _) => apart(move || report(blocking(comm, buf.typed(count, datatype)?, datatype, source), status)),
    }
}

#[inline(always)]
pub fn irecv(
    buf: Buf,
    count: Count,
    datatype: &Datatype,
    from: i32,
    tag: i32,
    comm: Live<CommObject>,
    request: Out<Handle<kind::Request>>,
) -> Result {
    request.set(match (comm.source(from, tag)?, buf.plain(count, datatype)) {
        (Some(source), Some(into)) => RequestObject::table().insert_with(
            #[inline(always)]
            || RequestObject::new(comm.start_receive(into, source), comm.handle),
        ),
        (source, _) => apart(move || {
            let active = start(&comm, buf.typed(count, datatype)?, datatype, source);
            RequestObject::table().insert(RequestObject::new(active, comm.handle))
        }),
    }?)
}

pub fn recv_init(
    buf: Buf,
    count: Count,
    datatype: &Datatype,
    from: i32,
    tag: i32,
    comm: Live<CommObject>,
    request: Out<RequestObject>,
) -> Result {
    let (into, source, own, datatype) =
        (buf.typed(count, datatype)?, comm.source(from, tag)?, Arc::clone(&comm), datatype.clone());
    let start = move || Ok(start(&own, into.clone(), &datatype, source));
    request.set(RequestObject::inactive(Nature::Persistent(Box::new(start)), comm.handle))
}

#[inline(always)]
fn both(
    comm: &CommObject,
    send: Outgoing,
    into: Buffer,
    datatype: &Datatype,
    source: Option<ReceiveFilter>,
) -> Result<Outcome> {
    let sent = send.start(comm, Delivery::Standard)?;
    let outcome = blocking(comm, into, datatype, source);
    sent.and_then(|sent| wait_for(sent, comm).error).map_or(Ok(outcome), Err)
}

fn start_both(
    comm: Live<CommObject>,
    send: Outgoing,
    into: Buffer,
    source: Option<ReceiveFilter>,
    request: Out<RequestObject>,
) -> Result {
    let (send, receive) = (send.to.map(|to| (send.data, to, send.tag)), source.map(|source| (into, source)));
    request.set(RequestObject::new(comm.start_both(send, receive, nothing_received())?, comm.handle))
}

#[inline(always)]
pub fn sendrecv(
    data: Buf,
    count: Count,
    datatype: &Datatype,
    to: i32,
    tag: Tag,
    into: Buf,
    room: Count,
    wanted: &Datatype,
    from: i32,
    wanted_tag: i32,
    comm: &CommObject,
    status: Option<Status>,
) -> Result {
    match (comm.peer(to)?, data.plain(count, datatype), comm.source(from, wanted_tag)?, into.plain(room, wanted)) {
        (Some(to), Some(data), Some(source), Some(into)) => {
            let sent = comm.start_send(&data, to, tag.0, 0, Delivery::Standard)?;
            let outcome = comm.receive(into, source);
            sent.and_then(|mut sent| apart(|| sent.wait().error)).map_or(Ok(()), Err)?;
            report(outcome, status)
        }
        (.., source, _) => apart(move || {
            let send = Outgoing::new(data, count, datatype, to, tag, comm)?;
            report(both(comm, send, into.typed(room, wanted)?, wanted, source)?, status)
        }),
    }
}

pub fn isendrecv(
    data: Buf,
    count: Count,
    datatype: &Datatype,
    to: i32,
    tag: Tag,
    into: Buf,
    room: Count,
    wanted: &Datatype,
    from: i32,
    wanted_tag: i32,
    comm: Live<CommObject>,
    request: Out<RequestObject>,
) -> Result {
    let send = Outgoing::new(data, count, datatype, to, tag, &comm)?;
    start_both(comm, send, into.typed(room, wanted)?, comm.source(from, wanted_tag)?, request)
}

/// The send of a copy, and the buffer that is then free to receive.
fn replacing(send: Outgoing) -> (Outgoing, Buffer) {
    (Outgoing { data: send.data.snapshot().into(), ..send }, send.data)
}

pub fn sendrecv_replace(
    buf: Buf,
    count: Count,
    datatype: &Datatype,
    to: i32,
    tag: Tag,
    from: i32,
    wanted_tag: i32,
    comm: &CommObject,
    status: Option<Status>,
) -> Result {
    let (send, into) = replacing(Outgoing::new(buf, count, datatype, to, tag, comm)?);
    report(both(comm, send, into, datatype, comm.source(from, wanted_tag)?)?, status)
}

pub fn isendrecv_replace(
    buf: Buf,
    count: Count,
    datatype: &Datatype,
    to: i32,
    tag: Tag,
    from: i32,
    wanted_tag: i32,
    comm: Live<CommObject>,
    request: Out<RequestObject>,
) -> Result {
    let (send, into) = replacing(Outgoing::new(buf, count, datatype, to, tag, &comm)?);
    start_both(comm, send, into, comm.source(from, wanted_tag)?, request)
}

pub fn probe(from: i32, tag: i32, comm: &CommObject, status: Option<Status>) -> Result {
    report(comm.source(from, tag)?.map_or(Ok(nothing_received()), |source| comm.probe(source))?, status)
}

pub fn iprobe(from: i32, tag: i32, comm: &CommObject, found: Out<bool>, status: Option<Status>) -> Result {
    let outcome = comm.source(from, tag)?.map_or(Ok(Some(nothing_received())), |source| comm.try_probe(source))?;
    found.set(outcome.is_some())?;
    outcome.map_or(Ok(()), |outcome| report(outcome, status))
}

/// With no message, the source was `MPI_PROC_NULL`.
fn matched(
    message: Option<Message>,
    comm: Live<CommObject>,
    handle: Out<Handle<kind::Message>>,
    status: Option<Status>,
) -> Result {
    report(message.as_ref().map_or_else(nothing_received, Message::describe), status)?;
    let insert =
        |message| MessageObject::table().insert(MessageObject { message, comm: Arc::clone(&comm), owner: comm.handle });
    handle.set(message.map_or(Ok(constant::MESSAGE_NO_PROC), insert)?)
}

pub fn mprobe(
    from: i32,
    tag: i32,
    comm: Live<CommObject>,
    handle: Out<Handle<kind::Message>>,
    status: Option<Status>,
) -> Result {
    matched(comm.source(from, tag)?.map(|source| comm.take(source)).transpose()?, comm, handle, status)
}

pub fn improbe(
    from: i32,
    tag: i32,
    comm: Live<CommObject>,
    found: Out<bool>,
    handle: Out<Handle<kind::Message>>,
    status: Option<Status>,
) -> Result {
    match comm.source(from, tag)?.map(|source| comm.try_take(source)).transpose()? {
        Some(None) => found.set(false).and(handle.set(Handle::NULL)),
        message => found.set(true).and(matched(message.flatten(), comm, handle, status)),
    }
}

fn start_matched(into: Buffer, variable: InOut<Handle<kind::Message>>) -> Result<(Request, Owner)> {
    if variable.get()? == constant::MESSAGE_NO_PROC {
        return variable.set(Handle::NULL).map(|()| (Request::done(nothing_received()), Owner::Process));
    }
    let MessageObject { message, comm, owner } = variable.take()?;
    Ok((comm.start_receive_message(message, into), owner.into()))
}

pub fn mrecv(
    buf: Buf,
    count: Count,
    datatype: &Datatype,
    message: InOut<Handle<kind::Message>>,
    status: Option<Status>,
) -> Result<(), Failure> {
    let (mut request, owner) = start_matched(buf.typed(count, datatype)?, message)?;
    report(request.wait(), status).map_err(|error| Failure::from(error).with_owner(owner))
}

pub fn imrecv(
    buf: Buf,
    count: Count,
    datatype: &Datatype,
    message: InOut<Handle<kind::Message>>,
    request: Out<RequestObject>,
) -> Result {
    let (started, owner) = start_matched(buf.typed(count, datatype)?, message)?;
    request.set(RequestObject::new(started, owner))
}

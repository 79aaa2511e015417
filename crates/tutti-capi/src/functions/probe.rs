//! Probes, and receives of the messages that they have matched.

use std::sync::Arc;

use tutti_base::Result;
use tutti_core::{Message, Request};

use crate::argument::Rank;
use crate::argument::{HandleVariable, Out, Status};
use crate::constant;
use crate::failure::{Failure, Owner};
use crate::handle::{Handle, Object, WithHandle, kind};
use crate::objects::{CommObject, MessageObject, RequestObject, TypedBuffer, nothing_received, report_outcome};

type NewMessage<'a> = Out<'a, Handle<kind::Message>>;

pub fn probe(source: Rank, tag: i32, comm: &CommObject, status: Option<Status>) -> Result {
    let outcome = match comm.source(source, tag)? {
        Some(source) => comm.probe(source)?,
        None => nothing_received(),
    };
    report_outcome(outcome, status)
}

#[inline(always)]
pub fn iprobe(source: Rank, tag: i32, comm: &CommObject, flag: Out<bool>, status: Option<Status>) -> Result {
    let found = match comm.source(source, tag)? {
        Some(source) => comm.try_probe(source)?,
        None => Some(nothing_received()),
    };
    flag.set(found.is_some())?;
    match found {
        Some(outcome) => report_outcome(outcome, status),
        None => Ok(()),
    }
}

pub fn mprobe(
    source: Rank,
    tag: i32,
    comm: WithHandle<CommObject>,
    message: NewMessage,
    status: Option<Status>,
) -> Result {
    match comm.source(source, tag)? {
        Some(source) => give_message(comm.take(source)?, comm, message, status),
        None => give_no_process(message, status),
    }
}

pub fn improbe(
    source: Rank,
    tag: i32,
    comm: WithHandle<CommObject>,
    flag: Out<bool>,
    message: NewMessage,
    status: Option<Status>,
) -> Result {
    let Some(source) = comm.source(source, tag)? else {
        flag.set(true)?;
        return give_no_process(message, status);
    };
    let found = comm.try_take(source)?;
    flag.set(found.is_some())?;
    match found {
        Some(matched) => give_message(matched, comm, message, status),
        None => message.set(Handle::NULL),
    }
}

fn give_message(message: Message, comm: WithHandle<CommObject>, handle: NewMessage, status: Option<Status>) -> Result {
    report_outcome(message.describe(), status)?;
    let object = MessageObject { message, comm: Arc::clone(&comm), owner: comm.handle() };
    handle.set(MessageObject::table().insert(object)?)
}

fn give_no_process(handle: NewMessage, status: Option<Status>) -> Result {
    report_outcome(nothing_received(), status)?;
    handle.set(constant::MESSAGE_NO_PROC)
}

pub fn mrecv(
    buffer: TypedBuffer,
    message: HandleVariable<MessageObject>,
    status: Option<Status>,
) -> Result<(), Failure> {
    let (mut started, owner) = start_matched(buffer, message)?;
    report_outcome(started.wait(), status).map_err(|error| owner.failure(error))
}

pub fn imrecv(buffer: TypedBuffer, message: HandleVariable<MessageObject>, request: Out<RequestObject>) -> Result {
    let (started, owner) = start_matched(buffer, message)?;
    request.set(RequestObject::new(started, owner))
}

fn start_matched(buffer: TypedBuffer, variable: HandleVariable<MessageObject>) -> Result<(Request, Owner)> {
    let buffer = buffer.get()?;
    if variable.handle() == constant::MESSAGE_NO_PROC {
        variable.clear()?;
        return Ok((Request::done(nothing_received()), Owner::Process));
    }
    let MessageObject { message, comm, owner } = variable.take()?;
    Ok((comm.start_receive_message(message, buffer), Owner::Comm(owner)))
}

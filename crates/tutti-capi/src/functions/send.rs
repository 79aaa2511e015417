//! Sends in every mode.

use std::sync::Arc;

use tutti_base::{Instrument, Result, error};
use tutti_check::Stamp;
use tutti_core::{Comm, Delivery, Request, SendBuffer};
use tutti_datatype::Buffer;

use crate::argument::Out;
use crate::argument::Rank;
use crate::handle::{Handle, Object, WithHandle, kind};
use crate::objects::{
    BufferSlot, COMPLETED_SEND, CommObject, RequestObject, SessionObject, Tag, TypedBuffer, nothing_to_do,
};
use crate::slow_path::slow_path;

type NewRequest<'a> = Out<'a, Handle<kind::Request>>;

#[inline(always)]
pub fn send(data: TypedBuffer, dest: Rank, tag: Tag, comm: &CommObject) -> Result {
    if let Some(dest) = comm.peer(dest)?
        && let Some(data) = data.plain()
    {
        return comm.plain_send(&data, dest, tag.0, 0, Delivery::Standard);
    }
    slow_path(move || Outgoing::new(data, dest, tag, comm)?.blocking(comm, Delivery::Standard))
}

pub fn ssend(data: TypedBuffer, dest: Rank, tag: Tag, comm: &CommObject) -> Result {
    Outgoing::new(data, dest, tag, comm)?.blocking(comm, Delivery::Synchronous)
}

pub fn rsend(data: TypedBuffer, dest: Rank, tag: Tag, comm: &CommObject) -> Result {
    if Instrument::Check.is_on() {
        return Outgoing::new(data, dest, tag, comm)?.ready().blocking(comm, Delivery::Standard);
    }
    send(data, dest, tag, comm)
}

pub fn bsend(data: TypedBuffer, dest: Rank, tag: Tag, comm: WithHandle<CommObject>) -> Result {
    Outgoing::new(data, dest, tag, &comm)?.buffered(&comm, comm.handle())
}

#[inline(always)]
pub fn isend(data: TypedBuffer, dest: Rank, tag: Tag, comm: WithHandle<CommObject>, request: NewRequest) -> Result {
    if let Some(dest) = comm.peer(dest)?
        && let Some(data) = data.plain()
    {
        return give_request(comm.start_plain_send(&data, dest, tag.0, 0, Delivery::Standard)?, comm, request);
    }
    slow_path(move || Outgoing::new(data, dest, tag, &comm)?.immediate(comm, Delivery::Standard, request))
}

pub fn issend(data: TypedBuffer, dest: Rank, tag: Tag, comm: WithHandle<CommObject>, request: NewRequest) -> Result {
    Outgoing::new(data, dest, tag, &comm)?.immediate(comm, Delivery::Synchronous, request)
}

pub fn irsend(data: TypedBuffer, dest: Rank, tag: Tag, comm: WithHandle<CommObject>, request: NewRequest) -> Result {
    if Instrument::Check.is_on() {
        return Outgoing::new(data, dest, tag, &comm)?.ready().immediate(comm, Delivery::Standard, request);
    }
    isend(data, dest, tag, comm, request)
}

pub fn ibsend(data: TypedBuffer, dest: Rank, tag: Tag, comm: WithHandle<CommObject>, request: NewRequest) -> Result {
    bsend(data, dest, tag, comm)?;
    request.set(COMPLETED_SEND)
}

pub fn send_init(
    data: TypedBuffer,
    dest: Rank,
    tag: Tag,
    comm: WithHandle<CommObject>,
    request: Out<RequestObject>,
) -> Result {
    request.set(Outgoing::new(data, dest, tag, &comm)?.persistent(comm, Delivery::Standard))
}

pub fn ssend_init(
    data: TypedBuffer,
    dest: Rank,
    tag: Tag,
    comm: WithHandle<CommObject>,
    request: Out<RequestObject>,
) -> Result {
    request.set(Outgoing::new(data, dest, tag, &comm)?.persistent(comm, Delivery::Synchronous))
}

pub fn rsend_init(
    data: TypedBuffer,
    dest: Rank,
    tag: Tag,
    comm: WithHandle<CommObject>,
    request: Out<RequestObject>,
) -> Result {
    request.set(Outgoing::new(data, dest, tag, &comm)?.ready().persistent(comm, Delivery::Standard))
}

pub fn bsend_init(
    data: TypedBuffer,
    dest: Rank,
    tag: Tag,
    comm: WithHandle<CommObject>,
    request: Out<RequestObject>,
) -> Result {
    let outgoing = Outgoing::new(data, dest, tag, &comm)?;
    let handle = comm.handle();
    let comm = Arc::clone(&comm);
    let start = move || {
        outgoing.buffered(&comm, handle)?;
        Ok(nothing_to_do())
    };
    request.set(RequestObject::persistent(start, handle))
}

/// The checked arguments of a send.
pub(super) struct Outgoing {
    pub data: Buffer,
    /// `None` for `MPI_PROC_NULL`.
    pub dest: Option<u32>,
    pub tag: u32,
    immediate: u32,
}

impl Outgoing {
    #[inline(always)]
    pub fn new(buffer: TypedBuffer, dest: Rank, tag: Tag, comm: &CommObject) -> Result<Outgoing> {
        let data = buffer.get()?;
        let dest = comm.peer(dest)?;
        Ok(Outgoing { data, dest, tag: tag.0, immediate: 0 })
    }

    /// Only `--check` tells a ready send from a standard one.
    fn ready(self) -> Outgoing {
        Outgoing { immediate: Stamp::READY_SEND, ..self }
    }

    /// Gives `None` if the send is already complete.
    #[inline(always)]
    pub fn start(&self, comm: &Arc<Comm>, delivery: Delivery) -> Result<Option<Request>> {
        let Some(dest) = self.dest else { return Ok(None) };
        comm.start_send(&self.data, dest, self.tag, self.immediate, delivery)
    }

    #[inline(always)]
    fn blocking(self, comm: &CommObject, delivery: Delivery) -> Result {
        let Some(dest) = self.dest else { return Ok(()) };
        comm.send(&self.data, dest, self.tag, self.immediate, delivery)
    }

    #[inline(always)]
    fn immediate(self, comm: WithHandle<CommObject>, delivery: Delivery, request: NewRequest) -> Result {
        give_request(self.start(&comm, delivery)?, comm, request)
    }

    fn persistent(self, comm: WithHandle<CommObject>, delivery: Delivery) -> RequestObject {
        let handle = comm.handle();
        let comm = Arc::clone(&comm);
        RequestObject::persistent(move || Ok(self.start(&comm, delivery)?.unwrap_or_else(nothing_to_do)), handle)
    }

    fn buffered(&self, comm: &Comm, handle: Handle<kind::Comm>) -> Result {
        let Some(dest) = self.dest else { return Ok(()) };
        let buffer = attached_buffer(handle).or_else(|| BufferSlot::of_process().get());
        let buffer = buffer.ok_or_else(|| error!(Buffer, "no buffer is attached; call MPI_Buffer_attach first"))?;
        buffer.send(comm, &self.data, dest, self.tag)
    }
}

/// The buffer of a communicator, or else that of its session. A persistent request may outlive the handle.
fn attached_buffer(comm: Handle<kind::Comm>) -> Option<Arc<SendBuffer>> {
    let (own, session) = CommObject::table().inspect(comm, |comm| (comm.buffer.get(), comm.session))?;
    if own.is_some() || session.is_null() {
        return own;
    }
    SessionObject::table().inspect(session, |session| session.buffer.get())?
}

#[inline(always)]
fn give_request(operation: Option<Request>, comm: WithHandle<CommObject>, request: NewRequest) -> Result {
    // Each arm stores for itself: a result that went through memory would wait for the store to the peer's ring.
    match operation {
        None => request.set(COMPLETED_SEND),
        Some(operation) => request.set(RequestObject::table().insert(RequestObject::new(operation, comm.handle()))?),
    }
}

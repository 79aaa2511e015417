//! Sends in every mode.

use std::sync::Arc;

use tutti_base::{Result, error};
use tutti_core::{Comm, Delivery, Outcome, Request, SendBuffer};
use tutti_datatype::Buffer;

use crate::argument::Out;
use crate::argument::Rank;
use crate::handle::{Handle, Object, WithHandle, kind};
use crate::instrument::audit::{Audit, Release};
use crate::instrument::{is_checking, signature};
use crate::objects::{
    BufferSlot, COMPLETED_SEND, CommObject, Operation, RequestObject, SessionObject, Tag, TypedBuffer, report_outcome,
};
use crate::slow_path::slow_path;

pub use self::{isend as irsend, send as rsend, send_init as rsend_init};

type NewRequest<'a> = Out<'a, Handle<kind::Request>>;

#[inline(always)]
pub fn send(data: TypedBuffer, dest: Rank, tag: Tag, comm: &CommObject) -> Result {
    match (comm.peer(dest)?, data.plain()) {
        (Some(dest), Some(data)) => comm.send(&data, dest, tag.0, signature::ANY, Delivery::Standard),
        _ => slow_path(move || Outgoing::new(data, dest, tag, comm)?.blocking(comm, Delivery::Standard)),
    }
}

pub fn ssend(data: TypedBuffer, dest: Rank, tag: Tag, comm: &CommObject) -> Result {
    Outgoing::new(data, dest, tag, comm)?.blocking(comm, Delivery::Synchronous)
}

pub fn bsend(data: TypedBuffer, dest: Rank, tag: Tag, comm: WithHandle<CommObject>) -> Result {
    Outgoing::new(data, dest, tag, &comm)?.buffered(&comm, comm.handle())
}

#[inline(always)]
pub fn isend(data: TypedBuffer, dest: Rank, tag: Tag, comm: WithHandle<CommObject>, request: NewRequest) -> Result {
    match (comm.peer(dest)?, data.plain()) {
        (Some(dest), Some(data)) => {
            let started = comm.start_send(&data, dest, tag.0, signature::ANY, Delivery::Standard)?;
            give_request(started.map(Operation::from), comm, request)
        }
        _ => slow_path(move || Outgoing::new(data, dest, tag, &comm)?.immediate(comm, Delivery::Standard, request)),
    }
}

pub fn issend(data: TypedBuffer, dest: Rank, tag: Tag, comm: WithHandle<CommObject>, request: NewRequest) -> Result {
    Outgoing::new(data, dest, tag, &comm)?.immediate(comm, Delivery::Synchronous, request)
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
        Ok(Operation::done())
    };
    request.set(RequestObject::persistent(start, handle))
}

/// The checked arguments of a send.
pub(super) struct Outgoing {
    pub data: Buffer,
    /// `None` for `MPI_PROC_NULL`.
    pub dest: Option<u32>,
    pub tag: u32,
    pub signature: u32,
}

impl Outgoing {
    #[inline(always)]
    pub fn new(buffer: TypedBuffer, dest: Rank, tag: Tag, comm: &CommObject) -> Result<Outgoing> {
        let data = buffer.get()?;
        let dest = comm.peer(dest)?;
        let signature = if is_checking() { signature::of(&buffer.datatype(), data.len()) } else { signature::ANY };
        Ok(Outgoing { data, dest, tag: tag.0, signature })
    }

    /// Gives `None` if the send is already complete.
    #[inline(always)]
    pub fn start(&self, comm: &Arc<Comm>, delivery: Delivery) -> Result<Option<Operation>> {
        let Some(dest) = self.dest else { return Ok(None) };
        if is_checking() {
            return Ok(Some(self.start_audited(comm, dest, delivery)?));
        }
        Ok(comm.start_send(&self.data, dest, self.tag, self.signature, delivery)?.map(Operation::from))
    }

    /// Under `--check`, a copy is sent, and every send waits for its receive.
    #[cold]
    fn start_audited(&self, comm: &Arc<Comm>, dest: u32, delivery: Delivery) -> Result<Operation> {
        let copy = self.data.try_snapshot()?;
        let started = comm.start_send(&copy.clone().into(), dest, self.tag, self.signature, Delivery::Synchronous)?;
        let release = if delivery == Delivery::Standard { Some(Release::new(comm.runtime())) } else { None };
        Ok(Operation {
            request: started.unwrap_or_else(|| Request::done(Outcome::default())),
            audit: Some(Audit::of_send(&self.data, copy, release)),
        })
    }

    #[inline(always)]
    fn blocking(self, comm: &CommObject, delivery: Delivery) -> Result {
        match self.start(comm, delivery)? {
            Some(operation) => report_outcome(operation.wait(comm), None),
            None => Ok(()),
        }
    }

    #[inline(always)]
    fn immediate(self, comm: WithHandle<CommObject>, delivery: Delivery, request: NewRequest) -> Result {
        give_request(self.start(&comm, delivery)?, comm, request)
    }

    fn persistent(self, comm: WithHandle<CommObject>, delivery: Delivery) -> RequestObject {
        let handle = comm.handle();
        let comm = Arc::clone(&comm);
        RequestObject::persistent(move || Ok(self.start(&comm, delivery)?.unwrap_or_else(Operation::done)), handle)
    }

    fn buffered(&self, comm: &Comm, handle: Handle<kind::Comm>) -> Result {
        let Some(dest) = self.dest else { return Ok(()) };
        let buffer = attached_buffer(handle).or_else(|| BufferSlot::of_process().get());
        let buffer = buffer.ok_or_else(|| error!(Buffer, "no buffer is attached; call MPI_Buffer_attach first"))?;
        buffer.send(comm, &self.data, dest, self.tag, self.signature)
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
fn give_request(operation: Option<Operation>, comm: WithHandle<CommObject>, request: NewRequest) -> Result {
    // Each arm stores for itself: a result that went through memory would wait for the store to the peer's ring.
    match operation {
        None => request.set(COMPLETED_SEND),
        Some(operation) => request.set(RequestObject::table().insert(RequestObject::new(operation, comm.handle()))?),
    }
}

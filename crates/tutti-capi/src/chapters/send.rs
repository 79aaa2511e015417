//! Sends in every mode, and the buffers of buffered ones.

use std::sync::Arc;

use tutti_core::{Comm, Delivery, Outcome, Request, SendBuffer};
use tutti_datatype::Buffer;

use crate::instrument::{check, is_checking};
use crate::prelude::*;

pub use self::{isend as irsend, send as rsend, send_init as rsend_init};

/// The checked arguments of a send.
pub(crate) struct Outgoing {
    pub data: Buffer,
    /// `None` for `MPI_PROC_NULL`.
    pub to: Option<u32>,
    pub tag: u32,
    /// Under `--check`, a hash of the type signature.
    pub note: u32,
}

impl Outgoing {
    #[inline(always)]
    pub(crate) fn new(
        buf: Buf,
        count: Count,
        datatype: &Datatype,
        to: i32,
        tag: Tag,
        comm: &CommObject,
    ) -> Result<Outgoing> {
        let (data, to) = (buf.typed(count, datatype)?, comm.peer(to)?);
        let note = if is_checking() { check::signature(datatype, data.len()) } else { 0 };
        Ok(Outgoing { data, to, tag: tag.0, note })
    }

    /// Gives `None` if the send is already complete.
    #[inline(always)]
    pub(crate) fn start(&self, comm: &Arc<Comm>, delivery: Delivery) -> Result<Option<Active>> {
        match self.to {
            Some(to) if is_checking() => check::start_send(comm, self, to, delivery).map(Some),
            Some(to) => Ok(comm.start_send(&self.data, to, self.tag, self.note, delivery)?.map(Active::from)),
            None => Ok(None),
        }
    }

    #[inline(always)]
    fn blocking(self, comm: &CommObject, delivery: Delivery) -> Result {
        let Some(active) = self.start(comm, delivery)? else { return Ok(()) };
        report(super::requests::wait_for(active, comm), None)
    }

    #[inline(always)]
    fn immediate(self, comm: Live<CommObject>, delivery: Delivery, request: Out<Handle<kind::Request>>) -> Result {
        register(self.start(&comm, delivery)?, comm, request)
    }

    fn persistent(self, comm: Live<CommObject>, delivery: Delivery, request: Out<RequestObject>) -> Result {
        let own = Arc::clone(&comm);
        let start = move || Ok(self.start(&own, delivery)?.unwrap_or_else(done));
        request.set(RequestObject::inactive(Nature::Persistent(Box::new(start)), comm.handle))
    }

    /// The communicator's own buffer comes first, then its session's, and then the process's.
    fn buffered(&self, comm: &Comm, handle: Handle<kind::Comm>) -> Result {
        let Some(to) = self.to else { return Ok(()) };
        let of_session = |comm: &CommObject| comm.session.object::<SessionObject>().ok()?.buffer.get();
        let own = handle.object::<CommObject>().ok().and_then(|comm| comm.buffer.get().or_else(|| of_session(comm)));
        let buffer: Option<Arc<SendBuffer>> = own.or_else(|| BufferSlot::of_process().get());
        let buffer = buffer.ok_or_else(|| error!(Buffer, "no buffer is attached; call MPI_Buffer_attach first"))?;
        buffer.send(comm, &self.data, to, self.tag, self.note)
    }
}

#[inline(always)]
fn register(active: Option<Active>, comm: Live<CommObject>, request: Out<Handle<kind::Request>>) -> Result {
    // A result that went through memory would be read back only after the store to the peer's ring.
    match active {
        None => request.set(DONE),
        Some(active) => request.set(RequestObject::table().insert(RequestObject::new(active, comm.handle))?),
    }
}

fn done() -> Active {
    Request::done(Outcome::default()).into()
}

#[inline(always)]
pub fn send(buf: Buf, count: Count, datatype: &Datatype, to: i32, tag: Tag, comm: &CommObject) -> Result {
    match (comm.peer(to)?, buf.plain(count, datatype)) {
        (Some(to), Some(data)) => comm.send(&data, to, tag.0, 0, Delivery::Standard),
        _ => apart(move || Outgoing::new(buf, count, datatype, to, tag, comm)?.blocking(comm, Delivery::Standard)),
    }
}

pub fn ssend(buf: Buf, count: Count, datatype: &Datatype, to: i32, tag: Tag, comm: &CommObject) -> Result {
    Outgoing::new(buf, count, datatype, to, tag, comm)?.blocking(comm, Delivery::Synchronous)
}

pub fn bsend(buf: Buf, count: Count, datatype: &Datatype, to: i32, tag: Tag, comm: Live<CommObject>) -> Result {
    Outgoing::new(buf, count, datatype, to, tag, &comm)?.buffered(&comm, comm.handle)
}

#[inline(always)]
pub fn isend(
    buf: Buf,
    count: Count,
    datatype: &Datatype,
    to: i32,
    tag: Tag,
    comm: Live<CommObject>,
    request: Out<Handle<kind::Request>>,
) -> Result {
    match (comm.peer(to)?, buf.plain(count, datatype)) {
        (Some(to), Some(data)) => {
            register(comm.start_send(&data, to, tag.0, 0, Delivery::Standard)?.map(Active::from), comm, request)
        }
        _ => apart(move || {
            Outgoing::new(buf, count, datatype, to, tag, &comm)?.immediate(comm, Delivery::Standard, request)
        }),
    }
}

pub fn issend(
    buf: Buf,
    count: Count,
    datatype: &Datatype,
    to: i32,
    tag: Tag,
    comm: Live<CommObject>,
    request: Out<Handle<kind::Request>>,
) -> Result {
    Outgoing::new(buf, count, datatype, to, tag, &comm)?.immediate(comm, Delivery::Synchronous, request)
}

pub fn ibsend(
    buf: Buf,
    count: Count,
    datatype: &Datatype,
    to: i32,
    tag: Tag,
    comm: Live<CommObject>,
    request: Out<Handle<kind::Request>>,
) -> Result {
    bsend(buf, count, datatype, to, tag, comm).and_then(|()| request.set(DONE))
}

pub fn send_init(
    buf: Buf,
    count: Count,
    datatype: &Datatype,
    to: i32,
    tag: Tag,
    comm: Live<CommObject>,
    request: Out<RequestObject>,
) -> Result {
    Outgoing::new(buf, count, datatype, to, tag, &comm)?.persistent(comm, Delivery::Standard, request)
}

pub fn ssend_init(
    buf: Buf,
    count: Count,
    datatype: &Datatype,
    to: i32,
    tag: Tag,
    comm: Live<CommObject>,
    request: Out<RequestObject>,
) -> Result {
    Outgoing::new(buf, count, datatype, to, tag, &comm)?.persistent(comm, Delivery::Synchronous, request)
}

pub fn bsend_init(
    buf: Buf,
    count: Count,
    datatype: &Datatype,
    to: i32,
    tag: Tag,
    comm: Live<CommObject>,
    request: Out<RequestObject>,
) -> Result {
    let (send, own, handle) = (Outgoing::new(buf, count, datatype, to, tag, &comm)?, Arc::clone(&comm), comm.handle);
    request.set(RequestObject::inactive(
        Nature::Persistent(Box::new(move || send.buffered(&own, handle).map(|()| done()))),
        handle,
    ))
}

fn detach(slot: &BufferSlot, address: Out<Pointer>, size: Out<Size>) -> Result {
    let detached = slot.detach()?;
    address.set(detached.0).and(size.set(Size(detached.1)))
}

fn start_flush(slot: &BufferSlot, owner: Owner, request: Out<RequestObject>) -> Result {
    let runtime = runtime()?;
    request.set(RequestObject::new(slot.get().map_or_else(done, |buffer| buffer.start_flush(&runtime).into()), owner))
}

pub fn buffer_attach(buffer: Buf, size: i64) -> Result {
    BufferSlot::of_process().attach(Pointer(buffer.address()), size)
}

pub fn buffer_detach(address: Out<Pointer>, size: Out<Size>) -> Result {
    detach(BufferSlot::of_process(), address, size)
}

pub fn buffer_flush() -> Result {
    BufferSlot::of_process().flush()
}

pub fn buffer_iflush(request: Out<RequestObject>) -> Result {
    start_flush(BufferSlot::of_process(), Owner::Process, request)
}

pub fn comm_attach_buffer(comm: &CommObject, buffer: Buf, size: i64) -> Result {
    comm.buffer.attach(Pointer(buffer.address()), size)
}

pub fn comm_detach_buffer(comm: &CommObject, address: Out<Pointer>, size: Out<Size>) -> Result {
    detach(&comm.buffer, address, size)
}

pub fn comm_flush_buffer(comm: &CommObject) -> Result {
    comm.buffer.flush()
}

pub fn comm_iflush_buffer(comm: Live<CommObject>, request: Out<RequestObject>) -> Result {
    start_flush(&comm.buffer, comm.handle.into(), request)
}

pub fn session_attach_buffer(session: &SessionObject, buffer: Buf, size: i64) -> Result {
    session.buffer.attach(Pointer(buffer.address()), size)
}

pub fn session_detach_buffer(session: &SessionObject, address: Out<Pointer>, size: Out<Size>) -> Result {
    detach(&session.buffer, address, size)
}

pub fn session_flush_buffer(session: &SessionObject) -> Result {
    session.buffer.flush()
}

pub fn session_iflush_buffer(session: Live<SessionObject>, request: Out<RequestObject>) -> Result {
    start_flush(&session.buffer, session.handle.into(), request)
}

//! The buffers of buffered sends.

use tutti_base::Result;

use crate::argument::{Out, Pointer, Size, UntypedBuffer};
use crate::failure::Owner;
use crate::handle::WithHandle;
use crate::objects::{BufferSlot, CommObject, RequestObject, SessionObject, nothing_to_do, runtime};

pub fn buffer_attach(buffer: UntypedBuffer, size: i64) -> Result {
    BufferSlot::of_process().attach(buffer, size)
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

pub fn comm_attach_buffer(comm: &CommObject, buffer: UntypedBuffer, size: i64) -> Result {
    comm.buffer.attach(buffer, size)
}

pub fn comm_detach_buffer(comm: &CommObject, address: Out<Pointer>, size: Out<Size>) -> Result {
    detach(&comm.buffer, address, size)
}

pub fn comm_flush_buffer(comm: &CommObject) -> Result {
    comm.buffer.flush()
}

pub fn comm_iflush_buffer(comm: WithHandle<CommObject>, request: Out<RequestObject>) -> Result {
    start_flush(&comm.buffer, Owner::Comm(comm.handle()), request)
}

pub fn session_attach_buffer(session: &SessionObject, buffer: UntypedBuffer, size: i64) -> Result {
    session.buffer.attach(buffer, size)
}

pub fn session_detach_buffer(session: &SessionObject, address: Out<Pointer>, size: Out<Size>) -> Result {
    detach(&session.buffer, address, size)
}

pub fn session_flush_buffer(session: &SessionObject) -> Result {
    session.buffer.flush()
}

pub fn session_iflush_buffer(session: WithHandle<SessionObject>, request: Out<RequestObject>) -> Result {
    start_flush(&session.buffer, Owner::Session(session.handle()), request)
}

fn detach(slot: &BufferSlot, address: Out<Pointer>, size: Out<Size>) -> Result {
    let memory = slot.detach()?;
    address.set(memory.address(address.abi()))?;
    size.set(Size(memory.size))
}

fn start_flush(slot: &BufferSlot, owner: Owner, request: Out<RequestObject>) -> Result {
    let runtime = runtime()?;
    let operation = match slot.get() {
        Some(buffer) => buffer.start_flush(&runtime),
        None => nothing_to_do(),
    };
    request.set(RequestObject::new(operation, owner))
}

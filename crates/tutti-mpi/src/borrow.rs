//! Lets the core use the user's own memory, or a packed copy if the items need one.
//!
//! The core's buffers have no lifetime. So the `with_` functions are only for one blocking call of the core. Such a call
//! has finished or aborted all use of its buffers when it returns or unwinds, and writes only where MPI says.

use std::sync::Arc;

use tutti_base::Result;
use tutti_core::profile;
use tutti_datatype::Buffer as CoreBuffer;
use tutti_mem::Region;

use crate::buffer::{Buffer, BufferMut};
use crate::element::{Element, Packer, region_for};

#[inline(always)]
pub(crate) fn with_buffers<R>(
    send: &(impl Buffer + ?Sized),
    receive: &mut (impl BufferMut + ?Sized),
    call: impl FnOnce(CoreBuffer, CoreBuffer) -> Result<R>,
) -> Result<R> {
    with_send_buffer(send, |send| with_receive_buffer(receive, |receive| call(send, receive)))
}

#[inline(always)]
pub(crate) fn with_send_buffer<R>(
    data: &(impl Buffer + ?Sized),
    call: impl FnOnce(CoreBuffer) -> Result<R>,
) -> Result<R> {
    // SAFETY: the borrow lasts until `call` is over, and the buffer no longer.
    call(unsafe { send_buffer(data) }?)
}

#[inline(always)]
pub(crate) fn with_receive_buffer<B: BufferMut + ?Sized, R>(
    into: &mut B,
    call: impl FnOnce(CoreBuffer) -> Result<R>,
) -> Result<R> {
    profile::count_bytes(into.item_count() * B::Element::PACKED_SIZE);
    if B::Element::IS_PACKED {
        // SAFETY: the borrow lasts until `call` is over, and the buffer no longer.
        return call(unsafe { into.core_buffer_mut() }?);
    }
    // What the call does not write keeps its value.
    let packed = packed_copy(into)?;
    let result = call(packed.clone().into());
    unpack(&packed, into);
    result
}

/// # Safety
/// As for [`Buffer::core_buffer`].
#[inline(always)]
pub(crate) unsafe fn send_buffer<B: Buffer + ?Sized>(data: &B) -> Result<CoreBuffer> {
    profile::count_bytes(data.item_count() * B::Element::PACKED_SIZE);
    // SAFETY: the caller's promise.
    if B::Element::IS_PACKED { unsafe { data.core_buffer() } } else { Ok(packed_copy(data)?.into()) }
}

/// Starts an operation on a message. It gives the message's owner too, which must be kept until the operation has ended.
pub(crate) fn start_on_owned(
    data: impl Buffer + 'static,
    start: impl FnOnce(&CoreBuffer) -> Result<Option<tutti_core::Request>>,
) -> Result<Option<Owning>> {
    let data = Arc::new(data);
    // SAFETY: nothing can change or move the data, and `Owning` ends the operation before it drops the data.
    let buffer = unsafe { send_buffer(&*data) }?;
    Ok(start(&buffer)?.map(|request| Owning { request, _memory: Some(data) }))
}

/// An operation, with what it uses. The fields are dropped in this order, and dropping the request aborts it.
pub(crate) struct Owning {
    pub request: tutti_core::Request,
    _memory: Option<Arc<dyn Send + Sync>>,
}

impl Owning {
    pub fn new(request: tutti_core::Request, memory: Option<Arc<dyn Send + Sync>>) -> Owning {
        Owning { request, _memory: memory }
    }
}

pub(crate) fn packed_copy<B: Buffer + ?Sized>(data: &B) -> Result<Region> {
    let region = region_for::<B::Element>(data.item_count())?;
    let mut packer = Packer::new(&region);
    data.for_each_run(&mut |items| packer.pack(items));
    Ok(region)
}

pub(crate) fn unpack(packed: &Region, into: &mut (impl BufferMut + ?Sized)) {
    let mut packer = Packer::new(packed);
    into.for_each_run_mut(&mut |items| packer.unpack(items));
}

//! Lets the core use the user's own memory.
//!
//! The core takes regions, which have no lifetime. So the `with_` functions are only for one blocking call of the core.
//! Such a call has finished or aborted all use of its buffers when it returns or unwinds, and writes only where MPI says.

use std::sync::Arc;

use tutti_datatype::Buffer;
use tutti_mem::Region;

use crate::data::Data;
use crate::plain::{Plain, bytes_of};

#[inline]
pub(crate) fn with_regions<I: Plain, O: Plain, R>(
    send: &[I],
    receive: &mut [O],
    call: impl FnOnce(Region, Region) -> R,
) -> R {
    // SAFETY: both borrows last until `call` is over, and the regions no longer.
    unsafe { call(readable(send), writable(receive)) }
}

#[inline]
pub(crate) fn with_send_buffer<T: Plain, R>(items: &[T], call: impl FnOnce(Buffer) -> R) -> R {
    // SAFETY: the borrow lasts until `call` is over, and the region no longer.
    call(unsafe { readable(items) }.into())
}

#[inline]
pub(crate) fn with_receive_buffer<T: Plain, R>(items: &mut [T], call: impl FnOnce(Buffer) -> R) -> R {
    // SAFETY: the borrow lasts until `call` is over, and the region no longer.
    call(unsafe { writable(items) }.into())
}

/// # Safety
/// The items must outlive the region, which must only be read.
#[inline]
pub(crate) unsafe fn readable<T: Plain>(items: &[T]) -> Region {
    // SAFETY: the caller's promise.
    unsafe { Region::from_raw(items.as_ptr().cast_mut().cast(), size_of_val(items)) }
}

/// # Safety
/// The items must outlive the region, and nothing else may use them meanwhile.
#[inline]
pub(crate) unsafe fn writable<T: Plain>(items: &mut [T]) -> Region {
    // SAFETY: the caller's promise.
    unsafe { Region::from_raw(items.as_mut_ptr().cast(), size_of_val(items)) }
}

/// A buffer that keeps a message alive. It must only be read.
pub(crate) fn owning_send_buffer(data: impl Data + 'static) -> Buffer {
    let data = Arc::new(data);
    let bytes = bytes_of(data.items());
    // SAFETY: the region owns the data, which nothing can change, and a send only reads.
    unsafe { Region::owned_by(data.clone(), bytes.as_ptr().cast_mut(), bytes.len()) }.into()
}

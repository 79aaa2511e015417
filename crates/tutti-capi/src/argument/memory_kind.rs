//! Finds out whether a buffer is on the host or on a GPU.

use std::ptr;
use std::sync::Arc;

use tutti_base::Result;
use tutti_datatype::{Buffer, Datatype};
use tutti_mem::Device;
use tutti_vendor::gpu;

const PAGE: usize = 4096;

/// `count` items whose origin is `displacement` bytes from `start`, which is 0 for `MPI_BOTTOM`.
///
/// # Safety
/// As for [`Buffer::from_raw`].
#[inline]
pub unsafe fn buffer_at(start: usize, displacement: isize, count: usize, datatype: &Datatype) -> Result<Buffer> {
    let origin = start.wrapping_add_signed(displacement);
    let device = if gpu::may_be_in_use() { find_device(origin, start == 0, count, datatype)? } else { None };
    let origin = ptr::with_exposed_provenance_mut(origin);
    // SAFETY: the caller's promise.
    unsafe {
        match device {
            None => Buffer::from_raw(origin, count, datatype),
            Some(device) => Buffer::on_device(device, origin, count, datatype),
        }
    }
}

/// Only absolute addresses may lead into different objects (MPI 5.0, section 5.1.12). If one of those is on a device,
/// its driver copies them all.
#[inline(never)]
fn find_device(origin: usize, is_absolute: bool, count: usize, datatype: &Datatype) -> Result<Option<Arc<Device>>> {
    let len = datatype.size_of(count)?;
    if len == 0 {
        return Ok(None);
    }
    if !is_absolute {
        return gpu::find_device([origin.wrapping_add_signed(datatype.true_bounds().start)]);
    }
    let mut page = None;
    let addresses = datatype.cursor(0, len)?.map(|(offset, _)| origin.wrapping_add_signed(offset));
    gpu::find_device(addresses.filter(|address| page.replace(address / PAGE) != Some(address / PAGE)))
}

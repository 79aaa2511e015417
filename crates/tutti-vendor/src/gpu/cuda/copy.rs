//! Puts copies on a stream, with as few calls as the driver allows.

use tutti_base::Result;
use tutti_mem::{Copy2d, MemoryKind, Pitched};

use super::api::{call, check};
use super::sys;

/// A copy of up to so many rows is better made as part of a batch, and fewer such copies are not worth one.
const FEW: usize = 4;

/// # Safety
/// The stream's context is current, and the copies stay valid until the stream has made them.
pub(super) unsafe fn enqueue(
    functions: &sys::Functions,
    batch: Option<&sys::Batch>,
    copies: &[Copy2d],
    stream: sys::CUstream,
) -> Result {
    let is_small = |copy: &&Copy2d| copy.rows <= FEW;
    let batch = batch.filter(|_| copies.iter().filter(is_small).count() > FEW);
    // SAFETY: the caller's promise.
    let is_batched = batch.is_some_and(|batch| unsafe { enqueue_batch(batch, copies.iter().filter(is_small), stream) });
    for copy in copies.iter().filter(|copy| !is_batched || !is_small(copy)) {
        // SAFETY: the caller's promise.
        unsafe { enqueue_one(functions, copy, stream) }?;
    }
    Ok(())
}

unsafe fn enqueue_one(functions: &sys::Functions, copy: &Copy2d, stream: sys::CUstream) -> Result {
    if copy.rows > 1 {
        // SAFETY: the caller's promise.
        let code = unsafe { (functions.cuMemcpy2DAsync_v2)(&parameters(copy), stream) };
        // The driver refuses a huge pitch, and rows in several allocations. Both mean that there are few rows.
        let is_on_host = |side: Pitched| side.kind == MemoryKind::Host;
        if code != sys::CUDA_ERROR_INVALID_VALUE || !(is_on_host(copy.source) || is_on_host(copy.target)) {
            return check(functions, "cuMemcpy2DAsync", code);
        }
    }
    for row in 0..copy.rows {
        let target = row_address(copy.target, row);
        // SAFETY: the caller's promise.
        unsafe { call!(functions, cuMemcpyAsync(target, row_address(copy.source, row), copy.row_len, stream)) }?;
    }
    Ok(())
}

/// Says false if the driver refuses. Single copies then either work, or show why.
unsafe fn enqueue_batch<'a>(
    batch: &sys::Batch,
    copies: impl Iterator<Item = &'a Copy2d>,
    stream: sys::CUstream,
) -> bool {
    let mut targets = Vec::new();
    let mut sources = Vec::new();
    let mut lens = Vec::new();
    for copy in copies {
        for row in 0..copy.rows {
            targets.push(row_address(copy.target, row));
            sources.push(row_address(copy.source, row));
            lens.push(copy.row_len);
        }
    }
    let mut attributes =
        sys::CUmemcpyAttributes_st { srcAccessOrder: sys::CU_MEMCPY_SRC_ACCESS_ORDER_STREAM, ..Default::default() };
    let mut first_with_attributes = 0;
    let mut failed_index = 0;
    // SAFETY: the three lists are equally long, and the caller vouches for the copies.
    let code = unsafe {
        (batch.cuMemcpyBatchAsync)(
            targets.as_mut_ptr(),
            sources.as_mut_ptr(),
            lens.as_mut_ptr(),
            lens.len(),
            &mut attributes,
            &mut first_with_attributes,
            1,
            &mut failed_index,
            stream,
        )
    };
    code == sys::CUDA_SUCCESS
}

fn row_address(side: Pitched, row: usize) -> sys::CUdeviceptr {
    (side.start + row * side.pitch) as u64
}

fn parameters(copy: &Copy2d) -> sys::CUDA_MEMCPY2D_st {
    // A datatype of absolute addresses may have some of its parts on the host.
    let memory_type = |side: Pitched| match side.kind {
        MemoryKind::Host => sys::CU_MEMORYTYPE_HOST,
        MemoryKind::Device(_) => sys::CU_MEMORYTYPE_UNIFIED,
    };
    sys::CUDA_MEMCPY2D_st {
        srcXInBytes: 0,
        srcY: 0,
        srcMemoryType: memory_type(copy.source),
        srcHost: copy.source.start,
        srcDevice: copy.source.start as u64,
        srcArray: 0,
        srcPitch: copy.source.pitch,
        dstXInBytes: 0,
        dstY: 0,
        dstMemoryType: memory_type(copy.target),
        dstHost: copy.target.start,
        dstDevice: copy.target.start as u64,
        dstArray: 0,
        dstPitch: copy.target.pitch,
        WidthInBytes: copy.row_len,
        Height: copy.rows,
    }
}

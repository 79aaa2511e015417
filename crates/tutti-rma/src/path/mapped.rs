//! The path to memory that the origin can address. Each operation is complete when its call returns.

use tutti_base::Result;
use tutti_core::Comm;
use tutti_datatype::Buffer;
use tutti_mem::Region;

use crate::batch::{Batch, Refusal, execute};
use crate::lock::LockWords;
use crate::memory::Exposed;
use crate::op::Operation;

/// The operation is known to lie within `memory`.
#[inline(always)]
pub(super) fn access(comm: &Comm, memory: &Region, locks: &LockWords, operation: &Operation) -> Result {
    let _atomics = if operation.action.is_atomic() { Some(locks.lock_atomics(comm)?) } else { None };
    match (operation.origin.contiguous(), operation.contiguous_offset()) {
        (Some(origin), Some(offset)) => {
            operation.apply_to_bytes(origin.view(), memory.span().slice(offset as usize, operation.len));
        }
        _ => operation.apply(&Buffer::within(memory, operation.offset, operation.count, operation.datatype)?),
    }
    Ok(())
}

/// An access to this process's own window, if that is dynamic or on a device.
#[inline(never)]
pub(super) fn access_attached(comm: &Comm, memory: &Exposed, locks: &LockWords, operation: &Operation) -> Result {
    let _atomics = if operation.action.is_atomic() { Some(locks.lock_atomics(comm)?) } else { None };
    let footprint = operation.datatype.footprint(operation.count)?;
    let enclosing = memory.find_anywhere(operation.offset.wrapping_add(footprint.start), footprint.len());
    if let Some(target) = enclosing.and_then(|run| run.items(-footprint.start, operation.count, operation.datatype)) {
        operation.apply(&target);
        return target.device_status();
    }
    // Its runs may lie in different regions.
    let mut batch = Batch::default();
    let mut done = 0;
    while done < operation.len {
        done = batch.add(operation, done)?;
        let (records, results) = batch.records_and_results();
        execute(records, results, memory).map_err(|refusal| Refusal::explain(refusal, operation.rank))?;
        batch.finish()?;
    }
    Ok(())
}

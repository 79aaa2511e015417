//! Copies from device to device, within a process or from another one of the host.
//!
//! They serve where either side is one run, or both have the same shape.

use std::sync::Arc;

use tutti_base::{ProcessId, Result};
use tutti_mem::{Copy2d, Copying, Export, Import};
use zerocopy::{FromBytes, IntoBytes};

use super::pipeline::Items;
use super::rows::{Rows, rows_of};

/// A layout that takes more copies than this goes through the host, where there are better ways to move short runs.
const MOST_COPIES: usize = 256;

/// A copy from another process. Dropping it waits for its end.
pub struct DeviceCopy {
    /// It is dropped first, as it uses the rest.
    copying: Copying,
    _source: Arc<Import>,
    _target: Arc<dyn Send + Sync>,
}

impl DeviceCopy {
    /// `None` while it is under way.
    pub fn poll(&mut self) -> Option<Result> {
        self.copying.is_over().then(|| self.copying.wait())
    }
}

/// Copies all of `source` to the start of `target`, and says whether that has worked.
///
/// # Safety
/// Each must be valid on its device.
pub(in crate::buffer) unsafe fn copy_directly(source: Items, target: Items) -> bool {
    if source.device.kind() != target.device.kind() {
        return false;
    }
    let len = source.layout.size;
    // SAFETY: the caller's promise.
    let started = regular_rows(source, len).and_then(|list| unsafe { start(&list, target, len) });
    started.is_some_and(|mut copying| copying.wait().is_ok())
}

/// What another process needs to read the items: their allocation, and then their rows, counted from its start.
pub(super) fn describe(items: Items) -> Option<Vec<u8>> {
    let mut list = regular_rows(items, items.layout.size)?;
    let export = items.device.export(list[0].first.address)?;
    for rows in &mut list {
        rows.first.address = rows.first.address.wrapping_sub(export.start);
    }
    let is_inside = list.iter().all(|rows| end_of(rows).is_some_and(|end| end <= export.len));
    (is_inside && items.device.await_program().is_ok()).then(|| [export.as_bytes(), list.as_bytes()].concat())
}

/// Starts to copy the `len` bytes that another process has described to the start of `target`.
///
/// # Safety
/// `keeper` must keep `target` valid.
pub(in crate::buffer) unsafe fn start_import(
    owner: ProcessId,
    description: &[u8],
    len: usize,
    target: Items,
    keeper: Arc<dyn Send + Sync>,
) -> Option<DeviceCopy> {
    let (export, rest) = Export::read_from_prefix(description).ok()?;
    let mut list = Vec::new();
    for bytes in rest.chunks(size_of::<Rows>()) {
        let rows = Rows::read_from_bytes(bytes).ok()?;
        if end_of(&rows)? > export.len || packed_end_of(&rows)? > len {
            return None;
        }
        list.push(rows);
    }
    let source = target.device.import(owner, &export)?;
    for rows in &mut list {
        rows.first.address += source.address();
    }
    // SAFETY: the rows are inside the import, which the copy keeps, as it does the target.
    let copying = unsafe { start(&list, target, len) }?;
    Some(DeviceCopy { copying, _source: source, _target: keeper })
}

/// The first `len` bytes, if they take few copies, and no help from the host.
fn regular_rows(items: Items, len: usize) -> Option<Vec<Rows>> {
    rows_of(items.layout, items.origin, 0..len, MOST_COPIES).filter(|list| !list.iter().any(Rows::is_falling))
}

/// # Safety
/// `from`, which has `len` packed bytes, and `target` must be valid on the latter's device until the copy is over.
unsafe fn start(from: &[Rows], target: Items, len: usize) -> Option<Copying> {
    let kind = target.device.kind();
    let to = regular_rows(target, len)?;
    let copy = |shape: &Rows, source, target| Copy2d { source, target, row_len: shape.len, rows: shape.repeat.count };
    let copies: Vec<Copy2d> = match (from, &to[..]) {
        ([run], _) if run.len == len => {
            to.iter().map(|rows| copy(rows, rows.in_stream(kind, run.first.address), rows.in_memory(kind))).collect()
        }
        (_, [run]) if run.len == len => {
            from.iter().map(|rows| copy(rows, rows.in_memory(kind), rows.in_stream(kind, run.first.address))).collect()
        }
        _ if from.iter().map(shape_of).eq(to.iter().map(shape_of)) => {
            from.iter().zip(&to).map(|(from, to)| copy(to, from.in_memory(kind), to.in_memory(kind))).collect()
        }
        _ => return None,
    };
    // SAFETY: the caller's promise.
    unsafe { target.device.start(&copies) }.ok()
}

/// Which packed bytes the rows hold.
fn shape_of(rows: &Rows) -> [usize; 4] {
    [rows.first.packed, rows.len, rows.repeat.count, rows.repeat.packed_stride]
}

fn end_of(rows: &Rows) -> Option<usize> {
    end_of_series(rows, rows.first.address, usize::try_from(rows.repeat.stride).ok()?)
}

fn packed_end_of(rows: &Rows) -> Option<usize> {
    end_of_series(rows, rows.first.packed, rows.repeat.packed_stride)
}

fn end_of_series(rows: &Rows, start: usize, stride: usize) -> Option<usize> {
    rows.repeat.count.checked_sub(1)?.checked_mul(stride)?.checked_add(start)?.checked_add(rows.len)
}

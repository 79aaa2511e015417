//! Executes a batch on this process's memory. Whatever the batch holds, nothing outside the window is touched.

use tutti_datatype::{Reducer, Series};
use tutti_mem::{Region, Span, View};

use super::on_device;
use super::record::{Record, Records, Refusal};
use crate::memory::Exposed;
use crate::op::Action;

/// A record that is out of range does not stop the others. The caller holds the atomics lock, if any record needs it.
#[inline]
pub(crate) fn execute(batch: View, results: Span, memory: &Exposed) -> Result<(), Refusal> {
    let mut outcome = Ok(());
    let mut fetched = 0;
    for record in Records::new(batch) {
        let record = record?;
        if record.operands_follow || record.results_len() > results.len() - fetched {
            return Err(Refusal::Malformed);
        }
        outcome = outcome.and(execute_record(&record, results.slice(fetched, record.results_len()), memory));
        fetched += record.results_len();
    }
    outcome
}

#[inline(always)]
fn execute_record(record: &Record, results: Span, memory: &Exposed) -> Result<(), Refusal> {
    let reducer = record.reducer()?;
    if !record.is_contiguous() {
        return execute_scattered(record, results, memory, reducer.as_ref());
    }
    let Some(target) = memory.find(record.offset, record.len) else {
        return if memory.may_be_on_device() {
            on_device::execute(record, results, memory, reducer.as_ref())
        } else {
            Err(Refusal::OutOfRange)
        };
    };
    record.apply(0, target.span(), results, reducer.as_ref());
    Ok(())
}

#[inline(never)]
fn execute_scattered(
    record: &Record,
    results: Span,
    memory: &Exposed,
    reducer: Option<&Reducer>,
) -> Result<(), Refusal> {
    if record.action == Action::CompareAndSwap {
        return Err(Refusal::Malformed);
    }
    if memory.may_be_on_device() {
        return on_device::execute(record, results, memory, reducer);
    }
    if reducer.is_none_or(|reducer| record.series().all(|series| series.len.is_multiple_of(reducer.unit()))) {
        return for_each_run(record, memory, |position, run| record.apply(position, run, results, reducer));
    }
    // The padding of a pair such as `MPI_SHORT_INT` splits its items between runs.
    let packed = Region::scratch(record.len);
    for_each_run(record, memory, |position, run| packed.span().slice(position, run.len()).copy_from(run.view()))?;
    record.apply(0, packed.span(), results, reducer);
    for_each_run(record, memory, |position, run| run.copy_from(packed.view().slice(position, run.len())))
}

/// `visit` gets each run's position in the record's packed bytes, and its memory.
#[inline(always)]
fn for_each_run(record: &Record, memory: &Exposed, mut visit: impl FnMut(usize, Span)) -> Result<(), Refusal> {
    let mut position = 0;
    for series in record.series() {
        if series.len == 0 || series.count == 0 || series.len * series.count > record.len - position {
            return Err(Refusal::Malformed);
        }
        let enclosing = bounds(series).and_then(|(low, len)| Some((low, memory.find(low, len)?)));
        for offset in series.offsets() {
            match &enclosing {
                Some((low, region)) => visit(position, region.span().slice(offset.abs_diff(*low), series.len)),
                None => visit(position, memory.find(offset, series.len).ok_or(Refusal::OutOfRange)?.span()),
            }
            position += series.len;
        }
    }
    if position == record.len { Ok(()) } else { Err(Refusal::Malformed) }
}

/// The lowest offset of a series, and the bytes from there to its highest.
fn bounds(series: Series) -> Option<(isize, usize)> {
    let last = series.offset.checked_add(series.stride.checked_mul(series.count as isize - 1)?)?;
    Some((series.offset.min(last), series.offset.abs_diff(last).checked_add(series.len)?))
}

//! Puts, gets and accumulates. Each body also serves the form with a request.

use tutti_base::{Result, ensure};
use tutti_datatype::{Basic, Buffer, Datatype, Op};
use tutti_mem::{Region, Span};
use tutti_rma::{Access, Action, Target};

use crate::argument::Rank;
use crate::argument::{Count, UntypedBuffer};
use crate::handle::WithHandle;
use crate::objects::{Form, LazyBuffer, OpObject, RequestObject, TargetBuffer, TypedBuffer, WinObject, nothing_to_do};
use crate::slow_path::slow_path;

type Win<'a> = WithHandle<'a, WinObject>;

const ONE: Count = Count(1);

#[inline(always)]
pub fn put(origin: TypedBuffer, target: TargetBuffer, window: Win, form: Form) -> Result {
    if let Some(plain) = PlainCopy::new(origin, target, &window, &form) {
        plain.local.pack(0, plain.remote);
        return Ok(());
    }
    slow_path(move || {
        let access = Access { action: Action::Put, origin: origin.get()?, result: Buffer::EMPTY };
        start(access, target, window, form)
    })
}

#[inline(always)]
pub fn get(result: TypedBuffer, mut target: TargetBuffer, window: Win, form: Form) -> Result {
    if result.count().0 == 0 {
        target.count = Count(0);
    }
    if let Some(plain) = PlainCopy::new(result, target, &window, &form) {
        plain.local.unpack(0, plain.remote.view());
        return Ok(());
    }
    slow_path(move || {
        let access = Access { action: Action::Get, origin: Buffer::EMPTY, result: result.get()? };
        start(access, target, window, form)
    })
}

pub fn accumulate(origin: TypedBuffer, target: TargetBuffer, op: &OpObject, window: Win, form: Form) -> Result {
    let access = Access { action: Action::Accumulate(op.for_window()?), origin: origin.get()?, result: Buffer::EMPTY };
    start(access, target, window, form)
}

pub unsafe fn get_accumulate(
    origin: LazyBuffer,
    result: TypedBuffer,
    target: TargetBuffer,
    op: &OpObject,
    window: Win,
    form: Form,
) -> Result {
    let op = op.for_window()?;
    let origin = if op == Op::NoOp { Buffer::EMPTY } else { origin.get()? };
    start(Access { action: Action::Accumulate(op), origin, result: result.get()? }, target, window, form)
}

#[inline(always)]
pub unsafe fn fetch_and_op(
    origin: UntypedBuffer,
    result: UntypedBuffer,
    datatype: &Datatype,
    rank: Rank,
    displacement: isize,
    op: &OpObject,
    window: Win,
) -> Result {
    let op = op.for_window()?;
    let plain_origin = if op == Op::NoOp { Some(Buffer::EMPTY) } else { origin.plain(ONE, datatype) };
    if let Some(Ok(operands)) = plain_origin.map(Buffer::into_contiguous)
        && let Some(Ok(result)) = result.plain(ONE, datatype).map(Buffer::into_contiguous)
        && let Some(rank) = rank.among(window.comm().size())
        && let target = (Target { rank, displacement, count: 1, datatype })
        && window.accumulate_mapped(op, operands.view(), result.span(), target).is_some()
    {
        return Ok(());
    }
    slow_path(move || {
        let origin = if op == Op::NoOp { Buffer::EMPTY } else { origin.typed(ONE, datatype)? };
        let access = Access { action: Action::Accumulate(op), origin, result: result.typed(ONE, datatype)? };
        start(access, TargetBuffer::new(rank, displacement, ONE, datatype), window, Form::Blocking)
    })
}

pub unsafe fn compare_and_swap(
    new: UntypedBuffer,
    expected: UntypedBuffer,
    result: UntypedBuffer,
    datatype: &Datatype,
    rank: Rank,
    displacement: isize,
    window: Win,
) -> Result {
    let is_allowed = datatype.as_basic().is_some_and(Basic::is_integral);
    ensure!(is_allowed, Type, "the datatype must be a predefined integer, logical or byte");
    let len = datatype.size();
    let mut bytes = [0; 2 * size_of::<u128>()];
    // SAFETY: an integer is no longer than that, and a window keeps no operands of a compare-and-swap.
    let operands = unsafe { Region::from_raw(bytes.as_mut_ptr(), bytes.len()) }.slice(0, 2 * len);
    for (value, offset) in [(new, 0), (expected, len)] {
        let value = value.typed(ONE, datatype)?;
        value.pack(0, operands.span().slice(offset, len));
        value.device_status()?;
    }
    let access =
        Access { action: Action::CompareAndSwap, origin: operands.into(), result: result.typed(ONE, datatype)? };
    start(access, TargetBuffer::new(rank, displacement, ONE, datatype), window, Form::Blocking)
}

#[inline(always)]
fn start(access: Access, target: TargetBuffer, window: Win, form: Form) -> Result {
    let TargetBuffer { rank, displacement, count: Count(count), datatype } = target;
    let rank = window.peer(rank)?;
    if let Some(rank) = rank {
        window.access(&access, Target { rank, displacement, count, datatype })?;
    }
    if let Form::Immediate(request) = form {
        let operation = match rank {
            Some(rank) => window.start_local_flush(rank)?,
            None => nothing_to_do(),
        };
        request.set(RequestObject::new(operation, window.handle()).uncancellable())?;
    }
    Ok(())
}

/// The fast path: a put or a get that is nothing but one copy, to or from mapped memory.
struct PlainCopy<'a> {
    local: Buffer,
    remote: Span<'a>,
}

impl<'a> PlainCopy<'a> {
    #[inline(always)]
    fn new(local: TypedBuffer, target: TargetBuffer, window: &'a WinObject, form: &Form) -> Option<PlainCopy<'a>> {
        let local = local.plain()?;
        let has_same_size = target.datatype.plain_size_of(target.count.0) == Some(local.len());
        let rank = target.rank.among(window.comm().size())?;
        if !has_same_size || !matches!(form, Form::Blocking) {
            return None;
        }
        let remote = window.mapped_bytes(rank, target.displacement, local.len())?;
        Some(PlainCopy { local, remote })
    }
}

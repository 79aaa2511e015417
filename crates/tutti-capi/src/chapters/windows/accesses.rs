//! Puts, gets and accumulates. Each body also serves the form with a request.

use tutti_core::{Outcome, Request};
use tutti_datatype::{Basic, Buffer, Op};
use tutti_mem::{Region, Span};
use tutti_rma::{Access, Action, Target};

use crate::prelude::*;

/// The target's rank, displacement, count and datatype.
type Place<'a> = (i32, isize, Count, &'a Datatype);

#[inline(always)]
fn access(action: Action, origin: Buffer, result: Buffer, place: Place, window: Live<WinObject>, form: Form) -> Result {
    let (rank, displacement, Count(count), datatype) = place;
    let (access, wants_request) = (Access { action, origin, result }, matches!(form, Form::Immediate(_)));
    let started = match window.peer(rank)? {
        Some(rank) => window.access(&access, Target { rank, displacement, count, datatype }, wants_request)?,
        None => None,
    };
    let Form::Immediate(request) = form else { return Ok(()) };
    request.set(
        RequestObject::new(started.unwrap_or_else(|| Request::done(Outcome::default())), window.handle).collective(),
    )
}

/// Both sides of a put or a get that is nothing but one copy.
#[inline(always)]
fn plain_sides<'a>(
    buf: Buf,
    count: Count,
    datatype: &Datatype,
    (rank, displacement, Count(there), layout): Place,
    window: &'a WinObject,
    form: &Form,
) -> Option<(Buffer, Span<'a>)> {
    let own = buf.plain(count, datatype).filter(|own| layout.plain_size_of(there) == Some(own.len()))?;
    let rank =
        u32::try_from(rank).ok().filter(|rank| *rank < window.comm().size() && matches!(form, Form::Blocking))?;
    window.mapped_bytes(rank, displacement, own.len()).map(|target| (own, target))
}

#[inline(always)]
pub fn put(
    origin: Buf,
    count: Count,
    datatype: &Datatype,
    rank: i32,
    displacement: isize,
    there: Count,
    layout: &Datatype,
    window: Live<WinObject>,
    form: Form,
) -> Result {
    let place = (rank, displacement, there, layout);
    match plain_sides(origin, count, datatype, place, &window, &form) {
        Some((origin, target)) => origin.pack(0, target),
        None => apart(move || access(Action::Put, origin.typed(count, datatype)?, Buffer::EMPTY, place, window, form))?,
    }
    Ok(())
}

#[inline(always)]
pub fn get(
    result: Buf,
    count: Count,
    datatype: &Datatype,
    rank: i32,
    displacement: isize,
    there: Count,
    layout: &Datatype,
    window: Live<WinObject>,
    form: Form,
) -> Result {
    let place = (rank, displacement, if count.0 == 0 { count } else { there }, layout);
    match plain_sides(result, count, datatype, place, &window, &form) {
        Some((result, target)) => result.unpack(0, target.view()),
        None => apart(move || access(Action::Get, Buffer::EMPTY, result.typed(count, datatype)?, place, window, form))?,
    }
    Ok(())
}

pub fn accumulate(
    origin: Buf,
    count: Count,
    datatype: &Datatype,
    rank: i32,
    displacement: isize,
    there: Count,
    layout: &Datatype,
    op: &OpObject,
    window: Live<WinObject>,
    form: Form,
) -> Result {
    access(
        Action::Accumulate(op.for_window()?),
        origin.typed(count, datatype)?,
        Buffer::EMPTY,
        (rank, displacement, there, layout),
        window,
        form,
    )
}

pub fn get_accumulate(
    origin: Buf,
    count: Lazy<Count>,
    datatype: Lazy<&Datatype>,
    result: Buf,
    room: Count,
    wanted: &Datatype,
    rank: i32,
    displacement: isize,
    there: Count,
    layout: &Datatype,
    op: &OpObject,
    window: Live<WinObject>,
    form: Form,
) -> Result {
    let op = op.for_window()?;
    let origin = if op == Op::NoOp { Buffer::EMPTY } else { origin.typed(count.get()?, datatype.get()?)? };
    access(
        Action::Accumulate(op),
        origin,
        result.typed(room, wanted)?,
        (rank, displacement, there, layout),
        window,
        form,
    )
}

#[inline(always)]
pub fn fetch_and_op(
    origin: Buf,
    result: Buf,
    datatype: &Datatype,
    rank: i32,
    displacement: isize,
    op: &OpObject,
    window: Live<WinObject>,
) -> Result {
    let (op, one) = (op.for_window()?, Count(1));
    let origin = if op == Op::NoOp { Buffer::EMPTY } else { origin.typed(one, datatype)? };
    access(
        Action::Accumulate(op),
        origin,
        result.typed(one, datatype)?,
        (rank, displacement, one, datatype),
        window,
        Form::Blocking,
    )
}

pub fn compare_and_swap(
    new: Buf,
    expected: Buf,
    result: Buf,
    datatype: &Datatype,
    rank: i32,
    displacement: isize,
    window: Live<WinObject>,
) -> Result {
    let (one, len) = (Count(1), datatype.size());
    ensure!(
        datatype.as_basic().is_some_and(Basic::is_integral),
        Type,
        "the datatype must be a predefined integer, logical or byte"
    );
    let both = Region::scratch(2 * len);
    new.typed(one, datatype)?.pack(0, both.span().slice(0, len));
    expected.typed(one, datatype)?.pack(0, both.span().slice(len, len));
    access(
        Action::CompareAndSwap,
        both.into(),
        result.typed(one, datatype)?,
        (rank, displacement, one, datatype),
        window,
        Form::Blocking,
    )
}

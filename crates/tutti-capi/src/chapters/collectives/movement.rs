//! Collectives that move data as it is.

use tutti_core::{Blocks, Collective, Root};
use tutti_datatype::Buffer;

use super::{Many, Single, check_apart, roles};
use crate::prelude::*;

#[inline(always)]
pub fn barrier(comm: Live<CommObject>, form: Form) -> Result {
    form.run(comm, Collective::Barrier)
}

#[inline(always)]
pub fn bcast(
    buf: Buf,
    count: Lazy<Count>,
    datatype: Lazy<&Datatype>,
    root: i32,
    comm: Live<CommObject>,
    form: Form,
) -> Result {
    let root = comm.root(root)?;
    let data = if root == Root::Beside { Buffer::EMPTY } else { Single(buf, count, datatype).get()? };
    form.run(comm, Collective::Bcast { data, root })
}

/// Which way this process's own block goes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Flow {
    Gather,
    Scatter,
}

/// This process's own block, and the blocks of all ranks if it collects or deals out those.
#[inline(always)]
fn sides(
    mine: Single,
    all: Many,
    comm: &CommObject,
    (has_all, has_mine): (bool, bool),
    flow: Flow,
    form: &Form,
) -> Result<(Option<Buffer>, Blocks)> {
    let has_both = has_all && !comm.is_inter();
    let own = if has_mine { mine.or_in_place(has_both)? } else { None };
    let blocks = if has_all { all.blocks(comm.peers().size())? } else { all.none() };
    if has_both && let Some(own) = &own {
        let rank = comm.rank() as usize;
        let (whole, offset, len) = match &blocks {
            Blocks::Even(whole) => {
                let len = whole.len() / comm.size() as usize;
                (whole, rank * len, len)
            }
            Blocks::Listed(list) => (&list[rank], 0, list[rank].len()),
        };
        if own.len() != len {
            copy_unequal(own, &all.block(rank)?, flow, form)?;
            return Ok((None, blocks));
        }
        if let (Some(own), Some(whole)) = (own.contiguous(), whole.contiguous())
            && own.view().as_ptr().addr() == whole.view().as_ptr().addr() + offset
        {
            check_apart(mine.0, mine.0, len)?;
        }
    }
    Ok((own, blocks))
}

/// Copies a process's block to itself, after which the call goes on in place. The standard wants both sides equally
/// long, but all other libraries accept a longer receive, and a root that takes none of its data.
#[cold]
fn copy_unequal(own: &Buffer, among_all: &Buffer, flow: Flow, form: &Form) -> Result {
    let (source, target) = if flow == Flow::Scatter { (among_all, own) } else { (own, among_all) };
    if source.is_empty() || target.is_empty() && flow == Flow::Scatter {
        return Ok(());
    }
    ensure!(
        source.len() < target.len() && !matches!(form, Form::Persistent(..)),
        Truncate,
        "this rank sends itself {} bytes, but receives {}",
        source.len(),
        target.len()
    );
    target.copy_from(source);
    Ok(())
}

#[inline(always)]
fn gather_into(mine: Single, all: Many, root: i32, comm: Live<CommObject>, form: Form) -> Result {
    let root = comm.root(root)?;
    let (mine, all) = sides(mine, all, &comm, roles(&comm, root), Flow::Gather, &form)?;
    form.run(comm, Collective::Gather { mine, all, root })
}

#[inline(always)]
fn scatter_from(all: Many, mine: Single, root: i32, comm: Live<CommObject>, form: Form) -> Result {
    let root = comm.root(root)?;
    let (mine, all) = sides(mine, all, &comm, roles(&comm, root), Flow::Scatter, &form)?;
    form.run(comm, Collective::Scatter { all, mine, root })
}

#[inline(always)]
fn allgather_into(mine: Single, all: Many, comm: Live<CommObject>, form: Form) -> Result {
    let (mine, all) = sides(mine, all, &comm, (true, true), Flow::Gather, &form)?;
    form.run(comm, Collective::Allgather { mine, all })
}

#[inline(always)]
fn exchange(send: Many, receive: Many, comm: Live<CommObject>, form: Form) -> Result {
    let (peers, in_place) = (comm.peers().size(), send.buf().is_in_place() && !comm.is_inter());
    let (outgoing, incoming) = ((!in_place).then(|| send.blocks(peers)).transpose()?, receive.blocks(peers)?);
    match (&outgoing, &incoming) {
        (Some(Blocks::Even(ours)), Blocks::Even(theirs)) if !comm.is_inter() => {
            ensure!(
                ours.len() == theirs.len(),
                Truncate,
                "this rank sends {} bytes, but receives {}",
                ours.len(),
                theirs.len()
            );
            check_apart(send.buf(), receive.buf(), ours.len())?;
        }
        (Some(Blocks::Listed(ours)), Blocks::Listed(theirs)) => {
            let start = |block: &Buffer| block.contiguous().filter(|it| !it.is_empty()).map(|it| it.view().as_ptr());
            let shared = ours.iter().zip(theirs).any(|(a, b)| start(a).is_some() && start(a) == start(b));
            check_apart(send.buf(), receive.buf(), shared.into())?;
        }
        _ => {}
    }
    form.run(comm, Collective::Alltoall { send: outgoing, receive: incoming })
}

#[inline(always)]
pub fn gather(
    send: Buf,
    count: Lazy<Count>,
    datatype: Lazy<&Datatype>,
    receive: Buf,
    room: Lazy<Count>,
    wanted: Lazy<&Datatype>,
    root: i32,
    comm: Live<CommObject>,
    form: Form,
) -> Result {
    gather_into(Single(send, count, datatype), Many::Even(Single(receive, room, wanted)), root, comm, form)
}

pub fn gatherv(
    send: Buf,
    count: Lazy<Count>,
    datatype: Lazy<&Datatype>,
    receive: Buf,
    rooms: Array<Count>,
    places: Array<isize>,
    wanted: Lazy<&Datatype>,
    root: i32,
    comm: Live<CommObject>,
    form: Form,
) -> Result {
    gather_into(Single(send, count, datatype), Many::Varying(receive, rooms, places, wanted), root, comm, form)
}

#[inline(always)]
pub fn scatter(
    send: Buf,
    count: Lazy<Count>,
    datatype: Lazy<&Datatype>,
    receive: Buf,
    room: Lazy<Count>,
    wanted: Lazy<&Datatype>,
    root: i32,
    comm: Live<CommObject>,
    form: Form,
) -> Result {
    scatter_from(Many::Even(Single(send, count, datatype)), Single(receive, room, wanted), root, comm, form)
}

pub fn scatterv(
    send: Buf,
    counts: Array<Count>,
    origins: Array<isize>,
    datatype: Lazy<&Datatype>,
    receive: Buf,
    room: Lazy<Count>,
    wanted: Lazy<&Datatype>,
    root: i32,
    comm: Live<CommObject>,
    form: Form,
) -> Result {
    scatter_from(Many::Varying(send, counts, origins, datatype), Single(receive, room, wanted), root, comm, form)
}

#[inline(always)]
pub fn allgather(
    send: Buf,
    count: Lazy<Count>,
    datatype: Lazy<&Datatype>,
    receive: Buf,
    room: Lazy<Count>,
    wanted: Lazy<&Datatype>,
    comm: Live<CommObject>,
    form: Form,
) -> Result {
    allgather_into(Single(send, count, datatype), Many::Even(Single(receive, room, wanted)), comm, form)
}

pub fn allgatherv(
    send: Buf,
    count: Lazy<Count>,
    datatype: Lazy<&Datatype>,
    receive: Buf,
    rooms: Array<Count>,
    places: Array<isize>,
    wanted: Lazy<&Datatype>,
    comm: Live<CommObject>,
    form: Form,
) -> Result {
    allgather_into(Single(send, count, datatype), Many::Varying(receive, rooms, places, wanted), comm, form)
}

#[inline(always)]
pub fn alltoall(
    send: Buf,
    count: Lazy<Count>,
    datatype: Lazy<&Datatype>,
    receive: Buf,
    room: Lazy<Count>,
    wanted: Lazy<&Datatype>,
    comm: Live<CommObject>,
    form: Form,
) -> Result {
    exchange(Many::Even(Single(send, count, datatype)), Many::Even(Single(receive, room, wanted)), comm, form)
}

pub fn alltoallv(
    send: Buf,
    counts: Array<Count>,
    origins: Array<isize>,
    datatype: Lazy<&Datatype>,
    receive: Buf,
    rooms: Array<Count>,
    places: Array<isize>,
    wanted: Lazy<&Datatype>,
    comm: Live<CommObject>,
    form: Form,
) -> Result {
    exchange(Many::Varying(send, counts, origins, datatype), Many::Varying(receive, rooms, places, wanted), comm, form)
}

pub fn alltoallw(
    send: Buf,
    counts: Array<Count>,
    origins: Array<isize>,
    datatypes: Array<Lazy<&Datatype>>,
    receive: Buf,
    rooms: Array<Count>,
    places: Array<isize>,
    wanted: Array<Lazy<&Datatype>>,
    comm: Live<CommObject>,
    form: Form,
) -> Result {
    exchange(Many::Mixed(send, counts, origins, datatypes), Many::Mixed(receive, rooms, places, wanted), comm, form)
}

//! `MPI_Gatherv` and `MPI_Scatterv` between hosts.
//!
//! A leader and the root exchange two messages: the lengths of the node's blocks, and its short blocks packed together.
//! Long blocks go straight to their places. The root's own block counts as empty.

use tutti_base::{Result, ensure};
use tutti_datatype::Buffer;
use tutti_mem::Region;

use super::blocks::LONGEST_RELAYED;
use crate::args::Kind;
use crate::exchange::Exchange;
use crate::operands::{Operands, Parts, starts};
use crate::port::{self, Levels, Port, finish, join};

const LENGTH: usize = size_of::<u64>();

pub(super) async fn gatherv<P: Port>(
    levels: Levels<'_, P>,
    mine: Option<&Buffer>,
    all: &[Buffer],
    root: u32,
) -> Result {
    if levels.whole.rank() != root {
        return contribute(levels, mine.cloned().unwrap_or(Buffer::EMPTY), root).await;
    }
    if let Some(mine) = mine {
        all[root as usize].copy_from(mine);
    }
    join(contribute(levels, Buffer::EMPTY, root), collect(levels, all)).await
}

pub(super) async fn scatterv<P: Port>(
    levels: Levels<'_, P>,
    all: &[Buffer],
    mine: Option<&Buffer>,
    root: u32,
) -> Result {
    if levels.whole.rank() != root {
        return obtain(levels, mine.cloned().unwrap_or(Buffer::EMPTY), root).await;
    }
    if let Some(mine) = mine {
        mine.copy_from(&all[root as usize]);
    }
    join(deal_out(levels, all)?.finish(), obtain(levels, Buffer::EMPTY, root)).await
}

async fn contribute<P: Port>(levels: Levels<'_, P>, mine: Buffer, root: u32) -> Result {
    let Levels { whole, inner, .. } = levels;
    let lens = room_for_lens(inner);
    inner.run(Operands::new(Kind::Gather, &encode(&[mine.len()]), &lens, Parts::Even(LENGTH))).await?;
    let starts = packed_starts(&lens);
    let packed = inner.scratch(starts[starts.len() - 1]);
    let mut exchange = Exchange::new(inner);
    if is_short(mine.len()) {
        exchange.send_unless_empty(0, &mine)?;
    }
    for member in 0..starts.len() as u32 - 1 {
        exchange.receive_unless_empty(member, &Parts::Listed(&starts).part(&packed, member).into());
    }
    exchange.finish().await?;
    let mut exchange = Exchange::new(whole);
    if inner.rank() == 0 {
        exchange.send(root, &lens.into())?;
        exchange.send_unless_empty(root, &packed.into())?;
    }
    if !is_short(mine.len()) {
        exchange.send(root, &mine)?;
    }
    exchange.finish().await
}

async fn collect<P: Port>(levels: Levels<'_, P>, all: &[Buffer]) -> Result {
    let Levels { whole, layout, .. } = levels;
    let mut exchange = Exchange::new(whole);
    let mut lens_by_node = Vec::new();
    for node in 0..layout.nodes() {
        let lens = whole.scratch(LENGTH * layout.positions(node).len());
        exchange.receive(layout.leader(node), lens.clone().into());
        lens_by_node.push(lens);
    }
    exchange.finish().await?;
    let mut unpacking = Vec::new();
    for (node, lens) in (0..).zip(&lens_by_node) {
        let starts = packed_starts(lens);
        let packed = whole.scratch(starts[starts.len() - 1]);
        exchange.receive_unless_empty(layout.leader(node), &packed.clone().into());
        for ((member, rank), len) in (0..).zip(layout.members(node)).zip(decode(lens)) {
            let block = &all[rank as usize];
            if is_short(len) {
                unpacking.push((rank, Parts::Listed(&starts).part(&packed, member)));
            } else {
                exchange.receive(rank, block.clone());
            }
        }
    }
    exchange.finish().await?;
    for (rank, data) in unpacking {
        let room = all[rank as usize].len();
        ensure!(data.len() <= room, Truncate, "rank {rank} sent {} bytes, but its block holds only {room}", data.len());
        all[rank as usize].unpack(0, data.view());
    }
    Ok(())
}

fn deal_out<P: Port>(levels: Levels<P>, all: &[Buffer]) -> Result<Exchange<P>> {
    let Levels { whole, layout, .. } = levels;
    let len_of = |rank: u32| if rank == whole.rank() { 0 } else { all[rank as usize].len() };
    let mut exchange = Exchange::new(whole);
    for node in 0..layout.nodes() {
        let lens = encode(&Vec::from_iter(layout.members(node).map(len_of)));
        let starts = packed_starts(&lens);
        let packed = whole.scratch(starts[starts.len() - 1]);
        for (member, rank) in (0..).zip(layout.members(node)) {
            all[rank as usize].pack(0, Parts::Listed(&starts).part(&packed, member).span());
        }
        exchange.send(layout.leader(node), &lens.into())?;
        exchange.send_unless_empty(layout.leader(node), &packed.into())?;
    }
    for rank in (0..whole.size()).filter(|rank| !is_short(len_of(*rank))) {
        exchange.send(rank, &all[rank as usize])?;
    }
    Ok(exchange)
}

async fn obtain<P: Port>(levels: Levels<'_, P>, mine: Buffer, root: u32) -> Result {
    let Levels { whole, inner, .. } = levels;
    let lens = room_for_lens(inner);
    if inner.rank() == 0 {
        port::receive(whole, root, &lens).await?;
    }
    let own_len = inner.scratch(LENGTH);
    inner.run(Operands::new(Kind::Scatter, &lens, &own_len, Parts::Even(LENGTH))).await?;
    let starts = packed_starts(&lens);
    let packed = inner.scratch(starts[starts.len() - 1]);
    if !packed.is_empty() {
        port::receive(whole, root, &packed).await?;
    }
    let received = match decode(&own_len)[0] {
        0 => None,
        len if is_short(len) => Some(inner.start_receive(0, mine)),
        _ => Some(whole.start_receive(root, mine)),
    };
    let mut exchange = Exchange::new(inner);
    for member in 0..starts.len() as u32 - 1 {
        exchange.send_unless_empty(member, &Parts::Listed(&starts).part(&packed, member).into())?;
    }
    exchange.finish().await?;
    finish(received).await
}

fn is_short(len: usize) -> bool {
    len <= LONGEST_RELAYED
}

/// It is empty except on the leader.
fn room_for_lens(inner: impl Port) -> Region {
    inner.scratch(if inner.rank() == 0 { LENGTH * inner.size() as usize } else { 0 })
}

/// Where the blocks start when only the short ones are packed.
fn packed_starts(lens: &Region) -> Vec<usize> {
    starts(decode(lens).into_iter().map(|len| if is_short(len) { len } else { 0 }))
}

fn encode(lens: &[usize]) -> Region {
    Region::copy_of(&lens.iter().flat_map(|len| (*len as u64).to_le_bytes()).collect::<Vec<u8>>()[..])
}

fn decode(lens: &Region) -> Vec<usize> {
    lens.view().to_vec().as_chunks().0.iter().map(|bytes| u64::from_le_bytes(*bytes) as usize).collect()
}

//! A short alltoall, in which all blocks from one host to another travel together.

use tutti_base::Result;
use tutti_mem::Region;

use crate::args::Kind;
use crate::layout::{Layout, Place};
use crate::operands::{Operands, Parts};
use crate::port::{Levels, Port};

/// A longer block is worth a message of its own.
const LONGEST_BLOCK: usize = 256;
/// Bounds each of the buffers of a leader.
const MAX_STAGED: usize = 16 << 20;

pub(super) fn serves(layout: &Layout, block_len: usize) -> bool {
    layout.spans_hosts
        && block_len <= LONGEST_BLOCK
        && layout.nodes() as usize * bundle_len(layout, block_len) <= MAX_STAGED
}

/// What goes from one node to another. All are padded to the same length, so that any algorithm can carry them.
fn bundle_len(layout: &Layout, block_len: usize) -> usize {
    (layout.largest() as usize).pow(2) * block_len
}

pub(super) async fn run<P: Port>(levels: Levels<'_, P>, call: Operands<'_>) -> Result {
    let inner = levels.inner;
    let rows = Parts::Even(call.send.len());
    // A row for each member, with a block for each rank.
    let table = inner.scratch(if inner.rank() == 0 { rows.start(inner.size()) } else { 0 });
    inner.run(Operands::new(Kind::Gather, call.send, &table, rows)).await?;
    if let Some(leaders) = levels.leaders {
        let bundles = Parts::Even(bundle_len(levels.layout, call.parts.len(0)));
        let outgoing = leaders.scratch(bundles.start(leaders.size()));
        let incoming = leaders.scratch(outgoing.len());
        let largest = levels.layout.largest();
        let in_bundle =
            |all: &Region, node: u32, from: u32, to: u32| call.parts.part(all, (node * largest + from) * largest + to);
        for_each_block(levels, call.parts, &table, |block, member, to| {
            leaders.copy(block, &in_bundle(&outgoing, to.node, member, to.index));
        });
        leaders.run(Operands::new(Kind::Alltoall, &outgoing, &incoming, bundles)).await?;
        for_each_block(levels, call.parts, &table, |block, member, from| {
            leaders.copy(&in_bundle(&incoming, from.node, from.index, member), block);
        });
    }
    inner.run(Operands::new(Kind::Scatter, &table, call.receive, rows)).await
}

/// Visits each block of the table, with the member whose row it is in and the place of the other rank.
fn for_each_block<P: Port>(levels: Levels<P>, blocks: Parts, table: &Region, visit: impl Fn(&Region, u32, Place)) {
    let size = levels.whole.size();
    for rank in 0..size {
        let place = levels.layout.place(rank);
        for member in 0..levels.inner.size() {
            visit(&blocks.part(table, member * size + rank), member, place);
        }
    }
}

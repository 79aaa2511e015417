//! Each rank collects all operands of its own part, and reduces them: p - 1 messages of n/p bytes, in one round.

use tutti_base::Result;
use tutti_mem::Region;

use super::direct;
use crate::args::Kind;
use crate::cost::Estimate;
use crate::exchange::Exchange;
use crate::operands::{Operands, Parts, segment, segment_count};
use crate::port::Port;
use crate::tree::ReductionTree;

/// Operands are reduced in pieces of about this size, whose partial results stay in the cache.
const PIECE_LEN: usize = 16 << 10;

pub(super) fn cost(call: &Estimate) -> f64 {
    let phases = if call.kind == Kind::ReduceScatter { 1.0 } else { 2.0 };
    phases * call.transfer(1.0, call.others(), call.foreign_bytes()) + call.reduce(call.foreign_bytes())
}

pub(super) async fn run<P: Port>(port: P, operands: Operands<'_>) -> Result {
    let Operands { kind, send, receive, root, .. } = operands;
    if kind == Kind::ReduceScatter {
        return reduce_scatter(port, operands).await;
    }
    let me = port.rank();
    let parts = Parts::spread(send.len(), operands.unit(), port.size());
    let wants_result = kind == Kind::Allreduce || me == root;
    let mine = if wants_result { parts.part(receive, me) } else { port.scratch(parts.len(me)) };
    reduce_scatter(port, Operands { receive: &mine, parts, ..operands }).await?;
    let collection = if kind == Kind::Allreduce { Kind::Allgather } else { Kind::Gather };
    direct::run(port, Operands::new(collection, &mine, receive, parts).at_root(root)).await
}

async fn reduce_scatter<P: Port>(port: P, operands: Operands<'_>) -> Result {
    let Operands { send, receive, parts, .. } = operands;
    let me = port.rank();
    let size = port.size();
    let len = receive.len();
    // One operand is received where the result belongs, unless this rank's own data is there.
    let in_result = u32::from(!receive.view().overlaps(send.view()));
    let received = port.scratch(len * (size - 1 - in_result) as usize);
    let operand = |rank: u32| match (me + size - rank) % size {
        0 => parts.part(send, me),
        distance if distance == in_result => receive.clone(),
        distance => received.slice(len * (distance - 1 - in_result) as usize, len),
    };
    let mut exchange = Exchange::new(port);
    for distance in 1..size {
        let to = (me + distance) % size;
        exchange.send(to, &parts.part(send, to).into())?;
    }
    for distance in 1..size {
        let from = (me + size - distance) % size;
        exchange.receive(from, operand(from).into());
    }
    exchange.finish().await?;
    let piece_len = PIECE_LEN.next_multiple_of(operands.unit());
    let partials = port.scratch(ReductionTree::partials(size) * piece_len.min(len));
    for index in 0..segment_count(len, piece_len) {
        let result = segment(receive, index, piece_len);
        let leaf = |rank| segment(&operand(rank), index, piece_len);
        let combine = |left: Region, right: Region, partial: Option<usize>| {
            let out = partial.map_or_else(|| result.clone(), |slot| partials.slice(slot * result.len(), result.len()));
            port.reduce(operands.reducer(), &left, &right, &out);
            out
        };
        ReductionTree::total(size).fold(size, &leaf, &combine);
    }
    Ok(())
}

//! Rabenseifner's reductions: recursive halving, and then the same rounds backwards to collect the result. That makes
//! 2 log p rounds and 2n bytes.

use tutti_base::Result;
use tutti_mem::Region;

use super::butterfly::{Butterfly, Path, cut, take_both};
use crate::args::Kind;
use crate::cost::Estimate;
use crate::operands::Operands;
use crate::port::{self, Port, send_receive};
use crate::tree::Leaves;

pub(super) fn cost(call: &Estimate) -> f64 {
    // A rank with two paths sends twice as many messages, and waits while the pairs exchange their halves.
    let is_even = call.ranks.is_power_of_two();
    let messages = if is_even { 2.0 } else { 4.0 } * call.depth();
    let bytes = if is_even { call.foreign_bytes() } else { call.bytes };
    call.transfer(2.0 * call.depth(), messages, 2.0 * bytes) + call.reduce(bytes)
}

pub(super) async fn run<P: Port>(port: P, operands: Operands<'_>) -> Result {
    let wants_result = operands.kind == Kind::Allreduce || port.rank() == operands.root;
    let sum = if wants_result { operands.receive.clone() } else { port.scratch(operands.send.len()) };
    let butterfly = Butterfly::new(port.size(), &operands);
    let (first, second) = butterfly.paths(port.rank());
    let take = |path| take_path(port, operands, butterfly.leaves, path, &sum);
    take_both(take(first), second.map(take)).await
}

async fn take_path<P: Port>(port: P, operands: Operands<'_>, leaves: Leaves, path: Path, sum: &Region) -> Result {
    path.reduce(port, operands, sum).await?;
    let towards_root = leaves.of_rank(port.rank()) ^ leaves.of_rank(operands.root);
    for round in path.rounds.iter().rev() {
        let kept = cut(sum, &round.kept);
        let given = cut(sum, &round.given);
        if operands.kind == Kind::Allreduce {
            send_receive(round.port(port), round.peer, &kept, round.peer, &given).await?;
        } else if towards_root & round.distance != 0 || round.peer == operands.root {
            return port::send(round.port(port), round.peer, &kept).await;
        } else {
            port::receive(round.port(port), round.peer, &given).await?;
        }
    }
    Ok(())
}

//! Recursive doubling: log p rounds of n bytes.

use tutti_base::Result;

use crate::args::Kind;
use crate::cost::Estimate;
use crate::operands::Operands;
use crate::port::{self, Port, finish, send_receive};
use crate::tree::{Leaves, doublings};

pub(super) fn cost(call: &Estimate) -> f64 {
    let returns_to_pairs = call.kind == Kind::Allreduce && !call.ranks.is_power_of_two();
    let rounds = call.depth() + f64::from(u8::from(returns_to_pairs));
    call.rounds(rounds, rounds * call.bytes) + call.reduce(call.depth() * call.bytes)
}

pub(super) async fn run<P: Port>(port: P, operands: Operands<'_>) -> Result {
    if operands.kind == Kind::Allreduce { allreduce(port, operands).await } else { scan(port, operands).await }
}

/// The second rank of a pair acts for both.
async fn allreduce<P: Port>(port: P, operands: Operands<'_>) -> Result {
    let Operands { send, receive, .. } = operands;
    let me = port.rank();
    let leaves = Leaves::new(port.size());
    let partner = leaves.partner(me);
    if partner == Some(me + 1) {
        port::send(port, me + 1, send).await?;
        return port::receive(port, me + 1, receive).await;
    }
    let theirs = port.scratch(send.len());
    let mut partial = send;
    if let Some(partner) = partner {
        port::receive(port, partner, &theirs).await?;
        port.reduce(operands.reducer(), &theirs, partial, receive);
        partial = receive;
    }
    for distance in doublings(leaves.count) {
        let peer = leaves.rank(leaves.of_rank(me) ^ distance, 1);
        send_receive(port, peer, partial, peer, &theirs).await?;
        let [left, right] = if peer < me { [&theirs, partial] } else { [partial, &theirs] };
        port.reduce(operands.reducer(), left, right, receive);
        partial = receive;
    }
    match partner {
        Some(partner) => port::send(port, partner, receive).await,
        None => Ok(()),
    }
}

/// In each round, a rank's running sum comes to cover twice as many ranks, ending with its own.
async fn scan<P: Port>(port: P, operands: Operands<'_>) -> Result {
    let Operands { send, receive, .. } = operands;
    let me = port.rank();
    let is_exclusive = operands.kind == Kind::Exscan;
    let theirs = port.scratch(send.len());
    let sum = if is_exclusive { port.scratch(send.len()) } else { receive.clone() };
    port.copy(send, &sum);
    for distance in doublings(port.size()) {
        let has_follower = me + distance < port.size();
        let sent = if has_follower { port.start_send(me + distance, &sum.clone().into())? } else { None };
        if me >= distance {
            port::receive(port, me - distance, &theirs).await?;
        }
        finish(sent).await?;
        if me < distance {
            continue;
        }
        port.reduce(operands.reducer(), &theirs, &sum, &sum);
        if is_exclusive && distance == 1 {
            port.copy(&theirs, receive);
        } else if is_exclusive {
            port.reduce(operands.reducer(), &theirs, receive, receive);
        }
    }
    Ok(())
}

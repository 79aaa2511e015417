//! Every block goes straight to where it is wanted. In an alltoall that is a pairwise exchange, with a bounded window.

use tutti_base::Result;

use crate::args::Kind;
use crate::cost::Estimate;
use crate::exchange::Exchange;
use crate::operands::Operands;
use crate::port::Port;

pub(super) fn cost(call: &Estimate) -> f64 {
    let bytes = if call.kind == Kind::Bcast { call.others() * call.bytes } else { call.foreign_bytes() };
    call.transfer(1.0, call.others(), bytes)
}

pub(super) async fn run<P: Port>(port: P, operands: Operands<'_>) -> Result {
    let Operands { kind, send, receive, root, parts, .. } = operands;
    let me = port.rank();
    let size = port.size();
    let flows = |from: u32, to: u32| match kind {
        Kind::Bcast | Kind::Scatter => from == root,
        Kind::Gather => to == root,
        _ => true,
    };
    let outgoing = |to| if kind.scatters() { parts.part(send, to) } else { send.clone() };
    let incoming = |from| if kind.gathers() { parts.part(receive, from) } else { receive.clone() };
    let mut exchange = Exchange::new(port);
    // Each rank starts with its right neighbour, so that no rank is everybody's first.
    for distance in 1..size {
        let to = (me + distance) % size;
        if flows(me, to) {
            exchange.send(to, &outgoing(to).into())?;
        }
    }
    for distance in 1..size {
        let from = (me + size - distance) % size;
        if flows(from, me) {
            exchange.receive(from, incoming(from).into());
        }
    }
    if flows(me, me) {
        port.copy(&outgoing(me), &incoming(me));
    }
    exchange.finish().await
}

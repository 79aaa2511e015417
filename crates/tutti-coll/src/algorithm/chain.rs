//! A pipelined scan: segments pass from rank to rank, in p + n/segment rounds. Each rank sends n bytes.

use tutti_base::Result;

use crate::args::Kind;
use crate::cost::Estimate;
use crate::exchange::Exchange;
use crate::operands::{Operands, segment, segment_count};
use crate::port::{self, Port};

const SEGMENT_LEN: usize = 64 << 10;

pub(super) fn cost(call: &Estimate) -> f64 {
    let segment = call.bytes.min(SEGMENT_LEN as f64);
    let segments = (call.bytes / SEGMENT_LEN as f64).max(1.0);
    let bytes = call.bytes + (call.others() - 1.0) * segment;
    call.transfer(call.others(), call.others() + segments - 1.0, bytes) + call.reduce(bytes)
}

pub(super) async fn run<P: Port>(port: P, operands: Operands<'_>) -> Result {
    let me = port.rank();
    let segment_len = SEGMENT_LEN.next_multiple_of(operands.unit());
    let incoming = port.scratch(segment_len.min(operands.send.len()));
    let mut exchange = Exchange::new(port);
    for index in 0..segment_count(operands.send.len(), segment_len) {
        let own = segment(operands.send, index, segment_len);
        let result = segment(operands.receive, index, segment_len);
        let sum = if operands.kind == Kind::Scan { result.clone() } else { port.scratch(own.len()) };
        if me == 0 {
            port.copy(&own, &sum);
        } else {
            let prefix = incoming.slice(0, own.len());
            port::receive(port, me - 1, &prefix).await?;
            port.reduce(operands.reducer(), &prefix, &own, &sum);
            if operands.kind == Kind::Exscan {
                port.copy(&prefix, &result);
            }
        }
        if me + 1 < port.size() {
            exchange.send(me + 1, &sum.into())?;
            exchange.start_all_sends().await?;
        }
    }
    exchange.finish().await
}

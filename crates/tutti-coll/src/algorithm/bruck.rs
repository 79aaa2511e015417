//! The alltoall of Bruck, Ho, Kipnis, Upfal and Weathersby (1997): log p rounds of n/2 bytes.
//!
//! A block makes a hop for each bit in the distance that it has to go.

use tutti_base::Result;

use crate::cost::Estimate;
use crate::operands::Operands;
use crate::port::{Port, send_receive};
use crate::tree::doublings;

pub(super) fn cost(call: &Estimate) -> f64 {
    call.rounds(call.depth(), call.depth() * call.bytes / 2.0) + call.copy((call.depth() + 2.0) * call.bytes)
}

pub(super) async fn run<P: Port>(port: P, operands: Operands<'_>) -> Result {
    let Operands { send, receive, parts, .. } = operands;
    let me = port.rank();
    let size = port.size();
    // They are ordered by distance.
    let blocks = port.scratch(send.len());
    port.copy(&parts.parts(send, &(me..size)), &blocks);
    port.copy(&parts.parts(send, &(0..me)), &parts.parts(&blocks, &(size - me..size)));
    let outgoing = port.scratch(send.len() / 2);
    let incoming = port.scratch(send.len() / 2);
    for hop in doublings(size) {
        let runs = || (hop..size).step_by(2 * hop as usize).map(|first| first..size.min(first + hop));
        let mut len = 0;
        for distances in runs() {
            let run = parts.parts(&blocks, &distances);
            port.copy(&run, &outgoing.slice(len, run.len()));
            len += run.len();
        }
        let from = (me + size - hop) % size;
        send_receive(port, (me + hop) % size, &outgoing.slice(0, len), from, &incoming.slice(0, len)).await?;
        let mut offset = 0;
        for distances in runs() {
            let run = parts.parts(&blocks, &distances);
            port.copy(&incoming.slice(offset, run.len()), &run);
            offset += run.len();
        }
    }
    for distance in 0..size {
        port.copy(&parts.part(&blocks, distance), &parts.part(receive, (me + size - distance) % size));
    }
    Ok(())
}

//! What a rank knows doubles in each of log p rounds, as in the barrier of Hensgen, Finkel and Manber.

use std::ops::Range;

use tutti_base::Result;
use tutti_mem::Region;

use crate::args::Kind;
use crate::cost::Estimate;
use crate::exchange::Exchange;
use crate::operands::{NOTHING, Operands, Parts};
use crate::port::{Port, send_receive};
use crate::tree::doublings;

pub(super) fn cost(call: &Estimate) -> f64 {
    call.rounds(call.depth(), call.foreign_bytes())
}

pub(super) async fn run<P: Port>(port: P, operands: Operands<'_>) -> Result {
    if operands.kind == Kind::Allgather {
        port.copy(operands.send, &operands.parts.part(operands.receive, port.rank()));
        return allgather(port, operands.receive, operands.parts, None).await;
    }
    for distance in doublings(port.size()) {
        let round = Round::new(port.rank(), port.size(), distance);
        send_receive(port, round.to, &NOTHING, round.from, &NOTHING).await?;
    }
    Ok(())
}

/// Each rank starts with its own part of `whole`. The rank `complete` has all parts, and receives nothing.
pub(super) async fn allgather<P: Port>(port: P, whole: &Region, parts: Parts<'_>, complete: Option<u32>) -> Result {
    let size = port.size();
    let mut exchange = Exchange::new(port);
    for distance in doublings(size) {
        let round = Round::new(port.rank(), size, distance);
        let count = distance.min(size - distance);
        if complete != Some(round.to) {
            for ranks in wrapped(round.first_sent, count, size) {
                exchange.send(round.to, &parts.parts(whole, &ranks).into())?;
            }
        }
        if complete != Some(port.rank()) {
            for ranks in wrapped(round.first_received, count, size) {
                exchange.receive(round.from, parts.parts(whole, &ranks).into());
            }
        }
        exchange.finish().await?;
    }
    Ok(())
}

struct Round {
    to: u32,
    from: u32,
    /// The first ranks whose blocks are passed on.
    first_sent: u32,
    first_received: u32,
}

impl Round {
    fn new(me: u32, size: u32, distance: u32) -> Round {
        if size.is_power_of_two() {
            // Exchanges in pairs need half as many connections, and no range of blocks wraps around.
            let peer = me ^ distance;
            return Round {
                to: peer,
                from: peer,
                first_sent: me - me % distance,
                first_received: peer - peer % distance,
            };
        }
        let from = (me + distance) % size;
        Round { to: (me + size - distance) % size, from, first_sent: me, first_received: from }
    }
}

/// `count` ranks from `first` on, which go on at 0 after the last.
fn wrapped(first: u32, count: u32, size: u32) -> impl Iterator<Item = Range<u32>> {
    let end = first + count;
    std::iter::once(first..end.min(size)).chain((end > size).then(|| 0..end - size))
}

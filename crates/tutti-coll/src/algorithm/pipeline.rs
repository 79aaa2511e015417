//! The component `adapt`: segments follow each other through a tree, in log p + n/segment rounds.

use tutti_base::Result;

use super::binomial;
use crate::args::Kind;
use crate::cost::Estimate;
use crate::exchange::Exchange;
use crate::operands::{Operands, segment, segment_count};
use crate::port::{self, Port};

/// It runs only where a setting or a rule asks for it.
pub(super) fn cost(_: &Estimate) -> f64 {
    f64::INFINITY
}

pub(super) async fn run<P: Port>(port: P, operands: Operands<'_>) -> Result {
    let segment_len = port.segment_len().next_multiple_of(operands.unit());
    match operands.kind {
        Kind::Bcast => bcast(port, operands, segment_len).await,
        _ => binomial::reduce(port, operands, segment_len).await,
    }
}

/// The tree is binary, so that no rank sends more than 2n bytes. Its nodes are the ranks counted from the root.
async fn bcast<P: Port>(port: P, operands: Operands<'_>, segment_len: usize) -> Result {
    let size = port.size();
    let node = (port.rank() + size - operands.root) % size;
    let rank_of = |node: u32| (node + operands.root) % size;
    let mut exchange = Exchange::new(port);
    for index in 0..segment_count(operands.receive.len(), segment_len) {
        let data = segment(operands.receive, index, segment_len);
        if node > 0 {
            port::receive(port, rank_of((node - 1) / 2), &data).await?;
        }
        for child in (2 * node + 1..size).take(2) {
            exchange.send(rank_of(child), &data.clone().into())?;
        }
        exchange.start_all_sends().await?;
    }
    exchange.finish().await
}

//! Van de Geijn's broadcast: a scatter and an allgather, in 2 log p rounds and 2n bytes.

use tutti_base::Result;

use super::dissemination;
use crate::cost::Estimate;
use crate::exchange::Exchange;
use crate::operands::{Operands, Parts};
use crate::port::{self, Port};
use crate::tree::Relatives;

pub(super) fn cost(call: &Estimate) -> f64 {
    call.rounds(2.0 * call.depth(), 2.0 * call.foreign_bytes())
}

pub(super) async fn run<P: Port>(port: P, operands: Operands<'_>) -> Result {
    let data = operands.receive;
    let parts = Parts::spread(data.len(), 1, port.size());
    let tree = Relatives::new(port.size(), operands.root, port.rank());
    if let Some(parent) = tree.parent {
        port::receive(port, parent, &parts.parts(data, &tree.ranks)).await?;
    }
    let mut exchange = Exchange::new(port);
    for child in tree.children.iter().rev() {
        exchange.send(child.rank, &parts.parts(data, &child.ranks).into())?;
    }
    exchange.finish().await?;
    dissemination::allgather(port, data, parts, Some(operands.root)).await
}

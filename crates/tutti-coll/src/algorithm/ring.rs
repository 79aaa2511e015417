//! A ring: p - 1 rounds of n/p bytes.

use tutti_base::Result;

use crate::cost::Estimate;
use crate::operands::Operands;
use crate::port::{Port, send_receive};

/// Messages between neighbours share fewer links than those of other algorithms.
const WITHOUT_CONTENTION: f64 = 0.9;

pub(super) fn cost(call: &Estimate) -> f64 {
    let share = if call.ranks > 2 { WITHOUT_CONTENTION } else { 1.0 };
    call.rounds(call.others(), share * call.foreign_bytes())
}

pub(super) async fn run<P: Port>(port: P, operands: Operands<'_>) -> Result {
    let me = port.rank();
    let size = port.size();
    let block = |behind: u32| operands.parts.part(operands.receive, (me + size - behind) % size);
    port.copy(operands.send, &block(0));
    for round in 1..size {
        send_receive(port, (me + 1) % size, &block(round - 1), (me + size - 1) % size, &block(round)).await?;
    }
    Ok(())
}

//! Reduces at rank 0, and hands the result out from there: 2 log p rounds, and few messages in all.

use tutti_base::Result;

use super::binomial;
use crate::args::Kind;
use crate::cost::Estimate;
use crate::operands::Operands;
use crate::port::Port;

pub(super) fn cost(call: &Estimate) -> f64 {
    let second = if call.kind == Kind::Allreduce { Kind::Bcast } else { Kind::Scatter };
    binomial::cost(&Estimate { kind: Kind::Reduce, ..*call }) + binomial::cost(&Estimate { kind: second, ..*call })
}

pub(super) async fn run<P: Port>(port: P, operands: Operands<'_>) -> Result {
    let Operands { kind, send, receive, parts, .. } = operands;
    let sum = match kind {
        Kind::Allreduce => receive.clone(),
        _ => port.scratch(if port.rank() == 0 { send.len() } else { 0 }),
    };
    binomial::reduce(port, Operands::reduction(Kind::Reduce, send, &sum, operands.reducer()), usize::MAX).await?;
    match kind {
        Kind::Allreduce => binomial::bcast(port, Operands::bcast(receive)).await,
        _ => binomial::scatter(port, Operands::new(Kind::Scatter, &sum, receive, parts)).await,
    }
}

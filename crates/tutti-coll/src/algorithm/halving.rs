//! Recursive halving for reduce-scatter, in log p rounds and n bytes, and for scans, in twice as much.

use std::ops::Range;

use tutti_base::Result;
use tutti_mem::Region;

use super::butterfly::{Butterfly, Path, cut, take_both};
use crate::args::Kind;
use crate::cost::Estimate;
use crate::exchange::Exchange;
use crate::operands::{Operands, Parts};
use crate::port::{self, Port, finish, send_receive};

pub(super) fn cost(call: &Estimate) -> f64 {
    let paths = if call.ranks.is_power_of_two() { 1.0 } else { 2.0 };
    if call.kind == Kind::ReduceScatter {
        let rounds = call.depth() + 1.0;
        return call.transfer(rounds, paths * rounds, call.bytes) + call.reduce(call.bytes);
    }
    let rounds = 2.0 * call.depth();
    call.transfer(rounds, paths * rounds, 2.0 * call.bytes) + call.reduce(3.0 * call.bytes)
}

pub(super) async fn run<P: Port>(port: P, operands: Operands<'_>) -> Result {
    let butterfly = Butterfly::new(port.size(), &operands);
    let (first, second) = butterfly.paths(port.rank());
    let vector = port.scratch(operands.send.len());
    if operands.kind != Kind::ReduceScatter {
        let take = |path| scan(port, operands, path, &vector);
        return take_both(take(first), second.map(take)).await;
    }
    let second_reduction = second.as_ref().map(|path| path.reduce(port, operands, &vector));
    take_both(first.reduce(port, operands, &vector), second_reduction).await?;
    // Rank order has fixed who halves with whom, so the pieces of the result are not yet with those who want them.
    let mut exchange = Exchange::new(port);
    for path in [Some(first), second].into_iter().flatten() {
        for (owner, piece) in owners(operands.parts, port.size(), path.end()) {
            exchange.send(owner, &cut(&vector, &piece).into())?;
        }
    }
    let mine = operands.parts.start(port.rank())..operands.parts.start(port.rank() + 1);
    for (holder, piece) in butterfly.holders(&mine) {
        exchange.receive(holder, operands.receive.slice(piece.start - mine.start, piece.len()).into());
    }
    exchange.finish().await
}

/// The ranks whose parts overlap a range, each with that overlap.
fn owners(parts: Parts, size: u32, range: &Range<usize>) -> Vec<(u32, Range<usize>)> {
    let mut candidates = 0..size;
    while candidates.len() > 1 {
        let middle = candidates.start.midpoint(candidates.end);
        candidates = if parts.start(middle) <= range.start { middle..candidates.end } else { candidates.start..middle };
    }
    (candidates.start..size)
        .take_while(|rank| parts.start(*rank) < range.end)
        .map(|rank| (rank, parts.start(rank).max(range.start)..parts.start(rank + 1).min(range.end)))
        .filter(|(_, overlap)| !overlap.is_empty())
        .collect()
}

/// On the way up, each round keeps the sum of its lower ranks. On the way down, that is added to the `prefix` of its
/// upper ranks.
async fn scan<P: Port>(port: P, operands: Operands<'_>, path: Path, prefix: &Region) -> Result {
    let reducer = operands.reducer();
    let mut lower_sums = Vec::with_capacity(path.rounds.len());
    let mut partial = cut(operands.send, &path.range);
    for round in &path.rounds {
        let start = round.kept.start.min(round.given.start);
        let mine = partial.slice(round.kept.start - start, round.kept.len());
        let given = partial.slice(round.given.start - start, round.given.len());
        let theirs = port.scratch(mine.len());
        send_receive(round.port(port), round.peer, &given, round.peer, &theirs).await?;
        let [lower, upper] = if round.is_lower { [mine, theirs] } else { [theirs, mine] };
        partial = port.scratch(lower.len());
        port.reduce(reducer, &lower, &upper, &partial);
        lower_sums.push(lower);
    }
    let mut has_prefix = false;
    for (round, lower_sum) in path.rounds.iter().zip(lower_sums).rev() {
        let port = round.port(port);
        let kept = cut(prefix, &round.kept);
        let given = cut(prefix, &round.given);
        match (round.is_lower, has_prefix) {
            (true, false) => port::send(port, round.peer, &lower_sum).await?,
            (true, true) => {
                let upper_prefix = port.scratch(kept.len());
                port.reduce(reducer, &kept, &lower_sum, &upper_prefix);
                send_receive(port, round.peer, &upper_prefix, round.peer, &given).await?;
            }
            (false, false) => {
                port.copy(&lower_sum, &kept);
                port::receive(port, round.peer, &given).await?;
            }
            (false, true) => {
                let sent = port.start_send(round.peer, &kept.clone().into())?;
                port::receive(port, round.peer, &given).await?;
                finish(sent).await?;
                port.reduce(reducer, &kept, &lower_sum, &kept);
            }
        }
        has_prefix |= !round.is_lower;
    }
    let own = cut(operands.send, &path.range);
    let prefix = cut(prefix, &path.range);
    match (operands.kind, has_prefix) {
        (Kind::Scan, true) => port.reduce(reducer, &prefix, &own, &cut(operands.receive, &path.range)),
        (Kind::Scan, false) => port.copy(&own, &cut(operands.receive, &path.range)),
        (_, true) => port.copy(&prefix, &cut(operands.receive, &path.range)),
        (_, false) => {}
    }
    Ok(())
}

//! Recursive halving of a vector along the reduction tree, which several algorithms start with.
//!
//! In each round two ranks halve the range that they share, and each goes on with one half. The ranks of a pair in the
//! tree do that first. A rank that is in no pair then meets both of them, so it takes two paths, one for each half.
//! No rank sends more than n bytes, whatever p is.

use std::ops::Range;

use smallvec::SmallVec;
use tutti_base::Result;
use tutti_mem::Region;

use crate::operands::Operands;
use crate::port::{Port, join, send_receive};
use crate::tree::{Leaves, doublings};

/// One rank's rounds on one range of the vector.
pub(super) struct Path {
    pub(super) range: Range<usize>,
    pub(super) rounds: SmallVec<[Round; 4]>,
}

pub(super) struct Round {
    pub(super) peer: u32,
    /// Between the leaves of the two ranks. It is 0 within a pair.
    pub(super) distance: u32,
    pub(super) is_lower: bool,
    pub(super) kept: Range<usize>,
    pub(super) given: Range<usize>,
    /// Which of the two paths it is on.
    side: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Butterfly {
    pub(super) leaves: Leaves,
    len: usize,
    unit: usize,
}

impl Butterfly {
    pub(super) fn new(size: u32, operands: &Operands) -> Butterfly {
        Butterfly { leaves: Leaves::new(size), len: operands.send.len(), unit: operands.unit() }
    }

    /// This rank's path, and its second one if it has two.
    pub(super) fn paths(self, me: u32) -> (Path, Option<Path>) {
        let mut whole = Path { range: 0..self.len, rounds: SmallVec::new() };
        if let Some(partner) = self.leaves.partner(me) {
            self.add_round(&mut whole, me, partner, 0, 0);
            return (self.extend(whole, me, me % 2), None);
        }
        if self.leaves.pairs == 0 {
            return (self.extend(whole, me, 0), None);
        }
        let [first, second] = self.halve(&whole.range).map(|range| Path { range, rounds: SmallVec::new() });
        (self.extend(first, me, 0), Some(self.extend(second, me, 1)))
    }

    /// The ranks whose paths end in ranges that overlap `wanted`, each with that overlap, in the order of the vector.
    pub(super) fn holders(self, wanted: &Range<usize>) -> Vec<(u32, Range<usize>)> {
        let mut holders = Vec::new();
        let whole = 0..self.len;
        let sides = if self.leaves.pairs == 0 { [whole, 0..0] } else { self.halve(&whole) };
        for (side, range) in (0..).zip(sides) {
            let mut unvisited = vec![(range, 0, 1)];
            while let Some((range, leaf, distance)) = unvisited.pop() {
                let overlap = range.start.max(wanted.start)..range.end.min(wanted.end);
                if overlap.is_empty() {
                    continue;
                }
                if distance == self.leaves.count {
                    holders.push((self.leaves.rank(leaf, side), overlap));
                } else {
                    let [lower, upper] = self.halve(&range);
                    unvisited.extend([(upper, leaf | distance, 2 * distance), (lower, leaf, 2 * distance)]);
                }
            }
        }
        holders
    }

    fn extend(self, mut path: Path, me: u32, side: u32) -> Path {
        for distance in doublings(self.leaves.count) {
            let peer = self.leaves.rank(self.leaves.of_rank(me) ^ distance, side);
            self.add_round(&mut path, me, peer, distance, side);
        }
        path
    }

    fn add_round(self, path: &mut Path, me: u32, peer: u32, distance: u32, side: u32) {
        let [lower, upper] = self.halve(path.end());
        let is_lower = me < peer;
        let [kept, given] = if is_lower { [lower, upper] } else { [upper, lower] };
        path.rounds.push(Round { peer, distance, is_lower, kept, given, side });
    }

    fn halve(self, range: &Range<usize>) -> [Range<usize>; 2] {
        let middle = range.start + range.len() / self.unit / 2 * self.unit;
        [range.start..middle, middle..range.end]
    }
}

impl Path {
    /// The range that is left to this rank.
    pub(super) fn end(&self) -> &Range<usize> {
        self.rounds.last().map_or(&self.range, |round| &round.kept)
    }

    /// Leaves the reduction of [`Path::end`] in that range of `sum`, which is as long as the vector.
    pub(super) async fn reduce<P: Port>(&self, port: P, operands: Operands<'_>, sum: &Region) -> Result {
        let mut partial = operands.send;
        let mut scratch = Region::EMPTY;
        for round in &self.rounds {
            let result = cut(sum, &round.kept);
            let mine = cut(partial, &round.kept);
            let is_result_free = !result.view().overlaps(mine.view());
            if !is_result_free && scratch.len() < mine.len() {
                scratch = port.scratch(mine.len());
            }
            let theirs = if is_result_free { result.clone() } else { scratch.slice(0, mine.len()) };
            send_receive(round.port(port), round.peer, &cut(partial, &round.given), round.peer, &theirs).await?;
            let [left, right] = if round.is_lower { [&mine, &theirs] } else { [&theirs, &mine] };
            port.reduce(operands.reducer(), left, right, &result);
            partial = sum;
        }
        Ok(())
    }
}

impl Round {
    pub(super) fn port<P: Port>(&self, port: P) -> P {
        port.substream(self.side, 2)
    }
}

/// Takes both paths side by side.
pub(super) async fn take_both<Work: Future<Output = Result>>(first: Work, second: Option<Work>) -> Result {
    match second {
        Some(second) => join(first, second).await,
        None => first.await,
    }
}

pub(super) fn cut(vector: &Region, range: &Range<usize>) -> Region {
    vector.slice(range.start, range.len())
}

//! The order in which reductions combine the ranks' operands.
//!
//! Floating-point operations are not associative, so algorithms follow the same tree. A result then has the same bits
//! whichever of them has served the call. All trees keep rank order, so they suit any operation.

use std::ops::Range;

use smallvec::SmallVec;

/// A binary tree whose nodes are ranges of ranks.
#[derive(Clone, Copy)]
pub(crate) enum ReductionTree {
    /// A perfect tree over the leaves.
    Total(Leaves),
    /// The right part of each node is the largest power of two that fits.
    Scan,
    /// From the right, parts of 1, 2, 4 and so on ranks, each a [`ReductionTree::Scan`], join what follows them.
    Exscan { end: u32 },
}

/// A power of two of leaves, of which the first ones are pairs of ranks, and the others single ranks.
#[derive(Clone, Copy)]
pub(crate) struct Leaves {
    pub(crate) count: u32,
    pub(crate) pairs: u32,
}

/// One rank's part in a rooted collective along the tree. The root acts for each node that includes it, and their first
/// ranks for the others.
pub(crate) struct Relatives {
    pub(crate) parent: Option<u32>,
    /// This rank and all below it.
    pub(crate) ranks: Range<u32>,
    /// In the order in which their partial results join this rank's. A lower rank's goes on the left.
    pub(crate) children: SmallVec<[Child; 4]>,
}

pub(crate) struct Child {
    pub(crate) rank: u32,
    /// That rank and all below it.
    pub(crate) ranks: Range<u32>,
}

impl ReductionTree {
    /// The tree for a reduction over all of `size` ranks.
    #[inline]
    pub(crate) fn total(size: u32) -> ReductionTree {
        ReductionTree::Total(Leaves::new(size))
    }

    /// The children of a node that has at least two ranks.
    fn split(self, node: &Range<u32>) -> [Range<u32>; 2] {
        let len = node.end - node.start;
        let middle = match self {
            _ if len == 2 => node.start + 1,
            ReductionTree::Total(leaves) => {
                leaves.rank(leaves.of_rank(node.start).midpoint(leaves.of_rank(node.end)), 0)
            }
            ReductionTree::Exscan { end } if node.end == end => end + 1 - (1 << len.ilog2()),
            ReductionTree::Scan | ReductionTree::Exscan { .. } => node.end - (1 << (len - 1).ilog2()),
        };
        [node.start..middle, middle..node.end]
    }

    /// How many partial results [`ReductionTree::fold`] may need room for.
    pub(crate) const fn partials(count: u32) -> usize {
        if count <= 2 { 0 } else { 2 * count.next_power_of_two().ilog2() as usize }
    }

    /// Reduces the operands of the first `count` ranks, which are at least two. `combine` is told in which slot to keep
    /// a partial result. The final result has none, and comes when all operands have been read.
    pub(crate) fn fold<T>(self, count: u32, operand: &dyn Fn(u32) -> T, combine: &dyn Fn(T, T, Option<usize>) -> T) {
        Fold { tree: self, operand, combine }.node(0..count, None);
    }
}

struct Fold<'a, T> {
    tree: ReductionTree,
    operand: &'a dyn Fn(u32) -> T,
    combine: &'a dyn Fn(T, T, Option<usize>) -> T,
}

impl<T> Fold<'_, T> {
    fn node(&self, node: Range<u32>, slot: Option<usize>) -> T {
        if node.len() == 1 {
            return (self.operand)(node.start);
        }
        let free_slot = slot.map_or(0, |slot| slot + 1);
        let [left, right] = self.tree.split(&node);
        let left = self.node(left, Some(free_slot));
        let right = self.node(right, Some(free_slot + 1));
        (self.combine)(left, right, slot)
    }
}

impl Leaves {
    #[inline]
    pub(crate) fn new(size: u32) -> Leaves {
        let count = 1 << size.ilog2();
        Leaves { count, pairs: size - count }
    }

    pub(crate) fn of_rank(self, rank: u32) -> u32 {
        if rank < 2 * self.pairs { rank / 2 } else { rank - self.pairs }
    }

    /// `side` is 0 for the first rank of a pair, and 1 for the second.
    pub(crate) fn rank(self, leaf: u32, side: u32) -> u32 {
        if leaf < self.pairs { 2 * leaf + side } else { leaf + self.pairs }
    }

    /// The other rank of its pair.
    pub(crate) fn partner(self, rank: u32) -> Option<u32> {
        (rank < 2 * self.pairs).then_some(rank ^ 1)
    }
}

impl Relatives {
    pub(crate) fn new(size: u32, root: u32, me: u32) -> Relatives {
        let tree = ReductionTree::total(size);
        let owner = |node: &Range<u32>| if node.contains(&root) { root } else { node.start };
        let mut relatives = Relatives { parent: None, ranks: 0..size, children: SmallVec::new() };
        let mut node = 0..size;
        while node.len() > 1 {
            let [left, right] = tree.split(&node);
            let [mine, other] = if left.contains(&me) { [left, right] } else { [right, left] };
            if owner(&node) == me {
                relatives.children.push(Child { rank: owner(&other), ranks: other });
            } else if owner(&mine) == me {
                relatives.parent = Some(owner(&node));
                relatives.ranks = mine.clone();
            }
            node = mine;
        }
        relatives.children.reverse();
        relatives
    }
}

/// The powers of two below `limit`.
pub(crate) fn doublings(limit: u32) -> impl Iterator<Item = u32> {
    (0..limit.next_power_of_two().ilog2()).map(|exponent| 1 << exponent)
}

//! The order in which reductions combine the ranks' operands.
//!
//! Floating-point operations are not associative, so every algorithm follows the same tree. A result then has the same
//! bits whichever algorithm has served the call. All trees keep rank order, so they suit any operation.

use std::ops::Range;

use tutti_datatype::Reducer;
use tutti_mem::{Span, View};

/// A binary tree whose nodes are ranges of ranks.
#[derive(Clone, Copy)]
pub(crate) enum ReductionTree {
    /// The first ranks form so many pairs. That leaves a power of two, which forms a perfect tree.
    Total { pairs: u32 },
    /// The right part of each node is the largest power of two that fits.
    Scan,
    /// From the right, parts of 1, 2, 4 and so on ranks, each a [`ReductionTree::Scan`], join what follows them.
    Exscan { end: u32 },
}

/// One rank's part in a reduction along the tree.
pub(crate) struct Relatives {
    pub(crate) parent: Option<u32>,
    /// In the order in which their partial results join this rank's. A lower rank's goes on the left.
    pub(crate) children: Vec<u32>,
}

impl ReductionTree {
    /// The tree for a reduction over all of `size` ranks.
    #[inline]
    pub(crate) fn total(size: u32) -> ReductionTree {
        ReductionTree::Total { pairs: pairs(size) }
    }

    /// The first rank of the right child of a node that has at least two ranks.
    fn split(self, node: &Range<u32>) -> u32 {
        let len = node.end - node.start;
        match self {
            _ if len == 2 => node.start + 1,
            ReductionTree::Total { pairs } => {
                let leaf = |rank: u32| if rank < 2 * pairs { rank / 2 } else { rank - pairs };
                let middle = (leaf(node.start) + leaf(node.end)) / 2;
                middle + middle.min(pairs)
            }
            ReductionTree::Exscan { end } if node.end == end => end + 1 - (1 << len.ilog2()),
            ReductionTree::Scan | ReductionTree::Exscan { .. } => node.end - (1 << (len - 1).ilog2()),
        }
    }

    /// Each node is reduced by `root` if it includes that, and otherwise by its first rank.
    pub(crate) fn relatives(size: u32, root: u32, me: u32) -> Relatives {
        let tree = ReductionTree::total(size);
        let owner = |node: &Range<u32>| if node.contains(&root) { root } else { node.start };
        let mut relatives = Relatives { parent: None, children: Vec::new() };
        let mut node = 0..size;
        while node.len() > 1 {
            let split = tree.split(&node);
            let (mine, other) =
                if me < split { (node.start..split, split..node.end) } else { (split..node.end, node.start..split) };
            if owner(&node) == me {
                relatives.children.push(owner(&other));
            } else if owner(&mine) == me {
                relatives.parent = Some(owner(&node));
            }
            node = mine;
        }
        relatives.children.reverse();
        relatives
    }

    /// How many partial results [`ReductionTree::fold`] may need room for.
    pub(crate) const fn partials(count: u32) -> usize {
        2 * count.next_power_of_two().ilog2() as usize
    }

    /// Reduces the operands of the first `count` ranks into `out`, which may be one of them.
    #[inline]
    pub(crate) fn fold<'a>(
        self,
        count: u32,
        operand: impl Fn(u32) -> View<'a>,
        reducer: &Reducer,
        out: Span,
        scratch: Span<'a>,
    ) {
        match count {
            1 => out.copy_from(operand(0)),
            2 => reducer.apply(operand(0), operand(1), out),
            _ => Fold { tree: self, operand: &operand, reducer }.node(0..count, out, scratch),
        }
    }
}

/// How many ranks there are beyond a power of two.
#[inline]
pub(crate) fn pairs(size: u32) -> u32 {
    size - (1 << size.ilog2())
}

struct Fold<'a, 'b> {
    tree: ReductionTree,
    operand: &'b dyn Fn(u32) -> View<'a>,
    reducer: &'b Reducer,
}

impl<'a> Fold<'a, '_> {
    /// It writes `out` only when it has read all operands.
    fn node(&self, node: Range<u32>, out: Span, mut scratch: Span<'a>) {
        let split = self.tree.split(&node);
        let [left, right] = [node.start..split, split..node.end].map(|child| {
            if child.len() == 1 {
                return (self.operand)(child.start);
            }
            let partial = scratch.slice(0, out.len());
            scratch = scratch.slice(out.len(), scratch.len() - out.len());
            self.node(child, partial, scratch);
            partial.view()
        });
        self.reducer.apply(left, right, out);
    }
}

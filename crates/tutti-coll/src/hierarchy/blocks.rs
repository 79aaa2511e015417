//! Collectives with a block for each rank. Between the leaders, blocks travel in the order of their ranks' positions.

use tutti_base::Result;
use tutti_mem::Region;

use crate::args::Kind;
use crate::operands::{NOTHING, Operands, Parts, starts};
use crate::port::{self, Levels, Port};

/// A longer block is not worth a copy at its leader, on its way to or from a root.
pub(super) const LONGEST_RELAYED: usize = 32 << 10;

pub(super) async fn gather<P: Port>(levels: Levels<'_, P>, call: Operands<'_>) -> Result {
    let blocks = NodeBlocks::new(levels, call.parts);
    let root = levels.layout.place(call.root);
    let is_root = levels.whole.rank() == call.root;
    let leads_root = levels.whole.rank() == levels.layout.leader(root.node);
    let ours = blocks.room_for_node();
    levels.inner.run(Operands::new(Kind::Gather, call.send, &ours, blocks.within())).await?;
    let all = if is_root { blocks.room_for_all(call.receive) } else { blocks.scratch_if(leads_root) };
    if let Some(leaders) = levels.leaders {
        leaders.run(Operands::new(Kind::Gather, &ours, &all, blocks.between()).at_root(root.node)).await?;
    }
    if leads_root && !is_root {
        port::send(levels.inner, root.index, &all).await?;
    } else if is_root && !leads_root {
        port::receive(levels.inner, 0, &all).await?;
    }
    if is_root {
        blocks.to_rank_order(&all, call.receive);
    }
    Ok(())
}

pub(super) async fn scatter<P: Port>(levels: Levels<'_, P>, call: Operands<'_>) -> Result {
    let blocks = NodeBlocks::new(levels, call.parts);
    let root = levels.layout.place(call.root);
    let is_root = levels.whole.rank() == call.root;
    let leads_root = levels.whole.rank() == levels.layout.leader(root.node);
    let all = if is_root { blocks.in_node_order(call.send) } else { blocks.scratch_if(leads_root) };
    if is_root && !leads_root {
        port::send(levels.inner, 0, &all).await?;
    } else if leads_root && !is_root {
        port::receive(levels.inner, root.index, &all).await?;
    }
    let ours = blocks.room_for_node();
    if let Some(leaders) = levels.leaders {
        leaders.run(Operands::new(Kind::Scatter, &all, &ours, blocks.between()).at_root(root.node)).await?;
    }
    // In place, the root's block is part of a buffer that may be read-only.
    let mine = if is_root { levels.inner.scratch(call.receive.len()) } else { call.receive.clone() };
    levels.inner.run(Operands::new(Kind::Scatter, &ours, &mine, blocks.within())).await?;
    if is_root {
        levels.inner.copy(&call.parts.part(call.send, call.root), call.receive);
    }
    Ok(())
}

pub(super) async fn allgather<P: Port>(levels: Levels<'_, P>, call: Operands<'_>) -> Result {
    let blocks = NodeBlocks::new(levels, call.parts);
    match levels.leaders {
        Some(leaders) => {
            let all = blocks.room_for_all(call.receive);
            let ours = blocks.between().part(&all, leaders.rank());
            levels.inner.run(Operands::new(Kind::Gather, call.send, &ours, blocks.within())).await?;
            leaders.run(Operands::new(Kind::Allgather, &ours, &all, blocks.between())).await?;
            blocks.to_rank_order(&all, call.receive);
        }
        None => levels.inner.run(Operands::new(Kind::Gather, call.send, &NOTHING, blocks.within())).await?,
    }
    levels.inner.run(Operands::bcast(call.receive)).await
}

pub(super) async fn reduce_scatter<P: Port>(levels: Levels<'_, P>, call: Operands<'_>) -> Result {
    let blocks = NodeBlocks::new(levels, call.parts);
    let sum = blocks.scratch_if(levels.leaders.is_some());
    levels.inner.run(Operands::reduction(Kind::Reduce, call.send, &sum, call.reducer())).await?;
    let ours = blocks.room_for_node();
    if let Some(leaders) = levels.leaders {
        let sum = blocks.in_node_order(&sum);
        leaders.run(Operands { send: &sum, receive: &ours, parts: blocks.between(), ..call }).await?;
    }
    levels.inner.run(Operands::new(Kind::Scatter, &ours, call.receive, blocks.within())).await
}

/// The blocks of a call, as they fall to the nodes.
struct NodeBlocks<'a, P> {
    levels: Levels<'a, P>,
    parts: Parts<'a>,
    /// Of the blocks of this rank's node.
    member_starts: Vec<usize>,
    /// Of the blocks of whole nodes. Only leaders have them.
    node_starts: Vec<usize>,
}

impl<'a, P: Port> NodeBlocks<'a, P> {
    fn new(levels: Levels<'a, P>, parts: Parts<'a>) -> NodeBlocks<'a, P> {
        let layout = levels.layout;
        let node_len = |node| match parts {
            Parts::Even(each) => each * layout.positions(node).len(),
            _ => layout.members(node).map(|rank| parts.len(rank)).sum(),
        };
        let members = layout.members(layout.place(levels.whole.rank()).node);
        let nodes = if levels.leaders.is_some() { layout.nodes() } else { 0 };
        NodeBlocks {
            levels,
            parts,
            member_starts: starts(members.map(|rank| parts.len(rank))),
            node_starts: starts((0..nodes).map(node_len)),
        }
    }

    fn within(&self) -> Parts<'_> {
        Parts::of(&self.member_starts)
    }

    fn between(&self) -> Parts<'_> {
        Parts::of(&self.node_starts)
    }

    /// It is empty except on the leader.
    fn room_for_node(&self) -> Region {
        let inner = self.levels.inner;
        inner.scratch(if inner.rank() == 0 { self.within().start(inner.size()) } else { 0 })
    }

    /// For blocks that will end up in `receive`.
    fn room_for_all(&self, receive: &Region) -> Region {
        if self.levels.layout.is_ordered() { receive.clone() } else { self.scratch_if(true) }
    }

    /// Room for all blocks.
    fn scratch_if(&self, is_needed: bool) -> Region {
        let whole = self.levels.whole;
        whole.scratch(if is_needed { self.parts.start(whole.size()) } else { 0 })
    }

    fn in_node_order(&self, by_rank: &Region) -> Region {
        let by_node = self.room_for_all(by_rank);
        if !self.levels.layout.is_ordered() {
            self.pair_blocks(by_rank, &by_node, |of_rank, of_node| self.levels.whole.copy(of_rank, of_node));
        }
        by_node
    }

    /// `by_node` has come from [`NodeBlocks::room_for_all`].
    fn to_rank_order(&self, by_node: &Region, by_rank: &Region) {
        if !self.levels.layout.is_ordered() {
            self.pair_blocks(by_rank, by_node, |of_rank, of_node| self.levels.whole.copy(of_node, of_rank));
        }
    }

    fn pair_blocks(&self, by_rank: &Region, by_node: &Region, visit: impl Fn(&Region, &Region)) {
        let mut offset = 0;
        for position in 0..self.levels.whole.size() {
            let block = self.parts.part(by_rank, self.levels.layout.rank_at(position));
            visit(&block, &by_node.slice(offset, block.len()));
            offset += block.len();
        }
    }
}

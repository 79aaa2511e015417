//! A binomial tree: log p rounds. A broadcast or a reduction moves n bytes in each, a gather or a scatter n in all.

use tutti_base::Result;
use tutti_mem::Region;

use crate::args::Kind;
use crate::cost::Estimate;
use crate::exchange::Exchange;
use crate::operands::{Operands, Parts, segment, segment_count};
use crate::port::{self, Port};
use crate::tree::{Child, Relatives};

pub(super) fn cost(call: &Estimate) -> f64 {
    let depth = call.depth();
    match call.kind {
        Kind::Bcast => call.rounds(depth, depth * call.bytes),
        Kind::Reduce => call.rounds(depth, depth * call.bytes) + call.reduce(depth * call.bytes),
        // The blocks pass through other ranks before the root's last transfer can start.
        _ => call.rounds(depth, 1.5 * call.foreign_bytes()),
    }
}

pub(super) async fn run<P: Port>(port: P, operands: Operands<'_>) -> Result {
    match operands.kind {
        Kind::Bcast => bcast(port, operands).await,
        Kind::Gather => gather(port, operands).await,
        Kind::Scatter => scatter(port, operands).await,
        _ => reduce(port, operands, usize::MAX).await,
    }
}

pub(super) async fn bcast<P: Port>(port: P, operands: Operands<'_>) -> Result {
    let tree = Relatives::new(port.size(), operands.root, port.rank());
    if let Some(parent) = tree.parent {
        port::receive(port, parent, operands.receive).await?;
    }
    let mut exchange = Exchange::new(port);
    for child in tree.children.iter().rev() {
        exchange.send(child.rank, &operands.receive.clone().into())?;
    }
    exchange.finish().await
}

async fn gather<P: Port>(port: P, operands: Operands<'_>) -> Result {
    let Operands { send, receive, parts, .. } = operands;
    let me = port.rank();
    let tree = Relatives::new(port.size(), operands.root, me);
    let subtree = Subtree::new(port, &tree, parts, receive, send);
    let mut exchange = Exchange::new(port);
    for child in &tree.children {
        exchange.receive(child.rank, subtree.of_child(child).into());
    }
    port.copy(send, &subtree.of_rank(me));
    exchange.finish().await?;
    match tree.parent {
        Some(parent) => port::send(port, parent, &subtree.blocks).await,
        None => Ok(()),
    }
}

pub(super) async fn scatter<P: Port>(port: P, operands: Operands<'_>) -> Result {
    let Operands { send, receive, parts, .. } = operands;
    let me = port.rank();
    let tree = Relatives::new(port.size(), operands.root, me);
    let subtree = Subtree::new(port, &tree, parts, send, receive);
    if let Some(parent) = tree.parent {
        port::receive(port, parent, &subtree.blocks).await?;
    }
    let mut exchange = Exchange::new(port);
    for child in tree.children.iter().rev() {
        exchange.send(child.rank, &subtree.of_child(child).into())?;
    }
    port.copy(&subtree.of_rank(me), receive);
    exchange.finish().await
}

/// Segments of so many bytes follow each other up the tree.
pub(super) async fn reduce<P: Port>(port: P, operands: Operands<'_>, segment_len: usize) -> Result {
    let me = port.rank();
    let tree = Relatives::new(port.size(), operands.root, me);
    let is_leaf = tree.children.is_empty();
    let incoming = port.scratch(if is_leaf { 0 } else { segment_len.min(operands.send.len()) });
    let mut exchange = Exchange::new(port);
    for index in 0..segment_count(operands.send.len(), segment_len) {
        let mut partial = segment(operands.send, index, segment_len);
        let sum = match tree.parent {
            None => segment(operands.receive, index, segment_len),
            Some(_) => port.scratch(if is_leaf { 0 } else { partial.len() }),
        };
        for child in &tree.children {
            let theirs = incoming.slice(0, partial.len());
            port::receive(port, child.rank, &theirs).await?;
            let [left, right] = if child.rank < me { [&theirs, &partial] } else { [&partial, &theirs] };
            port.reduce(operands.reducer(), left, right, &sum);
            partial = sum.clone();
        }
        if let Some(parent) = tree.parent {
            exchange.send(parent, &partial.into())?;
            exchange.start_all_sends().await?;
        }
    }
    exchange.finish().await
}

/// The blocks of the ranks below one rank.
struct Subtree<'a> {
    blocks: Region,
    parts: Parts<'a>,
    /// Where they start among all blocks.
    offset: usize,
}

impl<'a> Subtree<'a> {
    /// The root works in the buffer of `all` blocks, and a leaf in its `own`.
    fn new(port: impl Port, tree: &Relatives, parts: Parts<'a>, all: &Region, own: &Region) -> Subtree<'a> {
        let blocks = match tree.parent {
            None => all.clone(),
            Some(_) if tree.children.is_empty() => own.clone(),
            Some(_) => port.scratch(parts.len_of_all(&tree.ranks)),
        };
        Subtree { blocks, parts, offset: parts.start(tree.ranks.start) }
    }

    fn of_child(&self, child: &Child) -> Region {
        self.blocks.slice(self.parts.start(child.ranks.start) - self.offset, self.parts.len_of_all(&child.ranks))
    }

    fn of_rank(&self, rank: u32) -> Region {
        self.blocks.slice(self.parts.start(rank) - self.offset, self.parts.len(rank))
    }
}

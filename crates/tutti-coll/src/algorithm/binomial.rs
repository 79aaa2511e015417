//! A binomial tree: log p rounds. A broadcast or reduction moves n bytes in each, a gather or scatter n in all.

use tutti_base::Result;
use tutti_mem::Region;

use super::doublings;
use crate::call::Operands;
use crate::port::{Port, place};

/// One rank's view of the tree. A node is a rank counted from the root, and its subtree is the nodes that follow it.
struct Tree {
    root: u32,
    size: u32,
    node: u32,
}

impl Tree {
    fn new(port: Port, root: u32) -> Tree {
        let (me, size) = port.place();
        Tree { root, size, node: (me + size - root) % size }
    }

    fn rank(&self, node: u32) -> u32 {
        (node + self.root) % self.size
    }

    fn parent(&self) -> Option<u32> {
        (self.node > 0).then(|| self.rank(self.node & (self.node - 1)))
    }

    /// The number of nodes in a subtree.
    fn span(&self, node: u32) -> u32 {
        if node == 0 { self.size } else { (self.size - node).min(1 << node.trailing_zeros()) }
    }

    /// Each child's rank, and the part of this subtree's `blocks` that is its subtree's. The nearest comes first.
    fn children(&self, blocks: &Region, len: usize) -> impl DoubleEndedIterator<Item = (u32, Region)> {
        doublings(self.span(self.node)).map(move |distance| {
            let child = self.node + distance;
            (self.rank(child), blocks.slice(distance as usize * len, self.span(child) as usize * len))
        })
    }
}

pub(super) async fn bcast(port: Port<'_>, Operands { receive: data, root, .. }: &Operands) -> Result {
    let tree = Tree::new(port, *root);
    if let Some(parent) = tree.parent() {
        port.receive(parent, data).await?;
    }
    let sends = tree.children(data, 0).rev().map(|(child, _)| port.start_send(child, &data.clone().into()));
    port.finish_all(sends.collect::<Result<Vec<_>>>()?).await
}

pub(super) async fn gather(port: Port<'_>, Operands { send, receive, root, .. }: &Operands) -> Result {
    let (tree, len) = (Tree::new(port, *root), send.len());
    let blocks = Region::scratch(tree.span(tree.node) as usize * len);
    place(send, &blocks);
    let receives = tree.children(&blocks, len).map(|(child, part)| port.start_receive(child, part.into()));
    port.finish_all(receives.collect::<Vec<_>>()).await?;
    match tree.parent() {
        Some(parent) => port.send(parent, &blocks).await?,
        None => super::bruck::rotate(&blocks, (tree.size - root) as usize * len, receive),
    }
    Ok(())
}

pub(super) async fn scatter(port: Port<'_>, Operands { send, receive, root, .. }: &Operands) -> Result {
    let (tree, len) = (Tree::new(port, *root), receive.len());
    let blocks = Region::scratch(tree.span(tree.node) as usize * len);
    match tree.parent() {
        Some(parent) => port.receive(parent, &blocks).await?,
        None => super::bruck::rotate(send, *root as usize * len, &blocks),
    }
    let sends = tree.children(&blocks, len).rev().map(|(child, part)| port.start_send(child, &part.into()));
    let sends = sends.collect::<Result<Vec<_>>>()?;
    // The root's send buffer may be read-only, and its block is there already if the call is in place.
    place(&if tree.node == 0 { send.slice(*root as usize * len, len) } else { blocks.slice(0, len) }, receive);
    port.finish_all(sends).await
}

//! The component `adapt`: segments follow each other through a binary tree, in log p + n/segment rounds.

use std::collections::VecDeque;

use tutti_base::Result;
use tutti_mem::Region;

use crate::call::Operands;
use crate::port::{Port, place};
use crate::tree::{ReductionTree, Relatives};

/// The most sends that a rank has under way.
const WINDOW: usize = 8;

/// This rank's parent and children.
fn relatives(port: Port, root: u32) -> (Option<u32>, Vec<u32>) {
    let (me, size) = port.place();
    let (node, rank) = ((me + size - root) % size, |node| (node + root) % size);
    let children = (2 * node + 1..size).take(2).map(rank).collect();
    (node.checked_sub(1).map(|node| rank(node / 2)), children)
}

fn segments(whole: &Region, segment: usize) -> impl Iterator<Item = Region> {
    (0..whole.len().max(1)).step_by(segment).map(move |start| whole.slice(start, segment.min(whole.len() - start)))
}

pub(super) async fn bcast(port: Port<'_>, it: &Operands, segment: usize) -> Result {
    let ((parent, children), mut sends) = (relatives(port, it.root), VecDeque::new());
    for piece in segments(&it.receive, segment) {
        if let Some(parent) = parent {
            port.receive(parent, &piece).await?;
        }
        for child in &children {
            sends.push_back(port.start_send(*child, &piece.clone().into())?);
        }
        port.finish_all(sends.drain(..sends.len().saturating_sub(WINDOW))).await?;
    }
    port.finish_all(sends).await
}

/// It follows the reduction tree, which is binomial.
pub(super) async fn reduce(port: Port<'_>, operands: &Operands, segment: usize) -> Result {
    let (me, size) = port.place();
    let Relatives { parent, children } = ReductionTree::relatives(size, operands.root, me);
    let incoming = Region::scratch(if children.is_empty() { 0 } else { segment.min(operands.send.len()) });
    let mut sends = VecDeque::new();
    for (index, mut partial) in segments(&operands.send, segment).enumerate() {
        let sum = match parent {
            None => operands.receive.slice(index * segment, partial.len()),
            Some(_) if children.is_empty() => Region::EMPTY,
            Some(_) => Region::scratch(partial.len()),
        };
        for &child in &children {
            let theirs = incoming.slice(0, partial.len());
            port.receive(child, &theirs).await?;
            let (left, right) = if child < me { (&theirs, &partial) } else { (&partial, &theirs) };
            operands.reducer().apply(left.view(), right.view(), sum.span());
            partial = sum.clone();
        }
        match parent {
            Some(parent) => sends.push_back(port.start_send(parent, &partial.into())?),
            None => place(&partial, &sum),
        }
        port.finish_all(sends.drain(..sends.len().saturating_sub(WINDOW))).await?;
    }
    port.finish_all(sends).await
}

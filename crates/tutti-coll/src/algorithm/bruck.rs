//! The algorithms of Bruck, Ho, Kipnis, Upfal and Weathersby (1997), in log p rounds for any p.

use tutti_base::Result;
use tutti_mem::Region;

use super::doublings;
use crate::call::Operands;
use crate::port::{Port, place};

/// Moves n bytes in all. A rank collects the blocks from its own on, twice as many in each round.
pub(super) async fn allgather(port: Port<'_>, Operands { send, receive, parts, .. }: &Operands) -> Result {
    let (me, size) = port.place();
    let blocks = Region::scratch(receive.len());
    let first = |count: u32| parts.len(me..size.min(me + count)) + parts.start((me + count).saturating_sub(size));
    place(send, &blocks);
    for held in doublings(size) {
        let count = held.min(size - held);
        let (ours, theirs) =
            (blocks.slice(0, first(count)), blocks.slice(first(held), first(held + count) - first(held)));
        port.swap((me + size - held) % size, &ours, (me + held) % size, &theirs).await?;
    }
    rotate(&blocks, parts.len(me..size), receive);
    Ok(())
}

/// Moves n/2 bytes in each round. A block makes a hop for each bit in the distance that it has to go.
pub(super) async fn alltoall(port: Port<'_>, Operands { send, receive, parts, .. }: &Operands) -> Result {
    let (me, size) = port.place();
    let [blocks, ours, theirs] = [(); 3].map(|()| Region::scratch(send.len()));
    rotate(send, parts.start(me), &blocks);
    for hop in doublings(size) {
        let moving = (0..size).filter(|distance| distance & hop != 0).zip(0..);
        let len = parts.start(moving.clone().count() as u32);
        moving.clone().for_each(|(distance, slot)| place(&parts.part(&blocks, distance), &parts.part(&ours, slot)));
        port.swap((me + hop) % size, &ours.slice(0, len), (me + size - hop) % size, &theirs.slice(0, len)).await?;
        moving.for_each(|(distance, slot)| place(&parts.part(&theirs, slot), &parts.part(&blocks, distance)));
    }
    (0..size).for_each(|distance| {
        place(&parts.part(&blocks, distance), &parts.part(receive, (me + size - distance) % size))
    });
    Ok(())
}

/// Copies the bytes from `cut` on, and then those before it.
pub(super) fn rotate(from: &Region, cut: usize, to: &Region) {
    let rest = from.len() - cut;
    place(&from.slice(cut, rest), to);
    place(&from.slice(0, cut), &to.slice(rest, cut));
}

//! Pairwise exchange: p - 1 messages of n/p bytes each way, of which only a window is under way at a time.

use tutti_base::Result;
use tutti_mem::Region;

use crate::call::{Operands, Parts};
use crate::port::Port;
use crate::tree::ReductionTree;

/// How many peers a rank exchanges with at once.
const WINDOW: u32 = 8;
/// Operands are reduced in pieces of about this size, whose partial results stay in the cache.
const PIECE_BYTES: usize = 16 << 10;

/// Each rank collects all operands of its part, and reduces them into `mine`.
pub(super) async fn reduce_scatter(port: Port<'_>, operands: &Operands, parts: &Parts, mine: &Region) -> Result {
    let (me, size) = port.place();
    let len = mine.len();
    // One operand is received where the result belongs, unless this rank's own data is there.
    let first_fits = !mine.view().overlaps(operands.send.view());
    let received = Region::scratch(len * (size - 1).saturating_sub(first_fits.into()) as usize);
    let operand_from = |distance: u32| match distance {
        0 => parts.part(&operands.send, me),
        1 if first_fits => mine.clone(),
        _ => received.slice(len * (distance - 1 - u32::from(first_fits)) as usize, len),
    };
    for first in (1..size).step_by(WINDOW as usize) {
        let mut transfers = Vec::new();
        for distance in first..size.min(first + WINDOW) {
            let to = (me + distance) % size;
            transfers.push(port.start_receive((me + size - distance) % size, operand_from(distance).into()));
            transfers.push(port.start_send(to, &parts.part(&operands.send, to).into())?);
        }
        port.finish_all(transfers).await?;
    }
    let by_rank: Vec<Region> = (0..size).map(|rank| operand_from((me + size - rank) % size)).collect();
    let reducer = operands.reducer();
    let piece = PIECE_BYTES.next_multiple_of(reducer.unit());
    let scratch = Region::scratch(if size > 2 { ReductionTree::partials(size) * piece.min(len) } else { 0 });
    for start in (0..len).step_by(piece) {
        let piece = piece.min(len - start);
        let operand = |rank: u32| by_rank[rank as usize].view().slice(start, piece);
        ReductionTree::total(size).fold(size, operand, reducer, mine.span().slice(start, piece), scratch.span());
    }
    Ok(())
}

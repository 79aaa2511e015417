//! Reads many short runs by a few long copies that cover them, gaps and all, and picks the runs out on the host.
//!
//! Writing cannot be done so: a kernel of the program may be changing the gaps.

use std::ops::Range;

use tutti_base::Result;
use tutti_mem::{Copy2d, Device, MemoryKind, Pitched, Span, Stage};

use super::rows::Rows;

/// About so many bytes can cross the bus in the time that a copy takes to start.
const START_COST: usize = 32 << 10;
/// So few copies are not worth a second thought.
const FEW_COPIES: usize = 8;

pub(super) struct Cover {
    /// By their addresses.
    runs: Vec<Rows>,
    pieces: Vec<Piece>,
}

/// Addresses that one copy reads.
struct Piece {
    addresses: Range<usize>,
    /// How many of the runs, after those of the earlier pieces, are inside.
    runs: usize,
}

impl Cover {
    /// `None` unless it beats copying the `len` bytes of `list` as they are.
    pub fn plan(device: &Device, list: &[Rows], len: usize) -> Option<Cover> {
        if list.len() <= FEW_COPIES {
            return None;
        }
        let mut runs: Vec<Rows> = list.iter().flat_map(|rows| rows.runs()).collect();
        runs.sort_unstable_by_key(|run| run.first.address);
        let mut pieces: Vec<Piece> = Vec::new();
        let mut allocation = 0..0;
        for run in &runs {
            let start = run.first.address;
            let end = start + run.len;
            if let Some(last) = pieces.last_mut()
                && end <= allocation.end
                && start <= last.addresses.end + START_COST
                && end - last.addresses.start <= Stage::BYTES
            {
                last.addresses.end = last.addresses.end.max(end);
                last.runs += 1;
                continue;
            }
            if !allocation.contains(&start) {
                allocation = device.allocation(start).unwrap_or(0..0);
            }
            pieces.push(Piece { addresses: start..end, runs: 1 });
        }
        let cost: usize = pieces.iter().map(|piece| START_COST + piece.addresses.len()).sum();
        (cost < list.len() * START_COST + len).then_some(Cover { runs, pieces })
    }

    /// # Safety
    /// The runs must be readable on the device.
    pub unsafe fn read(&self, device: &Device, stream: Span) -> Result {
        let stage = device.stage()?;
        let mut pieces = &self.pieces[..];
        let mut runs = self.runs.iter();
        while !pieces.is_empty() {
            let mut copies = Vec::new();
            let mut places = Vec::new();
            let mut used = 0;
            while let Some(piece) = pieces.first().filter(|piece| used + piece.addresses.len() <= Stage::BYTES) {
                let len = piece.addresses.len();
                let place = stage.span().slice(used, len);
                let source = Pitched { kind: device.kind(), start: piece.addresses.start, pitch: len };
                let target = Pitched { kind: MemoryKind::Host, start: place.as_ptr().expose_provenance(), pitch: len };
                copies.push(Copy2d { source, target, row_len: len, rows: 1 });
                places.push((piece, place));
                used += len;
                pieces = &pieces[1..];
            }
            // SAFETY: each piece lies between readable runs of one allocation, and has its place in the stage.
            unsafe { device.start(&copies) }?.wait()?;
            for (piece, place) in places {
                for run in runs.by_ref().take(piece.runs) {
                    let bytes = place.view().slice(run.first.address - piece.addresses.start, run.len);
                    stream.slice(run.first.packed, run.len).copy_from(bytes);
                }
            }
        }
        Ok(())
    }
}

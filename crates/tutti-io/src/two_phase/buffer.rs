//! The collective buffer, in which an aggregator puts together its blocks of a round.

use tutti_base::Result;
use tutti_mem::{Region, View};

use super::message::for_each_run;
use super::plan::Round;
use crate::run::Run;

/// This bounds the memory for a list of runs, where the data has many holes.
const MAX_RUNS_PER_WRITE: usize = 1 << 16;

#[derive(Default)]
pub(super) struct CollectiveBuffer {
    /// For each byte, 1 if a rank has sent it. It is all zeroes between rounds.
    is_filled: Vec<u8>,
}

impl CollectiveBuffer {
    /// Writes what the messages of a round have brought to an aggregator, and leaves the holes as they are.
    pub fn write_round(
        &mut self,
        round: Round,
        aggregator: usize,
        messages: &[Region],
        write: &impl Fn(&[Run], View) -> Result,
    ) -> Result {
        if messages.iter().all(Region::is_empty) {
            return Ok(());
        }
        let bytes = Region::scratch(round.buffer_size());
        self.is_filled.resize(bytes.len(), 0);
        let mut used = 0;
        for message in messages {
            for_each_run(message.view(), |offset, data| {
                bytes.span().slice(offset, data.len()).copy_from(data);
                mark(&mut self.is_filled[offset..offset + data.len()]);
                used = used.max(offset + data.len());
            });
        }
        let mut result = Ok(());
        for block in round.blocks_of(aggregator).take_while(|block| block.buffer_offset < used) {
            let len = (round.block_size as usize).min(used - block.buffer_offset);
            let is_filled = &self.is_filled[block.buffer_offset..][..len];
            result =
                result.and_then(|()| write_block(block.start, bytes.slice(block.buffer_offset, len), is_filled, write));
        }
        self.is_filled[..used].fill(0);
        result
    }
}

/// Packs the filled runs of a block at its front, and writes them.
fn write_block(start: u64, block: Region, is_filled: &[u8], write: &impl Fn(&[Run], View) -> Result) -> Result {
    let mut position = 0;
    while position < block.len() {
        let mut runs = Vec::new();
        let mut packed = position..position;
        while position < block.len() && runs.len() < MAX_RUNS_PER_WRITE {
            let len = equal_prefix_len(&is_filled[position..]);
            if is_filled[position] == 1 {
                if runs.is_empty() {
                    packed = position..position;
                } else {
                    block.span().slice(packed.end, len).copy_from(block.view().slice(position, len));
                }
                packed.end += len;
                runs.push(Run { offset: start + position as u64, len });
            }
            position += len;
        }
        write(&runs, block.view().slice(packed.start, packed.len()))?;
    }
    Ok(())
}

#[inline]
fn mark(is_filled: &mut [u8]) {
    // With a constant length, this is one store and not a call of `memset`.
    match is_filled.len() {
        4 => is_filled[..4].fill(1),
        8 => is_filled[..8].fill(1),
        _ => is_filled.fill(1),
    }
}

/// How many bytes at the start are equal to the first.
fn equal_prefix_len(bytes: &[u8]) -> usize {
    const STEP: usize = 64;
    let first = bytes[0];
    let (chunks, _) = bytes.as_chunks::<STEP>();
    let in_chunks = STEP * chunks.iter().take_while(|chunk| **chunk == [first; STEP]).count();
    in_chunks + bytes[in_chunks..].iter().take_while(|byte| **byte == first).count()
}

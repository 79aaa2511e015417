//! The collective buffer, in which an aggregator puts together its blocks of a round.

use std::ops::Range;

use tutti_base::Result;
use tutti_mem::{Region, View};

use super::message::for_each_run;
use super::plan::Round;
use crate::run::Run;

/// This bounds the memory for a list of runs, where the data has many holes.
const MAX_RUNS_PER_WRITE: usize = 1 << 16;
const WORD_BITS: usize = u64::BITS as usize;

#[derive(Default)]
pub(super) struct CollectiveBuffer {
    /// A bit for each byte, which is set if a rank has sent it. It is all zeroes between rounds.
    filled: Vec<u64>,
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
        self.filled.resize(bytes.len().div_ceil(WORD_BITS), 0);
        let mut used = 0;
        for message in messages {
            for_each_run(message.view(), |offset, data| {
                bytes.span().slice(offset, data.len()).copy_from(data);
                mark(&mut self.filled, offset..offset + data.len());
                used = used.max(offset + data.len());
            });
        }
        let mut result = Ok(());
        for block in round.blocks_of(aggregator).take_while(|block| block.buffer_offset < used) {
            let len = (round.block_size as usize).min(used - block.buffer_offset);
            let range = block.buffer_offset..block.buffer_offset + len;
            result = result.and_then(|()| write_block(block.start, &bytes, range, &self.filled, write));
        }
        self.filled[..used.div_ceil(WORD_BITS)].fill(0);
        result
    }
}

/// Packs the filled runs of a block behind the first of them, and writes them. `start` is the block's offset in the file.
fn write_block(
    start: u64,
    bytes: &Region,
    block: Range<usize>,
    filled: &[u64],
    write: &impl Fn(&[Run], View) -> Result,
) -> Result {
    let mut position = find_bit(filled, true, block.clone());
    while position < block.end {
        let mut runs = Vec::new();
        let mut packed = position..position;
        while position < block.end && runs.len() < MAX_RUNS_PER_WRITE {
            let len = find_bit(filled, false, position..block.end) - position;
            if packed.end < position {
                bytes.span().slice(packed.end, len).copy_from(bytes.view().slice(position, len));
            }
            packed.end += len;
            runs.push(Run { offset: start + (position - block.start) as u64, len });
            position = find_bit(filled, true, position + len..block.end);
        }
        write(&runs, bytes.view().slice(packed.start, packed.len()))?;
    }
    Ok(())
}

#[inline]
fn mark(words: &mut [u64], bits: Range<usize>) {
    let mut bit = bits.start;
    while bit < bits.end {
        let count = (WORD_BITS - bit % WORD_BITS).min(bits.end - bit);
        words[bit / WORD_BITS] |= u64::MAX >> (WORD_BITS - count) << (bit % WORD_BITS);
        bit += count;
    }
}

/// The first of some bits that `is_set` or is not, or else their end.
fn find_bit(words: &[u64], is_set: bool, bits: Range<usize>) -> usize {
    let mut bit = bits.start;
    while bit < bits.end {
        let word = if is_set { words[bit / WORD_BITS] } else { !words[bit / WORD_BITS] };
        match word >> (bit % WORD_BITS) {
            0 => bit += WORD_BITS - bit % WORD_BITS,
            rest => return bits.end.min(bit + rest.trailing_zeros() as usize),
        }
    }
    bits.end
}

//! Which ranks aggregate, and which part of the file each of them writes.

use std::collections::HashMap;

use crate::hints::{Hints, Toggle};

const PAGE: u64 = 4096;
/// A buffer of this size stays in the second-level cache while it is filled.
const LOCAL_BUFFER_SIZE: u64 = 1 << 20;
/// A server is used best by long writes. This is ROMIO's default too.
const REMOTE_BUFFER_SIZE: u64 = 16 << 20;
/// Offsets within a buffer travel as 32-bit numbers.
const MAX_BUFFER_SIZE: u64 = 1 << 30;

/// What all ranks know about where the file and they are.
pub(crate) struct Layout {
    /// All ranks: the first of each host, then the second of each, and so on. The aggregators are a prefix of this.
    candidates: Vec<u32>,
    hosts: usize,
    geometry: Geometry,
}

/// The units in which a file is stored.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Geometry {
    Local,
    Remote {
        block_size: u64,
    },
    /// Stripes go round `count` servers, each of which locks its own.
    Striped {
        size: u64,
        count: usize,
    },
}

/// How collective writes are done. It is the same on all ranks.
#[derive(Debug)]
pub(crate) struct Plan {
    pub toggle: Toggle,
    pub aggregators: Vec<u32>,
    /// The most that an aggregator writes in a round.
    pub buffer_size: u64,
    /// Blocks begin at multiples of this.
    alignment: u64,
    pub geometry: Geometry,
}

/// The part of the file that one round writes. It consists of blocks, which go round the aggregators.
#[derive(Clone, Copy)]
pub(super) struct Round {
    start: u64,
    pub block_size: u64,
    blocks_each: u64,
    aggregators: u64,
}

/// One block of a round.
pub(super) struct Block {
    pub start: u64,
    /// An index into [`Plan::aggregators`].
    pub aggregator: usize,
    /// Where it lies in the aggregator's buffer.
    pub buffer_offset: usize,
}

impl Layout {
    /// `host_of_rank` has a name for each rank's host.
    pub fn new(host_of_rank: &[[u64; 2]], geometry: Geometry) -> Layout {
        let mut ranks_on_host = HashMap::new();
        let mut index_on_host = Vec::new();
        for host in host_of_rank {
            let ranks: &mut u32 = ranks_on_host.entry(host).or_default();
            index_on_host.push(*ranks);
            *ranks += 1;
        }
        let mut candidates: Vec<u32> = (0..host_of_rank.len() as u32).collect();
        candidates.sort_by_key(|rank| index_on_host[*rank as usize]);
        Layout { candidates, hosts: ranks_on_host.len(), geometry }
    }

    pub fn plan(&self, hints: &Hints) -> Plan {
        let count = match hints.cb_nodes {
            Some(nodes) => self.candidates.len().min(nodes as usize),
            None => self.default_aggregators(),
        };
        let default_size = if let Geometry::Local = self.geometry { LOCAL_BUFFER_SIZE } else { REMOTE_BUFFER_SIZE };
        let mut buffer_size = hints.cb_buffer_size.unwrap_or(default_size).clamp(PAGE, MAX_BUFFER_SIZE);
        let alignment = match self.geometry {
            Geometry::Local => common_power_of_two(buffer_size, PAGE),
            Geometry::Remote { block_size } => common_power_of_two(buffer_size, block_size),
            Geometry::Striped { size, .. } => size.min(MAX_BUFFER_SIZE),
        };
        buffer_size = alignment.max(buffer_size - buffer_size % alignment);
        let aggregators = self.candidates[..count].to_vec();
        Plan { toggle: hints.collective_buffering, aggregators, buffer_size, alignment, geometry: self.geometry }
    }

    fn default_aggregators(&self) -> usize {
        match self.geometry {
            // A local write is a copy, which all cores can share.
            Geometry::Local => self.candidates.len(),
            // A host's ranks share its link to the server.
            Geometry::Remote { .. } => self.hosts,
            // If one count divides the other, each server hears from as few hosts as possible, and they contend least
            // for its locks. That is worth up to half of the hosts.
            Geometry::Striped { count: servers, .. } => {
                let fits = |count: &usize| count.is_multiple_of(servers) || servers.is_multiple_of(*count);
                (self.hosts / 2 + 1..=self.hosts).rev().find(fits).unwrap_or(self.hosts)
            }
        }
    }
}

/// The greatest power of two that divides both.
fn common_power_of_two(one: u64, other: u64) -> u64 {
    1 << (one | other).trailing_zeros()
}

impl Geometry {
    /// The part of a file on a server that hosts had better not share.
    pub fn remote_unit(self) -> Option<u64> {
        match self {
            Geometry::Local => None,
            Geometry::Remote { block_size: size } | Geometry::Striped { size, .. } => Some(size),
        }
    }
}

impl Plan {
    /// The round that begins with the byte at `offset`, and gives each aggregator about `share` bytes.
    pub(super) fn round(&self, offset: u64, share: u64) -> Round {
        let share = share.clamp(1, self.buffer_size).next_multiple_of(self.alignment);
        let block_size = if let Geometry::Striped { .. } = self.geometry { self.alignment } else { share };
        Round {
            start: offset - offset % self.alignment,
            block_size,
            blocks_each: share / block_size,
            aggregators: self.aggregators.len() as u64,
        }
    }

    /// A share with which one round takes `total` contiguous bytes, wherever they start.
    pub(super) fn share_of(&self, total: u64) -> u64 {
        total.div_ceil(self.aggregators.len() as u64).saturating_add(self.alignment)
    }
}

impl Round {
    pub fn buffer_size(self) -> usize {
        (self.block_size * self.blocks_each) as usize
    }

    /// The block that has a byte of the file, if this round has it.
    pub fn block_at(self, offset: u64) -> Option<Block> {
        let index = offset.checked_sub(self.start)? / self.block_size;
        (index < self.aggregators * self.blocks_each).then(|| self.block(index))
    }

    pub fn blocks_of(self, aggregator: usize) -> impl Iterator<Item = Block> {
        let first = (aggregator as u64 + self.aggregators - self.block(0).aggregator as u64) % self.aggregators;
        (0..self.blocks_each).map(move |turn| self.block(first + turn * self.aggregators))
    }

    fn block(self, index: u64) -> Block {
        let start = self.start + index * self.block_size;
        Block {
            start,
            // It is counted from the start of the file, so that a stripe has the same aggregator in every call.
            aggregator: (start / self.block_size % self.aggregators) as usize,
            buffer_offset: (index / self.aggregators * self.block_size) as usize,
        }
    }
}

//! Communicators with a topology. Ranks keep their order.

use std::sync::Arc;

use tutti_base::{Instrument, Result, ensure, error};
use tutti_check::collective::Argument;
use tutti_coll::Collective;
use tutti_datatype::Buffer;
use tutti_mem::Region;

use super::state::Comm;
use crate::internal_messages::{self, to_bytes, to_words};
use crate::topology::{Adjacency, Grid, Neighbors, Topology};

// How an edge is sent to one of its ends.
const OUTWARD: u64 = 0;
const INWARD: u64 = 1;

impl Comm {
    /// The first `size` ranks, with a topology.
    pub fn arrange(self: &Arc<Self>, size: u64, topology: Topology) -> Result<Option<Arc<Comm>>> {
        let ranks = self.size();
        ensure!(!self.is_inter(), Comm, "an intercommunicator cannot have a topology");
        ensure!(size <= ranks.into(), Arg, "the topology has {size} ranks, but the communicator only {ranks}");
        if Instrument::Check.is_on() {
            self.check_topology(&topology);
        }
        self.subset(self.group().processes().take(size as usize).collect(), Some(topology))
    }

    pub fn grid(&self) -> Result<&Grid> {
        let Some(Topology::Cartesian(grid)) = self.topology() else {
            return Err(error!(Topology, "the communicator has no Cartesian topology"));
        };
        Ok(grid)
    }

    /// The part of the grid through this rank that spans the dimensions to `keep`.
    pub fn subgrid(self: &Arc<Self>, keep: &[bool]) -> Result<Option<Arc<Comm>>> {
        let grid = self.grid()?;
        self.check_call("MPI_Cart_sub", || vec![Argument::new("remain_dims", format!("{keep:?}"))]);
        let kept: Vec<usize> = (0..grid.0.len()).filter(|dimension| keep[*dimension]).collect();
        let part = Grid(kept.iter().map(|dimension| grid.0[*dimension]).collect());
        let mut coordinates = grid.coordinates(self.rank());
        let mut members = Vec::new();
        for rank in 0..part.size() as u32 {
            for (dimension, coordinate) in kept.iter().zip(part.coordinates(rank)) {
                coordinates[*dimension] = coordinate;
            }
            members.extend(grid.rank(coordinates.iter().copied().map(i64::from)));
        }
        let group = members.into_iter().map(|rank| self.group().process(rank)).collect();
        self.subset(group, Some(Topology::Cartesian(part)))
    }

    /// Sends each edge, given as source, destination and weight, to both of its ends.
    pub fn distribute(&self, edges: &[[u32; 3]], weighted: bool) -> Result<Adjacency> {
        self.check_call("MPI_Dist_graph_create", Vec::new);
        let mut outgoing = vec![Vec::new(); self.size() as usize];
        for [source, destination, weight] in edges.iter().map(|edge| edge.map(u64::from)) {
            outgoing[source as usize].extend([OUTWARD, destination, weight]);
            outgoing[destination as usize].extend([INWARD, source, weight]);
        }
        let outgoing = outgoing.iter().map(|words| Region::copy_of(&to_bytes(words)[..])).collect();
        let mut adjacency = Adjacency { weighted, ..Adjacency::default() };
        for bytes in self.block_on(internal_messages::alltoall(&self.collectives, outgoing))? {
            for &[direction, rank, weight] in to_words(&bytes.view().to_vec()).as_chunks().0 {
                let edges = if direction == INWARD { &mut adjacency.sources } else { &mut adjacency.destinations };
                edges.push((rank as u32, weight as u32));
            }
        }
        Ok(adjacency)
    }

    /// Whom this rank receives from and sends to in a neighbourhood collective.
    pub fn neighbors(&self) -> Result<&Neighbors> {
        let topology = self.topology().ok_or_else(|| error!(Topology, "the communicator has no topology"))?;
        Ok(self.neighbors.get_or_init(|| topology.neighbors(self.rank()).into()))
    }

    /// An exchange with a block for each of the [`Comm::neighbors`].
    pub fn neighbor_exchange(&self, send: Vec<Buffer>, mut receive: Vec<Buffer>) -> Result<Collective> {
        let [sources, destinations] = self.neighbors()?;
        // What a neighbour in a grid sends downwards arrives from above, which matters if both neighbours are one rank.
        let swap = usize::from(matches!(self.topology(), Some(Topology::Cartesian(_))));
        let mut receives = Vec::with_capacity(sources.len());
        for index in (0..sources.len()).map(|index| index ^ swap) {
            if let Some(source) = sources[index] {
                receives.push((source, std::mem::replace(&mut receive[index], Buffer::EMPTY)));
            }
        }
        let mut sends = Vec::with_capacity(destinations.len());
        sends.extend(destinations.iter().zip(send).filter_map(|(rank, block)| Some(((*rank)?, block))));
        Ok(Collective::Neighbors { sends, receives })
    }
}

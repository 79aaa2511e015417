//! Virtual topologies. Ranks keep their order.

use std::sync::Arc;

use tutti_base::{Result, ensure, error};
use tutti_coll::Collective;
use tutti_datatype::Buffer;
use tutti_mem::Region;

use crate::{Comm, internal_messages};

pub enum Topology {
    Cartesian(Grid),
    /// The neighbours of every rank.
    Graph(Vec<Vec<u32>>),
    Distributed(Adjacency),
}

/// The length of each dimension, and whether it is periodic. The last one varies fastest.
#[derive(Clone)]
pub struct Grid(pub Vec<(u32, bool)>);

/// One rank's edges, each a rank and a weight.
#[derive(Default)]
pub struct Adjacency {
    pub sources: Vec<(u32, u32)>,
    pub destinations: Vec<(u32, u32)>,
    pub weighted: bool,
}

impl Grid {
    pub fn size(&self) -> u64 {
        self.0.iter().fold(1, |size: u64, (len, _)| size.saturating_mul((*len).into()))
    }

    pub fn coordinates(&self, mut rank: u32) -> Vec<u32> {
        let mut coordinates = vec![0; self.0.len()];
        for (coordinate, (len, _)) in coordinates.iter_mut().zip(&self.0).rev() {
            (*coordinate, rank) = (rank % len, rank / len);
        }
        coordinates
    }

    /// `None` past the edge of a dimension that is not periodic.
    pub fn rank(&self, coordinates: impl IntoIterator<Item = i64>) -> Option<u32> {
        self.0.iter().zip(coordinates).try_fold(0, |rank, (&(len, periodic), coordinate)| {
            let wrapped = coordinate.rem_euclid(len.into());
            (periodic || wrapped == coordinate).then_some(rank * len + wrapped as u32)
        })
    }

    pub fn shift(&self, rank: u32, dimension: usize, by: i64) -> Option<u32> {
        let coordinates = self.coordinates(rank).into_iter().enumerate();
        self.rank(coordinates.map(|(index, it)| i64::from(it) + if index == dimension { by } else { 0 }))
    }
}

/// The sources and the destinations.
pub type Neighbors = [Vec<Option<u32>>; 2];

/// Fills in the zeros of `dims` so that their product is `ranks`, with lengths as close as can be, longest first.
pub fn balance(ranks: u32, dims: &mut [u32]) -> Result {
    /// Extends `chosen` to `count` falling factors. The best has the least spread, and then the longest last factors.
    fn search(chosen: &mut Vec<u32>, rest: u32, count: usize, divisors: &[u32], best: &mut Option<Vec<u32>>) {
        let cost = |it: &[u32]| Some((it.first()? - it.last()?, Vec::from_iter(it.iter().rev().map(|factor| !factor))));
        let (left, most) = ((count - chosen.len()) as u32, chosen.last().copied().unwrap_or(rest));
        if left == 0 || rest == 1 {
            let factors = [&chosen[..], &vec![1; left as usize]].concat();
            if rest == 1 && best.as_deref().is_none_or(|best| cost(&factors) < cost(best)) {
                *best = Some(factors);
            }
            return;
        }
        // No later factor can make the last one longer than this.
        let even = divisors[divisors.partition_point(|it| it.saturating_pow(left) <= rest) - 1];
        for &factor in
            divisors.iter().filter(|it| **it <= most && rest.is_multiple_of(**it) && it.saturating_pow(left) >= rest)
        {
            let least = even.min(factor);
            if best
                .as_deref()
                .and_then(cost)
                .is_none_or(|(spread, _)| chosen.first().unwrap_or(&factor) - least <= spread)
            {
                chosen.push(factor);
                search(chosen, rest / factor, count, divisors, best);
                chosen.pop();
            }
        }
    }
    let fixed = dims.iter().filter(|len| **len > 0).fold(1, |product: u32, len| product.saturating_mul(*len));
    ensure!(ranks > 0 && ranks.is_multiple_of(fixed), Dims, "the given dimensions do not divide {ranks} ranks");
    let (rest, free) = (ranks / fixed, dims.iter().filter(|len| **len == 0).count());
    let mut divisors: Vec<u32> =
        (1..=rest.isqrt()).filter(|it| rest.is_multiple_of(*it)).flat_map(|it| [it, rest / it]).collect();
    divisors.sort_unstable();
    divisors.dedup();
    let mut best = None;
    search(&mut Vec::new(), rest, free, &divisors, &mut best);
    let factors = best.ok_or_else(|| error!(Dims, "the dimensions hold {fixed} ranks, not {ranks}"))?;
    dims.iter_mut().filter(|len| **len == 0).zip(factors).for_each(|(len, factor)| *len = factor);
    Ok(())
}

impl Comm {
    /// The first `size` ranks, with a topology.
    pub fn arrange(self: &Arc<Self>, size: u64, topology: Topology) -> Result<Option<Arc<Comm>>> {
        ensure!(!self.is_inter(), Comm, "an intercommunicator cannot have a topology");
        ensure!(
            size <= self.size().into(),
            Arg,
            "the topology has {size} ranks, but the communicator only {}",
            self.size()
        );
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
        let (grid, group) = (self.grid()?, self.group());
        let (here, part) =
            (grid.coordinates(self.rank()), Grid(grid.0.iter().zip(keep).filter(|it| *it.1).map(|it| *it.0).collect()));
        let member = |rank| {
            let mut kept = part.coordinates(rank).into_iter();
            grid.rank(
                here.iter().zip(keep).map(|(fixed, keep)| if *keep { kept.next().unwrap_or(0) } else { *fixed }.into()),
            )
        };
        let members = (0..part.size() as u32).filter_map(member).map(|rank| group.process(rank)).collect();
        self.subset(members, Some(Topology::Cartesian(part)))
    }

    /// Sends each edge, given as source, destination and weight, to both of its ends.
    pub fn distribute(&self, edges: &[[u32; 3]], weighted: bool) -> Result<Adjacency> {
        let mut outgoing = vec![Vec::new(); self.size() as usize];
        for [source, destination, weight] in edges.iter().map(|edge| edge.map(u64::from)) {
            outgoing[source as usize].extend([0, destination, weight]);
            outgoing[destination as usize].extend([1, source, weight]);
        }
        let outgoing = outgoing.iter().map(|words| Region::copy_of(&internal_messages::to_bytes(words)[..])).collect();
        let mut adjacency = Adjacency { weighted, ..Adjacency::default() };
        for bytes in self.block_on(internal_messages::alltoall(self.collectives(), outgoing))? {
            for &[inward, rank, weight] in internal_messages::to_words(&bytes.view().to_vec()).as_chunks().0 {
                if inward == 1 { &mut adjacency.sources } else { &mut adjacency.destinations }
                    .push((rank as u32, weight as u32));
            }
        }
        Ok(adjacency)
    }

    /// Whom this rank receives from and sends to in a neighbourhood collective.
    pub fn neighbors(&self) -> Result<&Neighbors> {
        let topology = self.topology().ok_or_else(|| error!(Topology, "the communicator has no topology"))?;
        Ok(self.neighbors.get_or_init(|| self.find_neighbors(topology).into()))
    }

    fn find_neighbors(&self, topology: &Topology) -> Neighbors {
        let both = |list: Vec<_>| [list.clone(), list];
        match topology {
            Topology::Cartesian(grid) => {
                both((0..grid.0.len()).flat_map(|it| [-1, 1].map(|by| grid.shift(self.rank(), it, by))).collect())
            }
            Topology::Graph(lists) => both(lists[self.rank() as usize].iter().copied().map(Some).collect()),
            Topology::Distributed(it) => {
                [&it.sources, &it.destinations].map(|edges| edges.iter().map(|edge| Some(edge.0)).collect())
            }
        }
    }

    /// An exchange with a block for each of the [`Comm::neighbors`].
    pub fn neighbor_exchange(&self, send: Vec<Buffer>, receive: Vec<Buffer>) -> Result<Collective> {
        let [sources, destinations] = self.neighbors()?;
        let mut receives: Vec<_> = sources.iter().copied().zip(receive).collect();
        if let Some(Topology::Cartesian(_)) = self.topology() {
            // What a neighbour sends downwards arrives from above, which matters if both neighbours are one rank.
            receives.chunks_mut(2).for_each(<[_]>::reverse);
        }
        let real = |(rank, block): (Option<u32>, Buffer)| Some((rank?, block));
        let sends = destinations.iter().copied().zip(send).filter_map(real).collect();
        Ok(Collective::Neighbors { sends, receives: receives.into_iter().filter_map(real).collect() })
    }
}

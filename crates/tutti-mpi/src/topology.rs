//! Grids and graphs of ranks.

use tutti_base::{Result, ensure};
use tutti_core::topology::{self, Grid, Topology};

use crate::comm::Comm;
use crate::element::{Element, items_of, region_for, region_of};

impl Comm {
    fn with_topology(&self, topology: Topology) -> Result<Comm> {
        let made = self.lock_for_collective()?.arrange(self.size() as u64, topology)?;
        Ok(Comm::new(made.expect("it has all ranks")))
    }

    /// The same ranks as a grid, given each dimension's length and whether it wraps around. Lengths of 0 are chosen to
    /// be as equal as can be. It is collective.
    ///
    /// ```
    /// # tutti::run(4, |world| {
    /// let ring = world.grid(&[(0, true)])?;
    /// let left = (ring.rank() + 3) % 4;
    /// let right = (ring.rank() + 1) % 4;
    /// assert_eq!(ring.shift(0, 1)?, Some(right));
    /// assert_eq!(ring.neighbor_allgather(&[ring.rank()])?, [Some(vec![left]), Some(vec![right])]);
    /// # Ok(()) }).unwrap();
    /// ```
    pub fn grid(&self, dimensions: &[(usize, bool)]) -> Result<Comm> {
        let mut lens: Vec<u32> = dimensions.iter().map(|(len, _)| (*len).try_into().unwrap_or(u32::MAX)).collect();
        topology::balance(self.size() as u32, &mut lens)?;
        let periodic = dimensions.iter().map(|(_, is_periodic)| *is_periodic);
        self.with_topology(Topology::Cartesian(Grid(lens.into_iter().zip(periodic).collect())))
    }

    /// The same ranks as a graph, in which each names those that it sends to. It is collective.
    pub fn graph(&self, destinations: &[usize]) -> Result<Comm> {
        ensure!(!self.core()?.is_inter(), Comm, "two groups cannot have a topology");
        let weight = 1;
        let mut edges = Vec::new();
        for destination in destinations {
            edges.push([self.rank() as u32, self.peer(*destination)?, weight]);
        }
        let adjacency = self.lock_for_collective()?.distribute(&edges, false)?;
        self.with_topology(Topology::Distributed(adjacency))
    }

    /// The length of each dimension of the grid, and whether it wraps around.
    pub fn dimensions(&self) -> Result<Vec<(usize, bool)>> {
        Ok(self.core()?.grid()?.0.iter().map(|(len, is_periodic)| (*len as usize, *is_periodic)).collect())
    }

    /// The part of the grid through this rank that spans the dimensions to `keep`, such as its row. It is collective.
    pub fn subgrid(&self, keep: &[bool]) -> Result<Comm> {
        self.check_dimensions(keep.len())?;
        let part = self.lock_for_collective()?.subgrid(keep)?;
        Ok(Comm::new(part.expect("it goes through this rank")))
    }

    fn check_dimensions(&self, count: usize) -> Result {
        let dimensions = self.core()?.grid()?.0.len();
        ensure!(count == dimensions, Dims, "the grid has {dimensions} dimensions, not {count}");
        Ok(())
    }

    /// The rank at a place in the grid, unless that is past an edge that does not wrap around.
    pub fn rank_at(&self, coordinates: &[isize]) -> Result<Option<usize>> {
        self.check_dimensions(coordinates.len())?;
        let rank = self.core()?.grid()?.rank(coordinates.iter().map(|coordinate| *coordinate as i64));
        Ok(rank.map(|rank| rank as usize))
    }

    /// This rank's place in its grid.
    pub fn coordinates(&self) -> Result<Vec<usize>> {
        self.coordinates_of(self.rank())
    }

    /// Any rank's place in the grid.
    pub fn coordinates_of(&self, rank: usize) -> Result<Vec<usize>> {
        let coordinates = self.core()?.grid()?.coordinates(self.peer(rank)?);
        Ok(coordinates.into_iter().map(|coordinate| coordinate as usize).collect())
    }

    /// The rank that is so many steps along a dimension, unless that is past the edge. Sends and receives take either.
    pub fn shift(&self, dimension: usize, steps: i32) -> Result<Option<usize>> {
        let grid = self.core()?.grid()?;
        ensure!(dimension < grid.0.len(), Dims, "the grid has no dimension {dimension}");
        Ok(grid.shift(self.rank() as u32, dimension, steps.into()).map(|rank| rank as usize))
    }

    /// Sends the items to all neighbours, and gives as many from each. In a grid, the lower neighbour of a dimension
    /// comes before the upper, and one past the edge is `None`. It is collective.
    pub fn neighbor_allgather<T: Element>(&self, items: &[T]) -> Result<Vec<Option<Vec<T>>>> {
        let [_, destinations] = self.core()?.neighbors()?;
        self.neighbor_alltoall(&vec![items; destinations.len()], items.len())
    }

    /// As [`Comm::neighbor_allgather`], with a list of `each` items for every neighbour.
    pub fn neighbor_alltoall<T: Element>(&self, lists: &[impl AsRef<[T]>], each: usize) -> Result<Vec<Option<Vec<T>>>> {
        let core = self.lock_for_collective()?;
        let [sources, destinations] = core.neighbors()?;
        let fits = lists.len() == destinations.len() && lists.iter().all(|list| list.as_ref().len() == each);
        ensure!(fits, Count, "there must be {} lists of {each} items", destinations.len());
        let regions = sources.iter().map(|_| region_for::<T>(each)).collect::<Result<Vec<_>>>()?;
        let outgoing = lists.iter().map(|list| region_of(list.as_ref()).into()).collect();
        let incoming = regions.iter().map(|region| region.clone().into()).collect();
        core.collective(core.neighbor_exchange(outgoing, incoming)?)?;
        let mut received = Vec::new();
        for (source, region) in sources.iter().zip(&regions) {
            received.push(if source.is_some() { Some(items_of(region)?) } else { None });
        }
        Ok(received)
    }
}

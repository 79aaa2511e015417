//! Grids and graphs of ranks.

use tutti_base::{Result, ensure, error};
use tutti_core::topology::{self, Grid, Topology};
use tutti_mem::Region;

use crate::collective::room_for;
use crate::data::{bytes_of, items_of};
use crate::{Comm, Plain};

impl Comm {
    fn arranged(&self, topology: Topology) -> Result<Comm> {
        let made = self.together()?.0.arrange(self.size() as u64, topology)?;
        Ok(Comm::new(made.expect("it has all ranks")))
    }

    /// The same ranks as a grid, given each dimension's length and whether it wraps around. Lengths of 0 are chosen to
    /// be as equal as can be. It is collective.
    ///
    /// ```
    /// # tutti::run(4, |world| {
    /// let ring = world.grid(&[(0, true)])?;
    /// let (left, right) = ((ring.rank() + 3) % 4, (ring.rank() + 1) % 4);
    /// assert_eq!(ring.shift(0, 1)?, Some(right));
    /// assert_eq!(ring.neighbor_allgather(&[ring.rank()])?, [Some(vec![left]), Some(vec![right])]);
    /// # Ok(()) }).unwrap();
    /// ```
    pub fn grid(&self, dimensions: &[(usize, bool)]) -> Result<Comm> {
        let mut lens: Vec<u32> = dimensions.iter().map(|it| it.0.try_into().unwrap_or(u32::MAX)).collect();
        topology::balance(self.size() as u32, &mut lens)?;
        self.arranged(Topology::Cartesian(Grid(lens.into_iter().zip(dimensions.iter().map(|it| it.1)).collect())))
    }

    /// The same ranks as a graph, in which each names those that it sends to. It is collective.
    pub fn graph(&self, destinations: &[usize]) -> Result<Comm> {
        ensure!(!self.core()?.is_inter(), Comm, "two groups cannot have a topology");
        let edges =
            destinations.iter().map(|to| Ok([self.rank() as u32, self.peer(*to)?, 1])).collect::<Result<Vec<_>>>()?;
        let adjacency = self.together()?.0.distribute(&edges, false)?;
        self.arranged(Topology::Distributed(adjacency))
    }

    /// This rank's place in its grid.
    pub fn coordinates(&self) -> Result<Vec<usize>> {
        Ok(self.core()?.grid()?.coordinates(self.rank() as u32).into_iter().map(|it| it as usize).collect())
    }

    /// The rank that is so many steps along a dimension, unless that is past the edge.
    pub fn shift(&self, dimension: usize, steps: i32) -> Result<Option<usize>> {
        let grid = self.core()?.grid()?;
        grid.0.get(dimension).ok_or_else(|| error!(Dims, "the grid has no dimension {dimension}"))?;
        Ok(grid.shift(self.rank() as u32, dimension, steps.into()).map(|rank| rank as usize))
    }

    /// Sends the items to all neighbours, and gives as many from each. In a grid, the lower neighbour of a dimension
    /// comes before the upper, and one past the edge is `None`. It is collective.
    pub fn neighbor_allgather<T: Plain>(&self, items: &[T]) -> Result<Vec<Option<Vec<T>>>> {
        self.neighbor_alltoall(&vec![items; self.core()?.neighbors()?[1].len()], items.len())
    }

    /// As [`Comm::neighbor_allgather`], with a list of `each` items for every neighbour.
    pub fn neighbor_alltoall<T: Plain>(&self, lists: &[impl AsRef<[T]>], each: usize) -> Result<Vec<Option<Vec<T>>>> {
        let ((core, _turn), [sources, destinations]) = (self.together()?, self.core()?.neighbors()?);
        let fits = lists.len() == destinations.len() && lists.iter().all(|list| list.as_ref().len() == each);
        ensure!(fits, Count, "there must be {} lists of {each} items", destinations.len());
        let rooms = sources.iter().map(|_| room_for::<T>(each)).collect::<Result<Vec<_>>>()?;
        let outgoing = lists.iter().map(|list| Region::copy_of(bytes_of(list.as_ref())).into()).collect();
        core.collective(core.neighbor_exchange(outgoing, rooms.iter().cloned().map(Into::into).collect())?)?;
        sources.iter().zip(&rooms).map(|(source, room)| source.map(|_| items_of(room)).transpose()).collect()
    }
}

//! Virtual topologies.

pub use crate::dimensions::balance;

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
            *coordinate = rank % len;
            rank /= len;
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
        let mut coordinates: Vec<i64> = self.coordinates(rank).into_iter().map(i64::from).collect();
        coordinates[dimension] += by;
        self.rank(coordinates)
    }
}

/// The sources and the destinations.
pub type Neighbors = [Vec<Option<u32>>; 2];

impl Topology {
    pub(crate) fn neighbors(&self, rank: u32) -> Neighbors {
        let both_ways: Vec<Option<u32>> = match self {
            Topology::Cartesian(grid) => {
                (0..grid.0.len()).flat_map(|dimension| [-1, 1].map(|by| grid.shift(rank, dimension, by))).collect()
            }
            Topology::Graph(lists) => lists[rank as usize].iter().copied().map(Some).collect(),
            Topology::Distributed(Adjacency { sources, destinations, .. }) => {
                return [sources, destinations].map(|edges| edges.iter().map(|(rank, _)| Some(*rank)).collect());
            }
        };
        [both_ways.clone(), both_ways]
    }
}

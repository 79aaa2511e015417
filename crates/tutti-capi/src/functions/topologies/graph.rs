//! Graph topologies, of which every rank knows all. The standard's `index` has where each rank's edges end.

use tutti_base::{Result, ensure, error};
use tutti_core::topology::Topology;

use super::common::{checked_rank, create, mapped_rank};
use crate::argument::{Array, Out, OutArray, UnboundedArray};
use crate::functions::communicators::NewComm;
use crate::objects::CommObject;

/// The neighbours of each rank.
unsafe fn read_graph(ends: Array<usize>, edges: UnboundedArray<i32>) -> Result<Vec<Vec<u32>>> {
    let ends = ends.to_vec()?;
    ensure!(ends.is_sorted(), Arg, "the entries of index must not fall");
    let size = ends.len() as u32;
    let mut graph = Vec::new();
    let mut start = 0;
    for end in ends {
        let mut neighbors = Vec::new();
        for edge in start..end {
            neighbors.push(checked_rank(size, edges.get(edge)?)?);
        }
        graph.push(neighbors);
        start = end;
    }
    Ok(graph)
}

pub unsafe fn graph_create(
    comm: &CommObject,
    size: usize,
    ends: Array<usize>,
    edges: UnboundedArray<i32>,
    _reorder: bool,
    new: NewComm,
) -> Result {
    create(comm, size as u64, Topology::Graph(read_graph(ends, edges)?), new)
}

pub unsafe fn graph_map(
    comm: &CommObject,
    size: usize,
    ends: Array<usize>,
    edges: UnboundedArray<i32>,
    rank: Out<Option<u32>>,
) -> Result {
    read_graph(ends, edges)?;
    rank.set(mapped_rank(comm, size as u64)?)
}

fn graph_of(comm: &CommObject) -> Result<&[Vec<u32>]> {
    match comm.topology() {
        Some(Topology::Graph(graph)) => Ok(graph),
        _ => Err(error!(Topology, "the communicator has no graph topology")),
    }
}

pub fn graphdims_get(comm: &CommObject, size: Out<usize>, edges: Out<usize>) -> Result {
    let graph = graph_of(comm)?;
    size.set(graph.len())?;
    edges.set(graph.iter().map(Vec::len).sum())
}

pub fn graph_get(
    comm: &CommObject,
    max_ends: usize,
    _max_edges: usize,
    ends: OutArray<usize>,
    edges: OutArray<u32>,
) -> Result {
    let graph = graph_of(comm)?;
    let mut end = 0;
    for (rank, neighbors) in graph.iter().enumerate().take(max_ends) {
        end += neighbors.len();
        ends.set(rank, end)?;
    }
    edges.fill(graph.iter().flatten().copied())
}

fn neighbors_of(comm: &CommObject, rank: i32) -> Result<&[u32]> {
    let graph = graph_of(comm)?;
    Ok(&graph[checked_rank(comm.size(), rank)? as usize])
}

pub fn graph_neighbors_count(comm: &CommObject, rank: i32, count: Out<usize>) -> Result {
    count.set(neighbors_of(comm, rank)?.len())
}

pub fn graph_neighbors(comm: &CommObject, rank: i32, _max_neighbors: usize, neighbors: OutArray<u32>) -> Result {
    neighbors.fill(neighbors_of(comm, rank)?.iter().copied())
}

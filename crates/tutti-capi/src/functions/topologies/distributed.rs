//! Distributed graph topologies, of which each rank knows only its own edges.

use tutti_base::{Result, ensure, error};
use tutti_core::Info;
use tutti_core::topology::{Adjacency, Topology};

use super::common::{checked_rank, create};
use crate::argument::{Array, Out, OutArray, UnboundedArray, UnboundedOutArray};
use crate::constant;
use crate::functions::communicators::NewComm;
use crate::objects::CommObject;

/// Gives a rank and a weight for each edge.
unsafe fn read_edges(
    comm: &CommObject,
    count: usize,
    ranks: &UnboundedArray<i32>,
    weights: &UnboundedArray<usize>,
) -> Result<Vec<(u32, u32)>> {
    let has_no_weights = weights.is(constant::WEIGHTS_EMPTY);
    ensure!(count == 0 || !has_no_weights, Arg, "there are edges, but the weights are MPI_WEIGHTS_EMPTY");
    let mut edges = Vec::new();
    for index in 0..count {
        let rank = checked_rank(comm.size(), ranks.get(index)?)?;
        let weight = if weights.is(constant::UNWEIGHTED) { 1 } else { weights.get(index)? };
        edges.push((rank, weight as u32));
    }
    Ok(edges)
}

pub unsafe fn dist_graph_create_adjacent(
    comm: &CommObject,
    indegree: usize,
    sources: UnboundedArray<i32>,
    source_weights: UnboundedArray<usize>,
    outdegree: usize,
    destinations: UnboundedArray<i32>,
    dest_weights: UnboundedArray<usize>,
    _: Info,
    _reorder: bool,
    new: NewComm,
) -> Result {
    let adjacency = Adjacency {
        sources: read_edges(comm, indegree, &sources, &source_weights)?,
        destinations: read_edges(comm, outdegree, &destinations, &dest_weights)?,
        weighted: !source_weights.is(constant::UNWEIGHTED) && !dest_weights.is(constant::UNWEIGHTED),
    };
    create(comm, comm.size().into(), Topology::Distributed(adjacency), new)
}

pub unsafe fn dist_graph_create(
    comm: &CommObject,
    _count: usize,
    sources: Array<i32>,
    degrees: Array<usize>,
    destinations: UnboundedArray<i32>,
    weights: UnboundedArray<usize>,
    _: Info,
    _reorder: bool,
    new: NewComm,
) -> Result {
    let degrees = degrees.to_vec()?;
    let mut ends = read_edges(comm, degrees.iter().sum(), &destinations, &weights)?.into_iter();
    let mut edges = Vec::new();
    for (index, degree) in degrees.into_iter().enumerate() {
        let source = checked_rank(comm.size(), sources.get(index)?)?;
        for (destination, weight) in ends.by_ref().take(degree) {
            edges.push([source, destination, weight]);
        }
    }
    comm.check_intra()?;
    let adjacency = comm.distribute(&edges, !weights.is(constant::UNWEIGHTED))?;
    create(comm, comm.size().into(), Topology::Distributed(adjacency), new)
}

fn adjacency_of(comm: &CommObject) -> Result<&Adjacency> {
    match comm.topology() {
        Some(Topology::Distributed(adjacency)) => Ok(adjacency),
        _ => Err(error!(Topology, "the communicator has no distributed graph topology")),
    }
}

pub fn dist_graph_neighbors_count(
    comm: &CommObject,
    indegree: Out<usize>,
    outdegree: Out<usize>,
    weighted: Out<bool>,
) -> Result {
    let adjacency = adjacency_of(comm)?;
    indegree.set(adjacency.sources.len())?;
    outdegree.set(adjacency.destinations.len())?;
    weighted.set(adjacency.weighted)
}

pub unsafe fn dist_graph_neighbors(
    comm: &CommObject,
    _max_indegree: usize,
    sources: OutArray<u32>,
    source_weights: UnboundedOutArray<u32>,
    _max_outdegree: usize,
    destinations: OutArray<u32>,
    dest_weights: UnboundedOutArray<u32>,
) -> Result {
    let adjacency = adjacency_of(comm)?;
    write_edges(&adjacency.sources, adjacency.weighted, sources, source_weights)?;
    write_edges(&adjacency.destinations, adjacency.weighted, destinations, dest_weights)
}

unsafe fn write_edges(
    edges: &[(u32, u32)],
    has_weights: bool,
    ranks: OutArray<u32>,
    weights: UnboundedOutArray<u32>,
) -> Result {
    ranks.fill(edges.iter().map(|&(rank, _weight)| rank))?;
    if has_weights && !weights.is(constant::UNWEIGHTED) {
        weights.with_len(ranks.len()).fill(edges.iter().map(|&(_rank, weight)| weight))?;
    }
    Ok(())
}

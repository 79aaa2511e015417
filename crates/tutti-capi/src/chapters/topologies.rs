//! Cartesian and graph topologies. No call reorders ranks.

use tutti_core::topology::{self, Adjacency, Grid, Topology};

use crate::prelude::*;

type NewComm = Out<Option<CommObject>>;

fn arrange(comm: &CommObject, size: u64, topology: Topology, new: NewComm) -> Result {
    new.set(None)?;
    new.set(comm.arrange(size, topology)?.map(|made| comm.child(made)))
}

fn place(comm: &CommObject, size: u64, rank: Out<Option<u32>>) -> Result {
    ensure!(
        size <= comm.intra()?.size().into(),
        Arg,
        "the topology has {size} ranks, but the communicator only {}",
        comm.size()
    );
    rank.set(Some(comm.rank()).filter(|rank| u64::from(*rank) < size))
}

fn rank_in(size: usize, rank: i32) -> Result<u32> {
    ensure!((rank as usize) < size, Rank, "there is no rank {rank} among {size}");
    Ok(rank as u32)
}

pub fn topo_test(comm: &CommObject, kind: Out<Option<i32>>) -> Result {
    kind.set(comm.topology().map(|topology| match topology {
        Topology::Cartesian(_) => constant::CART.get(),
        Topology::Graph(_) => constant::GRAPH.get(),
        Topology::Distributed(_) => constant::DIST_GRAPH.get(),
    }))
}

fn lengths(count: i32, dims: &Array<i32>, least: i32) -> Result<Vec<u32>> {
    let dims = dims.read(count.try_into().map_err(|_| error!(Dims, "ndims is {count}, but cannot be negative"))?)?;
    ensure!(dims.iter().all(|len| *len >= least), Dims, "the dimensions are {dims:?}, but none can be below {least}");
    Ok(dims.into_iter().map(|len| len as u32).collect())
}

pub fn dims_create(ranks: usize, count: i32, dims: InOutArray<i32>) -> Result {
    let mut lengths = lengths(count, &dims.input, 0)?;
    topology::balance(ranks as u32, &mut lengths)?;
    dims.output.write(lengths.into_iter().map(|len| len as i32))
}

fn read_grid(count: i32, dims: Array<i32>, periodic: Array<bool>) -> Result<Grid> {
    Ok(Grid(lengths(count, &dims, 1)?.into_iter().zip(periodic.read(count as usize)?).collect()))
}

pub fn cart_create(
    comm: &CommObject,
    count: i32,
    dims: Array<i32>,
    periodic: Array<bool>,
    _reorder: bool,
    new: NewComm,
) -> Result {
    let grid = read_grid(count, dims, periodic)?;
    arrange(comm, grid.size(), Topology::Cartesian(grid), new)
}

pub fn cart_map(
    comm: &CommObject,
    count: i32,
    dims: Array<i32>,
    periodic: Array<bool>,
    rank: Out<Option<u32>>,
) -> Result {
    place(comm, read_grid(count, dims, periodic)?.size(), rank)
}

pub fn cart_sub(comm: &CommObject, keep: Array<bool>, new: NewComm) -> Result {
    new.set(comm.subgrid(&keep.read(comm.grid()?.0.len())?)?.map(|part| comm.child(part)))
}

pub fn cartdim_get(comm: &CommObject, count: Out<usize>) -> Result {
    count.set(comm.grid()?.0.len())
}

pub fn cart_get(
    comm: &CommObject,
    room: usize,
    dims: OutArray<u32>,
    periodic: OutArray<bool>,
    coordinates: OutArray<u32>,
) -> Result {
    cart_coords(comm, comm.rank() as i32, room, coordinates)?;
    dims.write(comm.grid()?.0.iter().map(|dimension| dimension.0))?;
    periodic.write(comm.grid()?.0.iter().map(|dimension| dimension.1))
}

pub fn cart_coords(comm: &CommObject, rank: i32, room: usize, coordinates: OutArray<u32>) -> Result {
    let grid = comm.grid()?;
    ensure!(room >= grid.0.len(), Arg, "maxdims is {room}, but the grid has {} dimensions", grid.0.len());
    coordinates.write(grid.coordinates(rank_in(comm.size() as usize, rank)?))
}

pub fn cart_rank(comm: &CommObject, coordinates: Array<i64>, rank: Out<u32>) -> Result {
    let coordinates = coordinates.read(comm.grid()?.0.len())?;
    rank.set(comm.grid()?.rank(coordinates.clone()).ok_or_else(|| error!(Arg, "{coordinates:?} is outside the grid"))?)
}

pub fn cart_shift(comm: &CommObject, dimension: usize, by: i64, source: Out<i32>, destination: Out<i32>) -> Result {
    let grid = comm.grid()?;
    ensure!(dimension < grid.0.len(), Arg, "direction is {dimension}, but the grid has {} dimensions", grid.0.len());
    let neighbor = |by| grid.shift(comm.rank(), dimension, by).map_or(constant::PROC_NULL.get(), |rank| rank as i32);
    source.set(neighbor(-by)).and(destination.set(neighbor(by)))
}

fn read_graph(size: usize, ends: Array<usize>, edges: Array<i32>) -> Result<Vec<Vec<u32>>> {
    let ends = [vec![0], ends.read(size)?].concat();
    ensure!(ends.is_sorted(), Arg, "the entries of index must not fall");
    ends.windows(2).map(|pair| (pair[0]..pair[1]).map(|edge| rank_in(size, edges.get(edge)?)).collect()).collect()
}

pub fn graph_create(
    comm: &CommObject,
    size: usize,
    ends: Array<usize>,
    edges: Array<i32>,
    _reorder: bool,
    new: NewComm,
) -> Result {
    arrange(comm, size as u64, Topology::Graph(read_graph(size, ends, edges)?), new)
}

pub fn graph_map(
    comm: &CommObject,
    size: usize,
    ends: Array<usize>,
    edges: Array<i32>,
    rank: Out<Option<u32>>,
) -> Result {
    place(comm, read_graph(size, ends, edges)?.len() as u64, rank)
}

fn graph(comm: &CommObject) -> Result<&[Vec<u32>]> {
    let Some(Topology::Graph(lists)) = comm.topology() else {
        return Err(error!(Topology, "the communicator has no graph topology"));
    };
    Ok(lists)
}

pub fn graphdims_get(comm: &CommObject, size: Out<usize>, edges: Out<usize>) -> Result {
    size.set(graph(comm)?.len()).and(edges.set(graph(comm)?.iter().map(Vec::len).sum()))
}

pub fn graph_get(
    comm: &CommObject,
    most_ends: usize,
    most_edges: usize,
    ends: OutArray<usize>,
    edges: OutArray<u32>,
) -> Result {
    ends.write(
        graph(comm)?.iter().take(most_ends).scan(0, |end, list| Some(*end + list.len()).inspect(|it| *end = *it)),
    )?;
    edges.write(graph(comm)?.iter().flatten().copied().take(most_edges))
}

fn neighbors_of(comm: &CommObject, rank: i32) -> Result<&[u32]> {
    Ok(&graph(comm)?[rank_in(comm.size() as usize, rank)? as usize])
}

pub fn graph_neighbors_count(comm: &CommObject, rank: i32, count: Out<usize>) -> Result {
    count.set(neighbors_of(comm, rank)?.len())
}

pub fn graph_neighbors(comm: &CommObject, rank: i32, most: usize, neighbors: OutArray<u32>) -> Result {
    neighbors.write(neighbors_of(comm, rank)?.iter().copied().take(most))
}

fn is_weighted(address: usize) -> bool {
    address != constant::UNWEIGHTED.unsigned()
}

fn read_edges(comm: &CommObject, count: usize, ranks: &Array<i32>, weights: &Array<usize>) -> Result<Vec<(u32, u32)>> {
    ensure!(
        count == 0 || weights.address() != constant::WEIGHTS_EMPTY.unsigned(),
        Arg,
        "there are edges, but the weights are MPI_WEIGHTS_EMPTY"
    );
    let weight = |index| if is_weighted(weights.address()) { weights.get(index) } else { Ok(1) };
    (0..count).map(|index| Ok((rank_in(comm.size() as usize, ranks.get(index)?)?, weight(index)? as u32))).collect()
}

pub fn dist_graph_create_adjacent(
    comm: &CommObject,
    inward: usize,
    sources: Array<i32>,
    in_weights: Array<usize>,
    outward: usize,
    destinations: Array<i32>,
    out_weights: Array<usize>,
    _: Info,
    _reorder: bool,
    new: NewComm,
) -> Result {
    let (sources, destinations) =
        (read_edges(comm, inward, &sources, &in_weights)?, read_edges(comm, outward, &destinations, &out_weights)?);
    let weighted = is_weighted(in_weights.address()) && is_weighted(out_weights.address());
    arrange(comm, comm.size().into(), Topology::Distributed(Adjacency { sources, destinations, weighted }), new)
}

pub fn dist_graph_create(
    comm: &CommObject,
    count: usize,
    sources: Array<i32>,
    degrees: Array<usize>,
    destinations: Array<i32>,
    weights: Array<usize>,
    _: Info,
    _reorder: bool,
    new: NewComm,
) -> Result {
    let degrees = degrees.read(count)?;
    let (mut ends, mut edges) =
        (read_edges(comm, degrees.iter().sum(), &destinations, &weights)?.into_iter(), Vec::new());
    for (index, degree) in degrees.into_iter().enumerate() {
        let source = rank_in(comm.size() as usize, sources.get(index)?)?;
        edges.extend(ends.by_ref().take(degree).map(|(destination, weight)| [source, destination, weight]));
    }
    let adjacency = comm.intra()?.distribute(&edges, is_weighted(weights.address()))?;
    arrange(comm, comm.size().into(), Topology::Distributed(adjacency), new)
}

fn adjacency(comm: &CommObject) -> Result<&Adjacency> {
    let Some(Topology::Distributed(adjacency)) = comm.topology() else {
        return Err(error!(Topology, "the communicator has no distributed graph topology"));
    };
    Ok(adjacency)
}

pub fn dist_graph_neighbors_count(
    comm: &CommObject,
    inward: Out<usize>,
    outward: Out<usize>,
    weighted: Out<bool>,
) -> Result {
    let it = adjacency(comm)?;
    inward.set(it.sources.len()).and(outward.set(it.destinations.len())).and(weighted.set(it.weighted))
}

pub fn dist_graph_neighbors(
    comm: &CommObject,
    inward: usize,
    sources: OutArray<u32>,
    in_weights: OutArray<u32>,
    outward: usize,
    destinations: OutArray<u32>,
    out_weights: OutArray<u32>,
) -> Result {
    let it = adjacency(comm)?;
    for (edges, most, ranks, weights) in
        [(&it.sources, inward, sources, in_weights), (&it.destinations, outward, destinations, out_weights)]
    {
        ranks.write(edges.iter().take(most).map(|edge| edge.0))?;
        weights.write(
            edges.iter().take(most).filter(|_| it.weighted && is_weighted(weights.address())).map(|edge| edge.1),
        )?;
    }
    Ok(())
}

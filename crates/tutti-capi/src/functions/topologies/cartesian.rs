//! Cartesian topologies.

use tutti_base::{Result, ensure, error};
use tutti_core::topology::{self, Grid, Topology};

use super::common::{checked_rank, create, mapped_rank};
use crate::argument::{Array, InOutArray, Out, OutArray, UnboundedArray};
use crate::constant;
use crate::functions::communicators::NewComm;
use crate::objects::CommObject;

fn read_lengths(ndims: i32, dims: &Array<i32>, least: i32) -> Result<Vec<u32>> {
    ensure!(ndims >= 0, Dims, "ndims is {ndims}, but cannot be negative");
    let dims = dims.to_vec()?;
    ensure!(dims.iter().all(|len| *len >= least), Dims, "the dimensions are {dims:?}, but none can be below {least}");
    Ok(dims.into_iter().map(|len| len as u32).collect())
}

fn read_grid(ndims: i32, dims: Array<i32>, periods: Array<bool>) -> Result<Grid> {
    let lengths = read_lengths(ndims, &dims, 1)?;
    Ok(Grid(lengths.into_iter().zip(periods.to_vec()?).collect()))
}

pub fn dims_create(ranks: usize, ndims: i32, dims: InOutArray<i32>) -> Result {
    let mut lengths = read_lengths(ndims, &dims.input, 0)?;
    topology::balance(ranks as u32, &mut lengths)?;
    dims.output.fill(lengths.into_iter().map(|len| len as i32))
}

pub fn cart_create(
    comm: &CommObject,
    ndims: i32,
    dims: Array<i32>,
    periods: Array<bool>,
    _reorder: bool,
    new: NewComm,
) -> Result {
    let grid = read_grid(ndims, dims, periods)?;
    create(comm, grid.size(), Topology::Cartesian(grid), new)
}

pub fn cart_map(
    comm: &CommObject,
    ndims: i32,
    dims: Array<i32>,
    periods: Array<bool>,
    rank: Out<Option<u32>>,
) -> Result {
    let grid = read_grid(ndims, dims, periods)?;
    rank.set(mapped_rank(comm, grid.size())?)
}

pub unsafe fn cart_sub(comm: &CommObject, remain_dims: UnboundedArray<bool>, new: NewComm) -> Result {
    let remain_dims = remain_dims.to_vec(comm.grid()?.0.len())?;
    new.set(comm.subgrid(&remain_dims)?.map(|part| comm.child(part)))
}

pub fn cartdim_get(comm: &CommObject, ndims: Out<usize>) -> Result {
    ndims.set(comm.grid()?.0.len())
}

pub fn cart_get(
    comm: &CommObject,
    maxdims: usize,
    dims: OutArray<u32>,
    periods: OutArray<bool>,
    coordinates: OutArray<u32>,
) -> Result {
    cart_coords(comm, comm.rank() as i32, maxdims, coordinates)?;
    for (index, &(len, is_periodic)) in comm.grid()?.0.iter().enumerate() {
        dims.set(index, len)?;
        periods.set(index, is_periodic)?;
    }
    Ok(())
}

pub fn cart_coords(comm: &CommObject, rank: i32, maxdims: usize, coordinates: OutArray<u32>) -> Result {
    let grid = comm.grid()?;
    let ndims = grid.0.len();
    ensure!(maxdims >= ndims, Arg, "maxdims is {maxdims}, but the grid has {ndims} dimensions");
    coordinates.fill(grid.coordinates(checked_rank(comm.size(), rank)?))
}

pub unsafe fn cart_rank(comm: &CommObject, coordinates: UnboundedArray<i64>, rank: Out<u32>) -> Result {
    let grid = comm.grid()?;
    let coordinates = coordinates.to_vec(grid.0.len())?;
    rank.set(grid.rank(coordinates.clone()).ok_or_else(|| error!(Arg, "{coordinates:?} is outside the grid"))?)
}

pub fn cart_shift(comm: &CommObject, direction: usize, distance: i64, source: Out<i32>, dest: Out<i32>) -> Result {
    let grid = comm.grid()?;
    let ndims = grid.0.len();
    ensure!(direction < ndims, Arg, "direction is {direction}, but the grid has {ndims} dimensions");
    let neighbor = |distance| match grid.shift(comm.rank(), direction, distance) {
        Some(rank) => rank as i32,
        None => constant::PROC_NULL.get(dest.abi()),
    };
    source.set(neighbor(-distance))?;
    dest.set(neighbor(distance))
}

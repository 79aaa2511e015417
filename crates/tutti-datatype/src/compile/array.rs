//! Subarrays and distributed arrays (MPI 5.0, sections 5.1.3 and 5.1.4).

use tutti_base::{Result, ensure, error};

use crate::checked::product;
use crate::datatype::{Datatype, Recipe};
use crate::typemap::TypeMap;

/// What an array type takes of a dimension of `size` items: `length` from `start` on, and again every `period`.
struct Selection {
    size: isize,
    start: isize,
    length: isize,
    period: isize,
}

/// `arrays` has the sizes, the subsizes and the starts.
pub(super) fn subarray(item: &Datatype, arrays: &[isize], order: isize) -> Result<TypeMap> {
    let mut selections = Vec::new();
    for (axis, [size, length, start]) in by_dimension(arrays).enumerate() {
        ensure!(size > 0, Arg, "dimension {axis} has the size {size}, which is not positive");
        let is_inside = (0..=size).contains(&length) && (0..=size - length).contains(&start);
        ensure!(is_inside, Arg, "{length} items from index {start} on do not fit in dimension {axis}, of size {size}");
        selections.push(Selection { size, start, length, period: size });
    }
    array(item, selections, order)
}

/// `arrays` has the sizes, the distributions, their arguments and the process grid.
pub(super) fn darray(item: &Datatype, ranks: isize, rank: isize, arrays: &[isize], order: isize) -> Result<TypeMap> {
    ensure!(ranks > 0, Arg, "the number of processes, {ranks}, is not positive");
    ensure!((0..ranks).contains(&rank), Rank, "rank {rank} is not between 0 and {}", ranks - 1);
    let wrong_grid = || error!(Arg, "the process grid does not have {ranks} processes");
    let mut selections = Vec::new();
    // How far apart the ranks of neighbours along an axis are. The grid is always in row-major order.
    let mut rank_stride = ranks;
    for (axis, [size, distribution, argument, processes]) in by_dimension(arrays).enumerate() {
        ensure!(size > 0, Arg, "dimension {axis} has the size {size}, which is not positive");
        if processes <= 0 || rank_stride % processes != 0 {
            return Err(wrong_grid());
        }
        rank_stride /= processes;
        let fair_share = (size - 1) / processes + 1;
        let length = match (distribution, argument) {
            (Recipe::DISTRIBUTE_NONE, _) => size,
            (Recipe::DISTRIBUTE_BLOCK, Recipe::DEFAULT_BLOCK) => fair_share,
            (Recipe::DISTRIBUTE_CYCLIC, Recipe::DEFAULT_BLOCK) => 1,
            (Recipe::DISTRIBUTE_BLOCK | Recipe::DISTRIBUTE_CYCLIC, _) => argument,
            _ => return Err(error!(Arg, "the distribution of dimension {axis} is not an MPI_DISTRIBUTE_ constant")),
        };
        let least = if distribution == Recipe::DISTRIBUTE_BLOCK { fair_share } else { 1 };
        ensure!(length >= least, Arg, "dimension {axis} needs blocks of at least {least} items, not {length}");
        let period = product(length, processes)?;
        let coordinate = rank / rank_stride % processes;
        selections.push(Selection { size, start: coordinate * length, length, period });
    }
    if rank_stride != 1 {
        return Err(wrong_grid());
    }
    array(item, selections, order)
}

/// The `N` values that `N` arrays, stored end to end, hold for each dimension.
fn by_dimension<const N: usize>(arrays: &[isize]) -> impl Iterator<Item = [isize; N]> {
    let dimensions = arrays.len() / N;
    (0..dimensions).map(move |axis| std::array::from_fn(|array| arrays[array * dimensions + axis]))
}

fn array(item: &Datatype, mut selections: Vec<Selection>, order: isize) -> Result<TypeMap> {
    ensure!(!selections.is_empty(), Arg, "an array needs at least one dimension");
    // The dimension that varies fastest comes first.
    match order {
        Recipe::ORDER_C => selections.reverse(),
        Recipe::ORDER_FORTRAN => {}
        _ => return Err(error!(Arg, "the order is neither MPI_ORDER_C nor MPI_ORDER_FORTRAN")),
    }
    let mut map = item.map().into_owned();
    let mut extent = item.extent();
    for selection in selections {
        let outer_extent = product(selection.size, extent)?;
        map = select(&map, extent, selection)?;
        extent = outer_extent;
    }
    map.resized(0, extent)
}

/// One dimension, whose items are `step` bytes apart. The bytes of all its items fit in an `isize`.
fn select(item: &TypeMap, step: isize, selection: Selection) -> Result<TypeMap> {
    let Selection { size, start, length, period } = selection;
    let start = start.min(size);
    let periods = (size - start) / period;
    // After the last whole period comes a whole block, part of one, or nothing.
    let mut whole_blocks = periods;
    let mut last_length = (size - start) % period;
    if last_length >= length && last_length > 0 {
        whole_blocks += 1;
        last_length = 0;
    }
    let blocks = item.repeated(length.min(size), step)?.repeated(whole_blocks, period.min(size) * step);
    if last_length == 0 {
        return blocks?.shifted(start * step);
    }
    let last = item.repeated(last_length, step)?.shifted(periods * period * step);
    TypeMap::joined([blocks, last])?.shifted(start * step)
}

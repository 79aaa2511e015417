//! Checks a recipe, and turns it into a type map.

use tutti_base::{Result, ensure, error};

use crate::basic::{Basic, Format, Kind};
use crate::datatype::Datatype;
use crate::recipe::{Combiner, Recipe};
use crate::typemap::{TypeMap, product};

pub(crate) fn compile(recipe: &Recipe) -> Result<TypeMap> {
    use Combiner::*;
    let malformed = || error!(Arg, "the arguments do not fit the constructor {:?}", recipe.combiner);
    let holds = |numbers: &[isize], arrays: isize, len: isize| len.checked_mul(arrays) == Some(numbers.len() as isize);
    let unit =
        |item: &Datatype| if matches!(recipe.combiner, Vector | Indexed | IndexedBlock) { item.extent() } else { 1 };
    let map = match (recipe.combiner, &recipe.numbers[..], &recipe.types[..]) {
        (Dup, [], [item]) => item.map().into_owned(),
        (Resized, &[lower_bound, extent], [item]) => item.map().into_owned().resized(lower_bound, extent)?,
        (Contiguous, &[count], [item]) => item.map().repeated(checked_count(count)?, item.extent())?,
        (Vector | Hvector, &[count, length, stride], [item]) => {
            let stride = if count > 1 { product(stride, unit(item))? } else { 0 };
            block(item, length, 0)?.repeated(checked_count(count)?, stride)?
        }
        (Indexed | Hindexed, [count, arrays @ ..], [item]) if holds(arrays, 2, *count) => {
            let (lengths, places) = arrays.split_at(*count as usize);
            blocks(item, lengths.iter().copied().zip(places), unit(item))?
        }
        (IndexedBlock | HindexedBlock, [count, length, places @ ..], [item]) if holds(places, 1, *count) => {
            blocks(item, std::iter::repeat(checked_length(*length)?).zip(places), unit(item))?
        }
        (Struct, [count, arrays @ ..], types) if holds(arrays, 2, *count) && types.len() == *count as usize => {
            let (lengths, places) = arrays.split_at(types.len());
            TypeMap::joined(types.iter().zip(lengths).zip(places).map(|((item, len), at)| block(item, *len, *at)))?
        }
        (Subarray, [dimensions, arrays @ .., order], [item]) if holds(arrays, 3, *dimensions) => {
            array(item, subarray_cuts(arrays)?, *order)?
        }
        (Darray, [size, rank, dimensions, arrays @ .., order], [item]) if holds(arrays, 4, *dimensions) => {
            array(item, darray_cuts(*size, *rank, arrays)?, *order)?
        }
        (F90Real | F90Complex | F90Integer, _, []) => TypeMap::of(fortran_kind(recipe)?),
        _ => return Err(malformed()),
    };
    map.padded()
}

fn checked_count(count: isize) -> Result<isize> {
    ensure!(count >= 0, Count, "the count {count} is negative");
    Ok(count)
}

#[inline]
fn checked_length(length: isize) -> Result<isize> {
    ensure!(length >= 0, Arg, "the block length {length} is negative");
    Ok(length)
}

fn block(item: &Datatype, length: isize, displacement: isize) -> Result<TypeMap> {
    item.map().repeated(checked_length(length)?, item.extent())?.shifted(displacement)
}

/// Each block is a length, and a displacement in units of so many bytes.
fn blocks<'a>(item: &Datatype, list: impl Iterator<Item = (isize, &'a isize)>, unit: isize) -> Result<TypeMap> {
    item.map().in_blocks(item.extent(), list.map(|(length, at)| Ok((checked_length(length)?, product(*at, unit)?))))
}

/// What an array type takes of a dimension of `size` items: `length` from `start` on, and again every `period`.
struct Cut {
    size: isize,
    start: isize,
    length: isize,
    period: isize,
}

fn array(item: &Datatype, mut cuts: Vec<Cut>, order: isize) -> Result<TypeMap> {
    ensure!(!cuts.is_empty(), Arg, "an array needs at least one dimension");
    match order {
        Recipe::ORDER_C => cuts.reverse(),
        Recipe::ORDER_FORTRAN => {}
        _ => return Err(error!(Arg, "the order is neither MPI_ORDER_C nor MPI_ORDER_FORTRAN")),
    }
    let (mut map, mut step) = (item.map().into_owned(), item.extent());
    for Cut { size, start, length, period } in cuts {
        let (extent, start) = (product(size, step)?, start.min(size));
        let (periods, rest) = ((size - start) / period, (size - start) % period);
        let (whole, partial) = if rest >= length && rest > 0 { (periods + 1, 0) } else { (periods, rest) };
        let blocks = map.repeated(length.min(size), step)?.repeated(whole, period.min(size) * step);
        let last = map.repeated(partial, step)?.shifted(periods * period * step);
        map = TypeMap::joined([blocks, last])?.shifted(start * step)?;
        step = extent;
    }
    map.resized(0, step)
}

/// The `N` values that `N` arrays, stored end to end, hold for each dimension.
fn columns<const N: usize>(arrays: &[isize]) -> impl Iterator<Item = (usize, [isize; N])> {
    let len = arrays.len() / N;
    (0..len).map(move |axis| (axis, std::array::from_fn(|array| arrays[array * len + axis])))
}

fn subarray_cuts(arrays: &[isize]) -> Result<Vec<Cut>> {
    let cut = |(axis, [size, length, start]): (usize, [isize; 3])| {
        ensure!(size > 0, Arg, "dimension {axis} has the size {size}, which is not positive");
        let inside = (0..=size).contains(&length) && (0..=size - length).contains(&start);
        ensure!(inside, Arg, "{length} items from index {start} on do not fit in dimension {axis}, of size {size}");
        Ok(Cut { size, start, length, period: size })
    };
    columns(arrays).map(cut).collect()
}

fn darray_cuts(group_size: isize, rank: isize, arrays: &[isize]) -> Result<Vec<Cut>> {
    ensure!(group_size > 0, Arg, "the number of processes, {group_size}, is not positive");
    ensure!((0..group_size).contains(&rank), Rank, "rank {rank} is not between 0 and {}", group_size - 1);
    let misfit = || error!(Arg, "the process grid does not have {group_size} processes");
    // The grid of processes is always in row-major order.
    let mut behind = group_size;
    let cut = |(axis, [size, distribution, argument, processes]): (usize, [isize; 4])| {
        ensure!(size > 0, Arg, "dimension {axis} has the size {size}, which is not positive");
        if processes <= 0 || behind % processes != 0 {
            return Err(misfit());
        }
        behind /= processes;
        let fair_share = (size - 1) / processes + 1;
        let length = match (distribution, argument == Recipe::DEFAULT_BLOCK) {
            (Recipe::DISTRIBUTE_NONE, _) => size,
            (Recipe::DISTRIBUTE_BLOCK, true) => fair_share,
            (Recipe::DISTRIBUTE_CYCLIC, true) => 1,
            (Recipe::DISTRIBUTE_BLOCK | Recipe::DISTRIBUTE_CYCLIC, false) => argument,
            _ => return Err(error!(Arg, "the distribution of dimension {axis} is not an MPI_DISTRIBUTE_ constant")),
        };
        let least = if distribution == Recipe::DISTRIBUTE_BLOCK { fair_share } else { 1 };
        ensure!(length >= least, Arg, "dimension {axis} needs blocks of at least {least} items, not {length}");
        let period = product(length, processes)?;
        Ok(Cut { size, start: rank / behind % processes * length, length, period })
    };
    let cuts = columns(arrays).map(cut).collect::<Result<_>>()?;
    if behind == 1 { Ok(cuts) } else { Err(misfit()) }
}

/// The type that gfortran's `selected_real_kind` or `selected_int_kind` picks.
pub(crate) fn fortran_kind(recipe: &Recipe) -> Result<Basic> {
    use Basic::*;
    const INTEGERS: [(isize, Basic); 5] =
        [(2, Integer1), (4, Integer2), (9, Integer4), (18, Integer8), (38, Integer16)];
    const REALS: [(isize, isize, Basic, Basic); 4] = [
        (6, 37, Real4, Complex8),
        (15, 307, Real8, Complex16),
        (
            if matches!(LongDouble.kind(), Kind::Real(Format::Extended)) { 18 } else { 15 },
            4931,
            LongDouble,
            CLongDoubleComplex,
        ),
        (33, 4931, Real16, Complex32),
    ];
    ensure!(recipe.numbers.iter().any(|n| *n != Recipe::UNDEFINED), Arg, "neither a precision nor a range is given");
    let real = |precision, range| REALS.into_iter().find(|kind| precision <= kind.0 && range <= kind.1);
    let kind = match (recipe.combiner, &recipe.numbers[..]) {
        (Combiner::F90Integer, &[range]) => INTEGERS.into_iter().find(|kind| range <= kind.0).map(|kind| kind.1),
        (Combiner::F90Real, &[precision, range]) => real(precision, range).map(|kind| kind.2),
        (Combiner::F90Complex, &[precision, range]) => real(precision, range).map(|kind| kind.3),
        _ => None,
    };
    kind.ok_or_else(|| error!(Arg, "no Fortran kind has the precision and range {:?}", recipe.numbers))
}

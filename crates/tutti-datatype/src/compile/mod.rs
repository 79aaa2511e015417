//! Checks a recipe, and turns it into a datatype.

mod array;
mod fortran;

use tutti_base::{Result, ensure, error};

use crate::basic::Basic;
use crate::checked::product;
use crate::combiner::Combiner;
use crate::datatype::{Datatype, Recipe};
use crate::typemap::{Block, TypeMap};

/// How deep constructors may nest, with one level for each dimension of an array. It bounds every recursion.
pub const MAX_DEPTH: usize = 1024;

impl Datatype {
    /// Checks and follows a recipe. Every constructor comes here.
    pub fn new(recipe: Recipe) -> Result<Datatype> {
        let levels = match recipe.combiner {
            Combiner::Subarray | Combiner::Darray => recipe.numbers.len() / 3,
            _ => 1,
        };
        let depth = levels + recipe.types.iter().map(Datatype::depth).max().unwrap_or(0);
        ensure!(depth <= MAX_DEPTH, Type, "datatypes nest at most {MAX_DEPTH} deep; join the parts in one constructor");
        let map = type_map(&recipe)?.padded()?;
        let uniform = if recipe.combiner.is_fortran_kind() {
            Some(fortran::selected_kind(&recipe)?)
        } else {
            uniform_type(&recipe, map.summary.size)
        };
        Ok(Datatype::from_parts(recipe, map, uniform, depth))
    }

    /// The same constructors applied to other predefined types, as when a file's types have other sizes than memory's.
    pub fn substitute(&self, leaf: &mut dyn FnMut(&Datatype) -> Result<Datatype>) -> Result<Datatype> {
        self.fold(|datatype, types| match datatype.recipe() {
            Some(recipe) if !recipe.combiner.is_fortran_kind() => Datatype::new(Recipe { types, ..recipe.clone() }),
            _ => leaf(datatype),
        })
    }
}

/// The one predefined type that all the data consists of. A type without data takes that of its first argument.
fn uniform_type(recipe: &Recipe, size: usize) -> Option<Basic> {
    let mut fields = recipe.fields(size);
    let Some(first) = fields.next() else { return recipe.types.first()?.uniform() };
    let basic = first.datatype.uniform()?;
    if fields.all(|field| field.datatype.uniform() == Some(basic)) { Some(basic) } else { None }
}

fn type_map(recipe: &Recipe) -> Result<TypeMap> {
    use Combiner::*;
    // The bytes that strides and displacements are counted in.
    let unit = match (recipe.combiner, &recipe.types[..]) {
        (Vector | Indexed | IndexedBlock, [item]) => item.extent(),
        _ => 1,
    };
    match (recipe.combiner, &recipe.numbers[..], &recipe.types[..]) {
        (Dup, [], [item]) => Ok(item.map().into_owned()),
        (Resized, &[lower_bound, extent], [item]) => item.map().into_owned().resized(lower_bound, extent),
        (Contiguous, &[count], [item]) => item.map().repeated(checked_count(count)?, item.extent()),
        (Vector | Hvector, &[count, length, stride], [item]) => {
            let stride = if count > 1 { product(stride, unit)? } else { 0 };
            block(item, length, 0)?.repeated(checked_count(count)?, stride)
        }
        (Indexed | Hindexed, [count, arrays @ ..], [item]) if holds_arrays(arrays, 2, *count) => {
            let (lengths, displacements) = arrays.split_at(*count as usize);
            indexed(item, lengths.iter().copied(), displacements, unit)
        }
        (IndexedBlock | HindexedBlock, [count, length, arrays @ ..], [item]) if holds_arrays(arrays, 1, *count) => {
            indexed(item, std::iter::repeat(checked_length(*length)?), arrays, unit)
        }
        (Struct, [count, arrays @ ..], types) if holds_arrays(arrays, 2, *count) && types.len() == *count as usize => {
            let (lengths, displacements) = arrays.split_at(types.len());
            TypeMap::joined((0..types.len()).map(|field| block(&types[field], lengths[field], displacements[field])))
        }
        (Subarray, [dimensions, arrays @ .., order], [item]) if holds_arrays(arrays, 3, *dimensions) => {
            array::subarray(item, arrays, *order)
        }
        (Darray, [size, rank, dimensions, arrays @ .., order], [item]) if holds_arrays(arrays, 4, *dimensions) => {
            array::darray(item, *size, *rank, arrays, *order)
        }
        (F90Real | F90Complex | F90Integer, _, []) => Ok(TypeMap::of(fortran::selected_kind(recipe)?)),
        _ => Err(error!(Arg, "the arguments do not fit the constructor {:?}", recipe.combiner)),
    }
}

/// Whether the numbers are so many arrays of one length, end to end.
fn holds_arrays(numbers: &[isize], arrays: isize, len: isize) -> bool {
    len.checked_mul(arrays) == Some(numbers.len() as isize)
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

fn indexed(
    item: &Datatype,
    lengths: impl Iterator<Item = isize>,
    displacements: &[isize],
    unit: isize,
) -> Result<TypeMap> {
    let blocks = lengths.zip(displacements).map(|(length, displacement)| {
        Ok(Block { count: checked_length(length)?, displacement: product(*displacement, unit)? })
    });
    item.map().in_blocks(item.extent(), blocks)
}

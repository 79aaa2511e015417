//! Decodes a datatype into the arguments that made it.

use tutti_datatype::{Combiner, Recipe};

use super::constructors::DISTRIBUTIONS;
use crate::abi::Constant;
use crate::prelude::*;

/// A constructor's arguments, sorted by their C types and with the constants of the present ABI.
#[derive(Default)]
struct Contents<'a> {
    integers: Vec<isize>,
    addresses: Vec<isize>,
    large_counts: Vec<isize>,
    types: &'a [Datatype],
}

impl Contents<'_> {
    fn of(recipe: &Recipe, width: Width) -> Result<Contents<'_>> {
        use Combiner::*;
        ensure!(
            !recipe.large || width == Width::Large,
            Type,
            "the datatype was made with large counts, so only the function's _c form can decode it"
        );
        let mut integers = recipe.numbers.clone();
        let len = integers.len();
        if matches!(recipe.combiner, Subarray | Darray) {
            integers[len - 1] = localised(integers[len - 1], &[constant::ORDER_C, constant::ORDER_FORTRAN]);
        }
        if recipe.combiner == Darray {
            let dimensions = integers[2] as usize;
            for axis in 3 + dimensions..3 + 2 * dimensions {
                integers[axis] = localised(integers[axis], &DISTRIBUTIONS);
                if integers[axis + dimensions] == Recipe::DEFAULT_BLOCK {
                    integers[axis + dimensions] = constant::DISTRIBUTE_DFLT_DARG.get() as isize;
                }
            }
        }
        // The arguments that are wider than an `int` always stand together.
        let wide = match (recipe.combiner, recipe.large) {
            (Subarray, true) => 1..len - 1,
            (Darray, true) => 3..3 + integers[2] as usize,
            (_, true) | (Resized, _) => 0..len,
            (Hvector | HindexedBlock, _) => 2..len,
            (Hindexed | Struct, _) => 1 + len / 2..len,
            _ => 0..0,
        };
        let wide = integers.drain(wide).collect();
        let (addresses, large_counts) = if recipe.large { (Vec::new(), wide) } else { (wide, Vec::new()) };
        Ok(Contents { integers, addresses, large_counts, types: &recipe.types })
    }
}

/// The present ABI's value for the one of `constants` that is `number` in the standard ABI.
fn localised(number: isize, constants: &[Constant]) -> isize {
    constants.iter().find(|it| it.standard() as isize == number).map_or(number, |it| it.get() as isize)
}

choices!(Combiner, Arg, {
    Combiner::Dup => COMBINER_DUP,
    Combiner::Contiguous => COMBINER_CONTIGUOUS,
    Combiner::Vector => COMBINER_VECTOR,
    Combiner::Hvector => COMBINER_HVECTOR,
    Combiner::Indexed => COMBINER_INDEXED,
    Combiner::Hindexed => COMBINER_HINDEXED,
    Combiner::IndexedBlock => COMBINER_INDEXED_BLOCK,
    Combiner::HindexedBlock => COMBINER_HINDEXED_BLOCK,
    Combiner::Struct => COMBINER_STRUCT,
    Combiner::Subarray => COMBINER_SUBARRAY,
    Combiner::Darray => COMBINER_DARRAY,
    Combiner::F90Real => COMBINER_F90_REAL,
    Combiner::F90Complex => COMBINER_F90_COMPLEX,
    Combiner::F90Integer => COMBINER_F90_INTEGER,
    Combiner::Resized => COMBINER_RESIZED,
});

/// Stores the lengths of the arrays and the combiner. Only the large-count form has `large_counts`.
fn envelope(
    object: &DatatypeObject,
    [integers, addresses, types]: [Out<usize>; 3],
    large_counts: Option<Out<usize>>,
    combiner: Out<i32>,
) -> Result {
    let (recipe, width) = (object.datatype.recipe(), if large_counts.is_some() { Width::Large } else { Width::Int });
    let contents = recipe.map(|recipe| Contents::of(recipe, width)).transpose()?.unwrap_or_default();
    integers.set(contents.integers.len())?;
    addresses.set(contents.addresses.len())?;
    large_counts.map_or(Ok(()), |large_counts| large_counts.set(contents.large_counts.len()))?;
    types.set(contents.types.len())?;
    combiner.set(recipe.map_or(Ok(constant::COMBINER_NAMED.get()), |recipe| recipe.combiner.to_c())?)
}

pub fn type_get_envelope(
    object: &DatatypeObject,
    integers: Out<usize>,
    addresses: Out<usize>,
    types: Out<usize>,
    combiner: Out<i32>,
) -> Result {
    envelope(object, [integers, addresses, types], None, combiner)
}

pub fn type_get_envelope_c(
    object: &DatatypeObject,
    integers: Out<usize>,
    addresses: Out<usize>,
    large_counts: Out<usize>,
    types: Out<usize>,
    combiner: Out<i32>,
) -> Result {
    envelope(object, [integers, addresses, types], Some(large_counts), combiner)
}

/// An output array and its length.
type Room<T> = (OutArray<T>, usize);

fn contents(
    object: &DatatypeObject,
    [integers, addresses]: [Room<isize>; 2],
    large_counts: Option<Room<isize>>,
    types: Room<Datatype>,
) -> Result {
    fn store<T: Clone>(values: &[T], (array, room): Room<T>, what: &str) -> Result {
        ensure!(values.len() <= room, Arg, "the datatype has {} {what}, but there is room for {room}", values.len());
        array.write(values.iter().cloned())
    }
    let recipe = object.datatype.recipe().ok_or_else(|| error!(Type, "a named datatype has no contents"))?;
    let contents = Contents::of(recipe, if large_counts.is_some() { Width::Large } else { Width::Int })?;
    store(&contents.integers, integers, "integers")?;
    store(&contents.addresses, addresses, "addresses")?;
    large_counts.map_or(Ok(()), |room| store(&contents.large_counts, room, "large counts"))?;
    store(contents.types, types, "datatypes")
}

pub fn type_get_contents(
    object: &DatatypeObject,
    max_integers: usize,
    max_addresses: usize,
    max_types: usize,
    integers: OutArray<isize>,
    addresses: OutArray<isize>,
    types: OutArray<Datatype>,
) -> Result {
    contents(object, [(integers, max_integers), (addresses, max_addresses)], None, (types, max_types))
}

pub fn type_get_contents_c(
    object: &DatatypeObject,
    max_integers: usize,
    max_addresses: usize,
    max_large_counts: usize,
    max_types: usize,
    integers: OutArray<isize>,
    addresses: OutArray<isize>,
    large_counts: OutArray<isize>,
    types: OutArray<Datatype>,
) -> Result {
    let narrow = [(integers, max_integers), (addresses, max_addresses)];
    contents(object, narrow, Some((large_counts, max_large_counts)), (types, max_types))
}

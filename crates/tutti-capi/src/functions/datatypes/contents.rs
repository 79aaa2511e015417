//! Decodes a datatype into the arguments that made it.

use std::ops::Range;

use tutti_base::{Result, ensure};
use tutti_datatype::{Combiner, Datatype, Recipe};

use super::constructors::DISTRIBUTIONS;
use crate::abi::{Abi, Constant};
use crate::argument::{Out, OutArray, ToC, Width, choices};
use crate::constant;
use crate::objects::DatatypeObject;

/// A constructor's arguments, sorted by their C types and with the constants of an ABI.
#[derive(Default)]
struct Contents<'a> {
    integers: Vec<isize>,
    addresses: Vec<isize>,
    large_counts: Vec<isize>,
    types: &'a [Datatype],
}

impl Contents<'_> {
    /// They are empty for a named datatype.
    fn of(datatype: &Datatype, width: Width, abi: Abi) -> Result<Contents<'_>> {
        let Some(recipe) = datatype.recipe() else { return Ok(Contents::default()) };
        ensure!(
            !recipe.large || width == Width::Large,
            Type,
            "the datatype was made with large counts, so only the function's _c form can decode it"
        );
        let mut contents = Contents { integers: numbers_in(recipe, abi), types: &recipe.types, ..Contents::default() };
        let wide = contents.integers.drain(wide_arguments(recipe)).collect();
        if recipe.large {
            contents.large_counts = wide;
        } else {
            contents.addresses = wide;
        }
        Ok(contents)
    }
}

/// The numbers of a distributed array start with the size, the rank and the number of dimensions.
const DARRAY_HEADER: usize = 3;

fn darray_dimensions(recipe: &Recipe) -> usize {
    recipe.numbers[DARRAY_HEADER - 1] as usize
}

fn numbers_in(recipe: &Recipe, abi: Abi) -> Vec<isize> {
    let translate = |number, constants| Constant::translate(number as i32, constants, Abi::Standard, abi) as isize;
    let mut numbers = recipe.numbers.clone();
    if matches!(recipe.combiner, Combiner::Subarray | Combiner::Darray)
        && let Some(order) = numbers.last_mut()
    {
        *order = translate(*order, &[constant::ORDER_C, constant::ORDER_FORTRAN]);
    }
    if recipe.combiner == Combiner::Darray {
        let ndims = darray_dimensions(recipe);
        let (distributions, rest) = numbers[DARRAY_HEADER + ndims..].split_at_mut(ndims);
        for (distribution, block_length) in distributions.iter_mut().zip(rest) {
            *distribution = translate(*distribution, &DISTRIBUTIONS);
            if *block_length == Recipe::DEFAULT_BLOCK {
                *block_length = constant::DISTRIBUTE_DFLT_DARG.get(abi) as isize;
            }
        }
    }
    numbers
}

/// Which of the numbers are wider than an `int`. They always stand together.
fn wide_arguments(recipe: &Recipe) -> Range<usize> {
    let len = recipe.numbers.len();
    match recipe.combiner {
        Combiner::Subarray if recipe.large => 1..len - 1,
        Combiner::Darray if recipe.large => DARRAY_HEADER..DARRAY_HEADER + darray_dimensions(recipe),
        _ if recipe.large => 0..len,
        Combiner::Resized => 0..len,
        Combiner::Hvector | Combiner::HindexedBlock => 2..len,
        Combiner::Hindexed | Combiner::Struct => 1 + len / 2..len,
        _ => 0..0,
    }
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

fn combiner_of(datatype: &Datatype, abi: Abi) -> Result<i32> {
    match datatype.recipe() {
        Some(recipe) => recipe.combiner.to_c(abi),
        None => Ok(constant::COMBINER_NAMED.get(abi)),
    }
}

pub fn type_get_envelope(
    object: &DatatypeObject,
    integers: Out<usize>,
    addresses: Out<usize>,
    types: Out<usize>,
    combiner: Out<i32>,
    abi: Abi,
) -> Result {
    let contents = Contents::of(&object.datatype, Width::Int, abi)?;
    integers.set(contents.integers.len())?;
    addresses.set(contents.addresses.len())?;
    types.set(contents.types.len())?;
    combiner.set(combiner_of(&object.datatype, abi)?)
}

pub fn type_get_envelope_c(
    object: &DatatypeObject,
    integers: Out<usize>,
    addresses: Out<usize>,
    large_counts: Out<usize>,
    types: Out<usize>,
    combiner: Out<i32>,
    abi: Abi,
) -> Result {
    let contents = Contents::of(&object.datatype, Width::Large, abi)?;
    integers.set(contents.integers.len())?;
    addresses.set(contents.addresses.len())?;
    large_counts.set(contents.large_counts.len())?;
    types.set(contents.types.len())?;
    combiner.set(combiner_of(&object.datatype, abi)?)
}

pub fn type_get_contents(
    object: &DatatypeObject,
    _max_integers: usize,
    _max_addresses: usize,
    _max_types: usize,
    integers: OutArray<isize>,
    addresses: OutArray<isize>,
    types: OutArray<Datatype>,
    abi: Abi,
) -> Result {
    let contents = contents_of_derived(object, Width::Int, abi)?;
    store(&contents.integers, integers, "integers")?;
    store(&contents.addresses, addresses, "addresses")?;
    store(contents.types, types, "datatypes")
}

pub fn type_get_contents_c(
    object: &DatatypeObject,
    _max_integers: usize,
    _max_addresses: usize,
    _max_large_counts: usize,
    _max_types: usize,
    integers: OutArray<isize>,
    addresses: OutArray<isize>,
    large_counts: OutArray<isize>,
    types: OutArray<Datatype>,
    abi: Abi,
) -> Result {
    let contents = contents_of_derived(object, Width::Large, abi)?;
    store(&contents.integers, integers, "integers")?;
    store(&contents.addresses, addresses, "addresses")?;
    store(&contents.large_counts, large_counts, "large counts")?;
    store(contents.types, types, "datatypes")
}

fn contents_of_derived(object: &DatatypeObject, width: Width, abi: Abi) -> Result<Contents<'_>> {
    ensure!(object.datatype.recipe().is_some(), Type, "a named datatype has no contents");
    Contents::of(&object.datatype, width, abi)
}

fn store<T: Clone>(values: &[T], array: OutArray<T>, what: &str) -> Result {
    let room = array.len();
    ensure!(values.len() <= room, Arg, "the datatype has {} {what}, but there is room for {room}", values.len());
    array.fill(values.iter().cloned())
}

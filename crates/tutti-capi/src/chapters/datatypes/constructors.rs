//! The datatype constructors. Each only writes its arguments into a recipe, which `tutti-datatype` checks.

use tutti_datatype::{Basic, Combiner, Order, Recipe};

use crate::abi::Constant;
use crate::prelude::*;

type Old<'a> = &'a DatatypeObject;
type New = Out<DatatypeObject>;
type Numbers = Array<isize>;

choices!(Order, Arg, { Order::C => ORDER_C, Order::Fortran => ORDER_FORTRAN });

pub(super) const DISTRIBUTIONS: [Constant; 3] =
    [constant::DISTRIBUTE_NONE, constant::DISTRIBUTE_BLOCK, constant::DISTRIBUTE_CYCLIC];

fn make(combiner: Combiner, numbers: &[&[isize]], types: &[Old], new: New, width: Width) -> Result {
    let types = types.iter().map(|object| object.datatype.clone()).collect();
    let recipe = Recipe { combiner, numbers: numbers.concat(), types, large: width == Width::Large };
    new.set(DatatypeObject::new(Datatype::new(recipe)?, false))
}

/// For a constructor whose numbers are a count, maybe a block length, and arrays of that count.
fn make_list(
    combiner: Combiner,
    Count(count): Count,
    length: &[isize],
    arrays: &[Numbers],
    types: &[Old],
    new: New,
    width: Width,
) -> Result {
    make(combiner, &[&[count as isize], length, &read_all(arrays, count)?], types, new, width)
}

fn read_all(arrays: &[Numbers], len: usize) -> Result<Vec<isize>> {
    Ok(arrays.iter().map(|array| array.read(len)).collect::<Result<Vec<_>>>()?.concat())
}

pub fn type_contiguous(count: isize, old: Old, new: New, width: Width) -> Result {
    make(Combiner::Contiguous, &[&[count]], &[old], new, width)
}

pub fn type_vector(count: isize, length: isize, stride: isize, old: Old, new: New, width: Width) -> Result {
    make(Combiner::Vector, &[&[count, length, stride]], &[old], new, width)
}

pub fn type_create_hvector(count: isize, length: isize, stride: isize, old: Old, new: New, width: Width) -> Result {
    make(Combiner::Hvector, &[&[count, length, stride]], &[old], new, width)
}

pub fn type_indexed(count: Count, lengths: Numbers, places: Numbers, old: Old, new: New, width: Width) -> Result {
    make_list(Combiner::Indexed, count, &[], &[lengths, places], &[old], new, width)
}

pub fn type_create_hindexed(
    count: Count,
    lengths: Numbers,
    places: Numbers,
    old: Old,
    new: New,
    width: Width,
) -> Result {
    make_list(Combiner::Hindexed, count, &[], &[lengths, places], &[old], new, width)
}

pub fn type_create_indexed_block(count: Count, length: isize, at: Numbers, old: Old, new: New, width: Width) -> Result {
    make_list(Combiner::IndexedBlock, count, &[length], &[at], &[old], new, width)
}

pub fn type_create_hindexed_block(count: Count, len: isize, at: Numbers, old: Old, new: New, width: Width) -> Result {
    make_list(Combiner::HindexedBlock, count, &[len], &[at], &[old], new, width)
}

pub fn type_create_struct(
    count: Count,
    lengths: Numbers,
    places: Numbers,
    types: Array<Old>,
    new: New,
    width: Width,
) -> Result {
    make_list(Combiner::Struct, count, &[], &[lengths, places], &types.read(count.0)?, new, width)
}

pub fn type_hvector(count: isize, length: isize, stride: isize, old: Old, new: New) -> Result {
    type_create_hvector(count, length, stride, old, new, Width::Int)
}

pub fn type_hindexed(count: Count, lengths: Numbers, places: Numbers, old: Old, new: New) -> Result {
    type_create_hindexed(count, lengths, places, old, new, Width::Int)
}

pub fn type_struct(count: Count, lengths: Numbers, places: Numbers, types: Array<Old>, new: New) -> Result {
    type_create_struct(count, lengths, places, types, new, Width::Int)
}

pub fn type_create_resized(old: Old, lower_bound: isize, extent: isize, new: New, width: Width) -> Result {
    make(Combiner::Resized, &[&[lower_bound, extent]], &[old], new, width)
}

pub fn type_create_subarray(
    dimensions: usize,
    sizes: Numbers,
    subsizes: Numbers,
    starts: Numbers,
    order: Order,
    old: Old,
    new: New,
    width: Width,
) -> Result {
    let arrays = read_all(&[sizes, subsizes, starts], dimensions)?;
    make(Combiner::Subarray, &[&[dimensions as isize], &arrays, &[order as isize]], &[old], new, width)
}

pub fn type_create_darray(
    size: isize,
    rank: isize,
    dimensions: usize,
    sizes: Numbers,
    distributions: Numbers,
    lengths: Numbers,
    processes: Numbers,
    order: Order,
    old: Old,
    new: New,
    width: Width,
) -> Result {
    let mut arrays = read_all(&[sizes, distributions, lengths, processes], dimensions)?;
    for distribution in &mut arrays[dimensions..][..dimensions] {
        let known = DISTRIBUTIONS.iter().find(|known| known.get() as isize == *distribution);
        *distribution = known.map_or(Recipe::UNDEFINED, |known| known.standard() as isize);
    }
    let is_default = |length: &&mut isize| **length == constant::DISTRIBUTE_DFLT_DARG.get() as isize;
    arrays[2 * dimensions..][..dimensions].iter_mut().filter(is_default).for_each(|it| *it = Recipe::DEFAULT_BLOCK);
    make(Combiner::Darray, &[&[size, rank, dimensions as isize], &arrays, &[order as isize]], &[old], new, width)
}

fn fortran_kind(combiner: Combiner, digits: &[isize], new: Out<Datatype>) -> Result {
    new.set(Datatype::new(Recipe { combiner, numbers: digits.into(), types: Vec::new(), large: false })?)
}

pub fn type_create_f90_real(precision: isize, range: isize, new: Out<Datatype>) -> Result {
    fortran_kind(Combiner::F90Real, &[precision, range], new)
}

pub fn type_create_f90_complex(precision: isize, range: isize, new: Out<Datatype>) -> Result {
    fortran_kind(Combiner::F90Complex, &[precision, range], new)
}

pub fn type_create_f90_integer(range: isize, new: Out<Datatype>) -> Result {
    fortran_kind(Combiner::F90Integer, &[range], new)
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum TypeClass {
    Integer,
    Real,
    Complex,
}

choices!(TypeClass, Arg, {
    TypeClass::Integer => TYPECLASS_INTEGER, TypeClass::Real => TYPECLASS_REAL, TypeClass::Complex => TYPECLASS_COMPLEX
});

pub fn type_match_size(class: TypeClass, size: usize, datatype: Out<Datatype>) -> Result {
    use Basic::*;
    let candidates: &[Basic] = match class {
        TypeClass::Integer => &[Integer1, Integer2, Integer4, Integer8, Integer16],
        TypeClass::Real => &[Real2, Real4, Real8, Real16],
        TypeClass::Complex => &[Complex4, Complex8, Complex16, Complex32],
    };
    let found = candidates.iter().find(|basic| basic.size() == size);
    datatype.set(Datatype::basic(*found.ok_or_else(|| error!(Arg, "no {class:?} type has {size} bytes"))?))
}

pub fn type_get_value_index(value: Old, index: Old, pair: Out<Option<Datatype>>) -> Result {
    let members = value.datatype.as_basic().zip(index.datatype.as_basic());
    let found = members.and_then(|(value, index)| Basic::value_index(value, index));
    pair.set(found.filter(|pair| Handle::<kind::Datatype>::new(*pair as u32).name().is_some()).map(Datatype::basic))
}

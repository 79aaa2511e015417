//! The datatype constructors. Each only writes its arguments into a recipe, which `tutti-datatype` checks.

use tutti_base::{Result, error};
use tutti_datatype::{Basic, Combiner, Datatype, Order, Recipe};

use crate::abi::{Abi, Constant};
use crate::argument::{Array, Count, Out, Width, choices};
use crate::constant;
use crate::handle::{Handle, kind};
use crate::objects::DatatypeObject;

type OldType<'a> = &'a DatatypeObject;
type NewType<'a> = Out<'a, DatatypeObject>;
type Numbers<'a> = Array<'a, isize>;

choices!(Order, Arg, { Order::C => ORDER_C, Order::Fortran => ORDER_FORTRAN });

pub(super) const DISTRIBUTIONS: [Constant; 3] =
    [constant::DISTRIBUTE_NONE, constant::DISTRIBUTE_BLOCK, constant::DISTRIBUTE_CYCLIC];

/// `numbers` are the constructor's numeric arguments, in their order.
fn construct(combiner: Combiner, numbers: Vec<isize>, types: &[OldType], width: Width) -> Result<DatatypeObject> {
    let types = types.iter().map(|object| object.datatype.clone()).collect();
    let recipe = Recipe { combiner, numbers, types, large: width == Width::Large };
    Ok(DatatypeObject::new(Datatype::new(recipe)?))
}

/// Some single numbers, followed by the elements of some arrays.
fn joined(first: &[isize], arrays: &[Numbers]) -> Result<Vec<isize>> {
    let mut numbers = first.to_vec();
    for array in arrays {
        numbers.extend(array.to_vec()?);
    }
    Ok(numbers)
}

pub fn type_contiguous(count: isize, old: OldType, new: NewType, width: Width) -> Result {
    new.set(construct(Combiner::Contiguous, vec![count], &[old], width)?)
}

pub fn type_vector(count: isize, length: isize, stride: isize, old: OldType, new: NewType, width: Width) -> Result {
    new.set(construct(Combiner::Vector, vec![count, length, stride], &[old], width)?)
}

pub fn type_create_hvector(
    count: isize,
    length: isize,
    stride: isize,
    old: OldType,
    new: NewType,
    width: Width,
) -> Result {
    new.set(construct(Combiner::Hvector, vec![count, length, stride], &[old], width)?)
}

pub fn type_indexed(
    count: Count,
    lengths: Numbers,
    displacements: Numbers,
    old: OldType,
    new: NewType,
    width: Width,
) -> Result {
    let numbers = joined(&[count.0 as isize], &[lengths, displacements])?;
    new.set(construct(Combiner::Indexed, numbers, &[old], width)?)
}

pub fn type_create_hindexed(
    count: Count,
    lengths: Numbers,
    displacements: Numbers,
    old: OldType,
    new: NewType,
    width: Width,
) -> Result {
    let numbers = joined(&[count.0 as isize], &[lengths, displacements])?;
    new.set(construct(Combiner::Hindexed, numbers, &[old], width)?)
}

pub fn type_create_indexed_block(
    count: Count,
    length: isize,
    displacements: Numbers,
    old: OldType,
    new: NewType,
    width: Width,
) -> Result {
    let numbers = joined(&[count.0 as isize, length], &[displacements])?;
    new.set(construct(Combiner::IndexedBlock, numbers, &[old], width)?)
}

pub fn type_create_hindexed_block(
    count: Count,
    length: isize,
    displacements: Numbers,
    old: OldType,
    new: NewType,
    width: Width,
) -> Result {
    let numbers = joined(&[count.0 as isize, length], &[displacements])?;
    new.set(construct(Combiner::HindexedBlock, numbers, &[old], width)?)
}

pub fn type_create_struct(
    count: Count,
    lengths: Numbers,
    displacements: Numbers,
    types: Array<OldType>,
    new: NewType,
    width: Width,
) -> Result {
    let types = types.to_vec()?;
    let numbers = joined(&[count.0 as isize], &[lengths, displacements])?;
    new.set(construct(Combiner::Struct, numbers, &types, width)?)
}

pub fn type_hvector(count: isize, length: isize, stride: isize, old: OldType, new: NewType) -> Result {
    type_create_hvector(count, length, stride, old, new, Width::Int)
}

pub fn type_hindexed(count: Count, lengths: Numbers, displacements: Numbers, old: OldType, new: NewType) -> Result {
    type_create_hindexed(count, lengths, displacements, old, new, Width::Int)
}

pub fn type_struct(
    count: Count,
    lengths: Numbers,
    displacements: Numbers,
    types: Array<OldType>,
    new: NewType,
) -> Result {
    type_create_struct(count, lengths, displacements, types, new, Width::Int)
}

pub fn type_create_resized(old: OldType, lower_bound: isize, extent: isize, new: NewType, width: Width) -> Result {
    new.set(construct(Combiner::Resized, vec![lower_bound, extent], &[old], width)?)
}

pub fn type_create_subarray(
    ndims: usize,
    sizes: Numbers,
    subsizes: Numbers,
    starts: Numbers,
    order: Order,
    old: OldType,
    new: NewType,
    width: Width,
) -> Result {
    let mut numbers = joined(&[ndims as isize], &[sizes, subsizes, starts])?;
    numbers.push(order as isize);
    new.set(construct(Combiner::Subarray, numbers, &[old], width)?)
}

pub fn type_create_darray(
    size: isize,
    rank: isize,
    ndims: usize,
    global_sizes: Numbers,
    distributions: Numbers,
    block_lengths: Numbers,
    process_counts: Numbers,
    order: Order,
    old: OldType,
    new: NewType,
    width: Width,
    abi: Abi,
) -> Result {
    // A recipe has the constants of the standard ABI.
    let mut numbers = joined(&[size, rank, ndims as isize], &[global_sizes])?;
    for distribution in distributions.to_vec()? {
        let known = DISTRIBUTIONS.iter().find(|known| known.get(abi) as isize == distribution);
        numbers.push(known.map_or(Recipe::UNDEFINED, |known| known.standard() as isize));
    }
    for length in block_lengths.to_vec()? {
        let is_default = length == constant::DISTRIBUTE_DFLT_DARG.get(abi) as isize;
        numbers.push(if is_default { Recipe::DEFAULT_BLOCK } else { length });
    }
    numbers.extend(process_counts.to_vec()?);
    numbers.push(order as isize);
    new.set(construct(Combiner::Darray, numbers, &[old], width)?)
}

fn fortran_kind(combiner: Combiner, numbers: Vec<isize>) -> Result<Datatype> {
    Datatype::new(Recipe { combiner, numbers, types: Vec::new(), large: false })
}

pub fn type_create_f90_real(precision: isize, range: isize, new: Out<Datatype>) -> Result {
    new.set(fortran_kind(Combiner::F90Real, vec![precision, range])?)
}

pub fn type_create_f90_complex(precision: isize, range: isize, new: Out<Datatype>) -> Result {
    new.set(fortran_kind(Combiner::F90Complex, vec![precision, range])?)
}

pub fn type_create_f90_integer(range: isize, new: Out<Datatype>) -> Result {
    new.set(fortran_kind(Combiner::F90Integer, vec![range])?)
}

#[derive(Clone, Copy, Debug)]
pub enum TypeClass {
    Integer,
    Real,
    Complex,
}

choices!(TypeClass, Arg, {
    TypeClass::Integer => TYPECLASS_INTEGER,
    TypeClass::Real => TYPECLASS_REAL,
    TypeClass::Complex => TYPECLASS_COMPLEX,
});

pub fn type_match_size(class: TypeClass, size: usize, datatype: Out<Datatype>) -> Result {
    use Basic::*;
    let candidates: &[Basic] = match class {
        TypeClass::Integer => &[Integer1, Integer2, Integer4, Integer8, Integer16],
        TypeClass::Real => &[Real2, Real4, Real8, Real16],
        TypeClass::Complex => &[Complex4, Complex8, Complex16, Complex32],
    };
    match candidates.iter().find(|basic| basic.size() == size) {
        Some(basic) => datatype.set(Datatype::basic(*basic)),
        None => Err(error!(Arg, "no {class:?} type has {size} bytes")),
    }
}

pub fn type_get_value_index(value: OldType, index: OldType, pair: Out<Option<Datatype>>) -> Result {
    pair.set(named_pair(&value.datatype, &index.datatype))
}

fn named_pair(value: &Datatype, index: &Datatype) -> Option<Datatype> {
    let pair = Basic::value_index(value.as_basic()?, index.as_basic()?)?;
    let has_name = Handle::<kind::Datatype>::new(pair as u32).name().is_some();
    if has_name { Some(Datatype::basic(pair)) } else { None }
}

//! The datatype constructors, with Rust's types. Each one only writes a [`Recipe`].

use tutti_base::{Result, ensure};

use crate::checked::too_large;
use crate::combiner::Combiner;
use crate::datatype::{Datatype, Recipe};

/// Which index of an array varies fastest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// The last one.
    C = Recipe::ORDER_C,
    /// The first one.
    Fortran = Recipe::ORDER_FORTRAN,
}

/// One dimension of a distributed array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Axis {
    /// Items along it, in the whole array.
    pub size: usize,
    /// Processes along it.
    pub processes: usize,
    pub distribution: Distribution,
}

/// How items are dealt to processes. The number is the length of a block, unless that is the default.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Distribution {
    None,
    Block(Option<usize>),
    Cyclic(Option<usize>),
}

fn signed(number: usize) -> Result<isize> {
    number.try_into().map_err(|_| too_large())
}

/// Every constructor's numbers begin with counts, which are unsigned here.
fn make(combiner: Combiner, counts: &[usize], rest: &[isize], types: Vec<Datatype>) -> Result<Datatype> {
    let mut numbers = Vec::with_capacity(counts.len() + rest.len());
    for count in counts {
        numbers.push(signed(*count)?);
    }
    numbers.extend_from_slice(rest);
    Datatype::new(Recipe { combiner, numbers, types, large: false })
}

impl Datatype {
    fn derive(&self, combiner: Combiner, counts: &[usize], rest: &[isize]) -> Result<Datatype> {
        make(combiner, counts, rest, vec![self.clone()])
    }

    fn list(&self, combiner: Combiner, blocks: &[(usize, isize)]) -> Result<Datatype> {
        let mut counts = vec![blocks.len()];
        counts.extend(blocks.iter().map(|(length, _)| length));
        let displacements: Vec<isize> = blocks.iter().map(|(_, displacement)| *displacement).collect();
        self.derive(combiner, &counts, &displacements)
    }

    /// A new datatype with the same type map.
    pub fn dup(&self) -> Result<Datatype> {
        self.derive(Combiner::Dup, &[], &[])
    }

    /// `count` items in a row.
    pub fn contiguous(&self, count: usize) -> Result<Datatype> {
        self.derive(Combiner::Contiguous, &[count], &[])
    }

    /// `count` blocks of `length` items, which start `stride` items apart.
    pub fn vector(&self, count: usize, length: usize, stride: isize) -> Result<Datatype> {
        self.derive(Combiner::Vector, &[count, length], &[stride])
    }

    /// As [`Datatype::vector`], with the stride in bytes.
    pub fn hvector(&self, count: usize, length: usize, stride: isize) -> Result<Datatype> {
        self.derive(Combiner::Hvector, &[count, length], &[stride])
    }

    /// Blocks, each with its length and its displacement in items.
    pub fn indexed(&self, blocks: &[(usize, isize)]) -> Result<Datatype> {
        self.list(Combiner::Indexed, blocks)
    }

    /// As [`Datatype::indexed`], with displacements in bytes.
    pub fn hindexed(&self, blocks: &[(usize, isize)]) -> Result<Datatype> {
        self.list(Combiner::Hindexed, blocks)
    }

    /// Blocks of `length` items, at displacements in items.
    pub fn indexed_block(&self, length: usize, displacements: &[isize]) -> Result<Datatype> {
        self.derive(Combiner::IndexedBlock, &[displacements.len(), length], displacements)
    }

    /// As [`Datatype::indexed_block`], with displacements in bytes.
    pub fn hindexed_block(&self, length: usize, displacements: &[isize]) -> Result<Datatype> {
        self.derive(Combiner::HindexedBlock, &[displacements.len(), length], displacements)
    }

    /// Fields, each with its length in items, its displacement in bytes and its type.
    pub fn structure(fields: &[(usize, isize, Datatype)]) -> Result<Datatype> {
        let mut counts = vec![fields.len()];
        let mut displacements = Vec::new();
        let mut types = Vec::new();
        for (length, displacement, datatype) in fields {
            counts.push(*length);
            displacements.push(*displacement);
            types.push(datatype.clone());
        }
        make(Combiner::Struct, &counts, &displacements, types)
    }

    /// The box of `subsizes` items from `starts` on, in an array of `sizes`.
    pub fn subarray(&self, sizes: &[usize], subsizes: &[usize], starts: &[usize], order: Order) -> Result<Datatype> {
        let same = sizes.len() == subsizes.len() && sizes.len() == starts.len();
        ensure!(same, Arg, "the sizes, subsizes and starts of a subarray differ in number");
        self.derive(Combiner::Subarray, &[&[sizes.len()], sizes, subsizes, starts].concat(), &[order as isize])
    }

    /// The share of `rank`, one of `size` processes, in a distributed array.
    pub fn darray(&self, size: usize, rank: usize, axes: &[Axis], order: Order) -> Result<Datatype> {
        let mut counts = vec![size, rank, axes.len()];
        let mut distributions = Vec::new();
        let mut block_lengths = Vec::new();
        let mut processes = Vec::new();
        for axis in axes {
            let (distribution, block_length) = match axis.distribution {
                Distribution::None => (Recipe::DISTRIBUTE_NONE, None),
                Distribution::Block(length) => (Recipe::DISTRIBUTE_BLOCK, length),
                Distribution::Cyclic(length) => (Recipe::DISTRIBUTE_CYCLIC, length),
            };
            counts.push(axis.size);
            distributions.push(distribution);
            block_lengths.push(block_length.map_or(Ok(Recipe::DEFAULT_BLOCK), signed)?);
            processes.push(signed(axis.processes)?);
        }
        let rest = [distributions, block_lengths, processes, vec![order as isize]].concat();
        self.derive(Combiner::Darray, &counts, &rest)
    }

    /// The same data with new bounds.
    pub fn resized(&self, lower_bound: isize, extent: isize) -> Result<Datatype> {
        self.derive(Combiner::Resized, &[], &[lower_bound, extent])
    }

    /// The Fortran `REAL` with at least this decimal precision and exponent range.
    pub fn f90_real(precision: Option<u16>, range: Option<u16>) -> Result<Datatype> {
        fortran(Combiner::F90Real, &[precision, range])
    }

    /// The Fortran `COMPLEX` with at least this decimal precision and exponent range.
    pub fn f90_complex(precision: Option<u16>, range: Option<u16>) -> Result<Datatype> {
        fortran(Combiner::F90Complex, &[precision, range])
    }

    /// The Fortran `INTEGER` with at least this many decimal digits.
    pub fn f90_integer(range: u16) -> Result<Datatype> {
        fortran(Combiner::F90Integer, &[Some(range)])
    }
}

fn fortran(combiner: Combiner, digits: &[Option<u16>]) -> Result<Datatype> {
    let mut numbers = Vec::new();
    for wanted in digits {
        numbers.push(wanted.map_or(Recipe::UNDEFINED, |count| count as isize));
    }
    make(combiner, &[], &numbers, Vec::new())
}

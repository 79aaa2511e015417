//! The datatype constructors, with Rust's types. Each one only writes a [`Recipe`].

use tutti_base::{Result, ensure};

use crate::datatype::Datatype;
use crate::recipe::{Combiner, Recipe};
use crate::typemap::too_large;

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

fn signed(numbers: impl IntoIterator<Item = usize>) -> Result<Vec<isize>> {
    numbers.into_iter().map(|number| number.try_into().map_err(|_| too_large())).collect()
}

fn make(combiner: Combiner, numbers: &[&[isize]], types: Vec<Datatype>) -> Result<Datatype> {
    Datatype::new(Recipe { combiner, numbers: numbers.concat(), types, large: false })
}

impl Datatype {
    fn derive(
        &self,
        combiner: Combiner,
        unsigned: impl IntoIterator<Item = usize>,
        rest: &[isize],
    ) -> Result<Datatype> {
        make(combiner, &[&signed(unsigned)?, rest], vec![self.clone()])
    }

    fn list(&self, combiner: Combiner, blocks: &[(usize, isize)]) -> Result<Datatype> {
        let (lengths, displacements): (Vec<_>, Vec<_>) = blocks.iter().copied().unzip();
        self.derive(combiner, [blocks.len()].into_iter().chain(lengths), &displacements)
    }

    /// A new datatype with the same type map.
    pub fn dup(&self) -> Result<Datatype> {
        self.derive(Combiner::Dup, [], &[])
    }

    /// `count` items in a row.
    pub fn contiguous(&self, count: usize) -> Result<Datatype> {
        self.derive(Combiner::Contiguous, [count], &[])
    }

    /// `count` blocks of `length` items, which start `stride` items apart.
    pub fn vector(&self, count: usize, length: usize, stride: isize) -> Result<Datatype> {
        self.derive(Combiner::Vector, [count, length], &[stride])
    }

    /// As [`Datatype::vector`], with the stride in bytes.
    pub fn hvector(&self, count: usize, length: usize, stride: isize) -> Result<Datatype> {
        self.derive(Combiner::Hvector, [count, length], &[stride])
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
        self.derive(Combiner::IndexedBlock, [displacements.len(), length], displacements)
    }

    /// As [`Datatype::indexed_block`], with displacements in bytes.
    pub fn hindexed_block(&self, length: usize, displacements: &[isize]) -> Result<Datatype> {
        self.derive(Combiner::HindexedBlock, [displacements.len(), length], displacements)
    }

    /// Fields, each with its length in items, its displacement in bytes and its type.
    pub fn structure(fields: &[(usize, isize, Datatype)]) -> Result<Datatype> {
        let lengths = signed([fields.len()].into_iter().chain(fields.iter().map(|field| field.0)))?;
        let (displacements, types): (Vec<_>, _) = fields.iter().map(|field| (field.1, field.2.clone())).unzip();
        make(Combiner::Struct, &[&lengths, &displacements], types)
    }

    /// The box of `subsizes` items from `starts` on, in an array of `sizes`.
    pub fn subarray(&self, sizes: &[usize], subsizes: &[usize], starts: &[usize], order: Order) -> Result<Datatype> {
        let same = sizes.len() == subsizes.len() && sizes.len() == starts.len();
        ensure!(same, Arg, "the sizes, subsizes and starts of a subarray differ in number");
        self.derive(Combiner::Subarray, [&[sizes.len()], sizes, subsizes, starts].concat(), &[order as isize])
    }

    /// The share of `rank`, one of `size` processes, in a distributed array.
    pub fn darray(&self, size: usize, rank: usize, axes: &[Axis], order: Order) -> Result<Datatype> {
        let numbers = |axis: &Axis| {
            let (kind, length) = match axis.distribution {
                Distribution::None => (Recipe::DISTRIBUTE_NONE, None),
                Distribution::Block(length) => (Recipe::DISTRIBUTE_BLOCK, length),
                Distribution::Cyclic(length) => (Recipe::DISTRIBUTE_CYCLIC, length),
            };
            Ok((kind, signed(length)?.pop().unwrap_or(Recipe::DEFAULT_BLOCK)))
        };
        let (kinds, lengths): (Vec<_>, Vec<_>) = axes.iter().map(numbers).collect::<Result<_>>()?;
        let processes = signed(axes.iter().map(|axis| axis.processes))?;
        let sizes = [size, rank, axes.len()].into_iter().chain(axes.iter().map(|axis| axis.size));
        self.derive(Combiner::Darray, sizes, &[kinds, lengths, processes, vec![order as isize]].concat())
    }

    /// The same data with new bounds.
    pub fn resized(&self, lower_bound: isize, extent: isize) -> Result<Datatype> {
        self.derive(Combiner::Resized, [], &[lower_bound, extent])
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
    let numbers: Vec<_> = digits.iter().map(|digits| digits.map_or(Recipe::UNDEFINED, |n| n as isize)).collect();
    make(combiner, &[&numbers], Vec::new())
}

//! The arguments that made a datatype.

use crate::datatype::Datatype;

/// A call of a datatype constructor.
///
/// One flat form serves `MPI_Type_get_contents`, the trip to another process, and the rebuilding of a type for a file.
#[derive(Clone, Debug, PartialEq)]
pub struct Recipe {
    pub combiner: Combiner,
    /// Every integer argument, in the order of the C call, with arrays spelt out and with the standard ABI's constants.
    pub numbers: Vec<isize>,
    /// The datatype arguments.
    pub types: Vec<Datatype>,
    /// Whether the call was the large-count form, which only `MPI_Type_get_envelope` cares about.
    pub large: bool,
}

/// A datatype constructor. Its discriminant is its `MPI_COMBINER_` constant in the standard ABI.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Combiner {
    Dup = 102,
    Contiguous,
    Vector,
    Hvector,
    Indexed,
    Hindexed,
    IndexedBlock,
    HindexedBlock,
    Struct,
    Subarray,
    Darray,
    F90Real,
    F90Complex,
    F90Integer,
    Resized,
}

impl Combiner {
    pub(crate) fn from_number(number: isize) -> Option<Combiner> {
        use Combiner::*;
        let lists = [Indexed, Hindexed, IndexedBlock, HindexedBlock, Struct];
        let others = [Dup, Contiguous, Vector, Hvector, Subarray, Darray, F90Real, F90Complex, F90Integer, Resized];
        lists.into_iter().chain(others).find(|combiner| *combiner as isize == number)
    }

    /// Whether the constructor names a Fortran kind, and so gives a predefined datatype.
    pub fn is_fortran_kind(self) -> bool {
        matches!(self, Combiner::F90Real | Combiner::F90Complex | Combiner::F90Integer)
    }
}

/// The standard ABI's constants that appear among the numbers of a recipe.
impl Recipe {
    pub const ORDER_C: isize = 12;
    pub const ORDER_FORTRAN: isize = 15;
    pub const DISTRIBUTE_NONE: isize = 16;
    pub const DISTRIBUTE_BLOCK: isize = 17;
    pub const DISTRIBUTE_CYCLIC: isize = 18;
    /// Stands for `MPI_DISTRIBUTE_DFLT_DARG`, whose standard value is a valid block length in the other ABIs.
    pub const DEFAULT_BLOCK: isize = isize::MIN;
    pub const UNDEFINED: isize = -32766;
}

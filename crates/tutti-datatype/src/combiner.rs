//! The names of the datatype constructors.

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

//! Sharing MPI with C and Fortran libraries, such as HDF5 and PETSc.
//!
//! The libraries in a Rust program use the program's own MPI: `MPI_COMM_WORLD` is its world, and `MPI_Initialized` is
//! true after [`init`](crate::init). One that calls `MPI_Init` anyway keeps MPI going until its `MPI_Finalize`.
//!
//! They must load Tutti's C library, which `mpiexec` sees to, as does Tutti's `lib` in `LD_LIBRARY_PATH`.

use tutti_base::Result;
pub use tutti_capi::Abi;
use tutti_capi::for_rust;

use crate::comm::Comm;

/// An `MPI_Comm` for a [`Comm`]. Dropping it frees the handle, and leaves the communicator alone.
pub struct CommHandle(for_rust::CommHandle);

impl CommHandle {
    /// The value to pass to C. In MPICH's ABI, cast it to a `c_int`, and in the others to a pointer.
    pub fn raw(&self) -> usize {
        self.0.raw()
    }

    /// The value to pass to Fortran, as `MPI_Comm_c2f` gives it.
    pub fn fortran(&self) -> i32 {
        self.0.integer()
    }
}

/// `MPI_INFO_NULL`, which libraries often want beside a communicator. It is cast like [`CommHandle::raw`].
pub fn info_null(abi: Abi) -> Result<usize> {
    for_rust::info_null(abi)
}

impl Comm {
    /// The same communicator, for a library that was built for `abi`. It is not collective.
    ///
    /// Messages on it are those of this one, so give a [duplicate](Comm::duplicate) to a library that makes none itself.
    pub fn to_c(&self, abi: Abi) -> Result<CommHandle> {
        for_rust::CommHandle::new(self.core()?, abi).map(CommHandle)
    }

    /// The communicator of an `MPI_Comm`, which is checked. It stays valid when C frees the handle.
    ///
    /// As in C, no two threads may be in collective calls on it at once, through whichever handle or `Comm`.
    pub fn from_c(handle: usize, abi: Abi) -> Result<Comm> {
        for_rust::comm_from_raw(handle, abi).map(Comm::new)
    }

    /// As [`Comm::from_c`], for Fortran's integer.
    pub fn from_fortran(handle: i32) -> Result<Comm> {
        for_rust::comm_from_integer(handle).map(Comm::new)
    }
}

//! The package `tutti-mpi` under the name that release 0.1.0 had, for programs that depend on this repository.

pub use mpi::*;

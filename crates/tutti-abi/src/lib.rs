//! The symbols that each of Tutti's C libraries exports. It becomes a library beside one crate that uses [`library!`].

mod attribute_callbacks;
mod exports;
mod fortran_procedures;
mod fortran_variables;
mod library;
mod route;

pub use exports::{do_MPI_Abort, do_MPI_Type_free, do_MPI_Win_free};
pub use library::describe;
pub use tutti_capi::entries::RawHandle;
pub use tutti_capi::{Abi, Library, Objects};

//! The functions of the library. Each passes on the promise of its C or Fortran caller.
//!
//! | Generated for each | Job |
//! |---|---|
//! | `MPI_X`, `PMPI_X`, `mpi_x_` | The symbols. They jump to a private function, so that a profiler replaces only its own |
//! | `do_MPI_X`, `f_MPI_X` | Serve the call here, if the library is alone |
//! | `forward_do_MPI_X`, `forward_f_MPI_X` | Ask for the caller's ABI, and call the host |
//! | `direct_MPI_X`, `direct_pmpi_x_` | Call the host, for a caller that is known to have this library's ABI |
#![allow(non_snake_case, unsafe_op_in_unsafe_fn, clippy::missing_safety_doc, clippy::too_many_arguments)]

use std::ffi::c_void;

use tutti_capi::entries::{self, Pointer, RawHandle, RawStatus, Style, c_char, kind, store};
use tutti_capi::{Abi, Address, Visitor};

use crate::route::{abi_of_caller, entry, host, is_alone, own_abi};

include!(concat!(env!("OUT_DIR"), "/exports.rs"));

/// As `MPI_Error_string`, but always with the details of the calling thread's latest error. Java's exceptions use it.
#[unsafe(no_mangle)]
extern "C" fn tutti_latest_error_string(code: i32, text: &mut [u8; 1024]) -> i32 {
    (host().latest_error_string)(code, text, own_abi());
    0
}

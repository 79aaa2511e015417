//! Tutti's C interface. It becomes a library beside one crate that defines the static `TUTTI_ABI`, an [`Abi`].
//!
//! # Adding a function
//!
//! Every row of `tutti-bindgen/tables/functions.txt` is exported, as `MPI_X` and `PMPI_X`.
//! Its body is a `pub fn` anywhere under `src/chapters/`, named like the C
//! function in lower case and without its prefix, with the same parameters in the same order:
//!
//! ```text
//! pub fn comm_size(comm: &CommObject, size: Out<usize>) -> Result {
//!     size.set(comm.size())
//! }
//! ```
//!
//! - The type of each parameter chooses how it is checked and converted. `src/argument/mod.rs` lists the types.
//! - The body also serves `MPI_X_c`, unless there is an `x_c`.
//! - A last parameter `width: Width` tells the two apart.
//! - `pub use x as y;` makes `x` the body of `MPI_Y` too.
//! - With a last parameter `form: Form`, it also serves `MPI_Ix`, `MPI_Rx` and `MPI_X_init`.
//! - Helpers in a chapter are private or `pub(crate)`. Chapters have no `unsafe`.
//!
//! An `Err` goes to the error handler of the first communicator, window, file or session among the inputs, or else to
//! that of `MPI_COMM_SELF`. A body that returns a `Failure` can name another owner, or an exact error code.
//!
//! # Adding a chapter, an object or a request
//!
//! - A chapter is a file in `src/chapters/` with a line in its `mod.rs`. It imports `crate::prelude::*`.
//! - A kind of object implements `Object` with `table_of!`, in `src/objects/`, and joins `objects::release_all`. It
//!   gets attributes from `Attributed`, and an error handler from a `HandlerSlot` and an arm in
//!   `Owner::slot`. `objects/comm.rs` has all three.
//! - A kind of request belongs in `tutti-core`. A body hands any of them to C through an `Out<RequestObject>`.
//!
//! # What is trusted
//!
//! Handles, numbers and null pointers are checked. What C cannot prove is the caller's promise, which the argument
//! types carry: that a pointer leads to as many elements as the standard says, that a buffer outlives its operation,
//! and that no thread frees an object just as another starts a call on it.

mod abi;
mod argument;
mod call;
mod chapters;
mod codes;
mod completion;
mod fortran;
mod handle;
mod instrument;
mod objects;
mod table;

pub use abi::{Abi, Predefined, StatusLayout};

/// As `MPI_Error_string`, but always with the details of the calling thread's latest error. Java's exceptions use it.
#[unsafe(no_mangle)]
extern "C" fn tutti_latest_error_string(code: i32, text: &mut [u8; 1024]) -> i32 {
    let latest = codes::latest_text(code).unwrap_or_default();
    let len = latest.len().min(text.len() - 1);
    text[..len].copy_from_slice(&latest[..len]);
    text[len] = 0;
    0
}

/// The constants of `mpi.h`, less their prefix.
#[allow(dead_code)]
mod constant {
    use crate::abi::{Constant, NamedHandle};
    use crate::handle::{Handle, kind};

    include!(concat!(env!("OUT_DIR"), "/constants.rs"));
}

/// Each export passes on the promise of its C caller.
#[allow(non_snake_case, unused_mut, unused_variables, unsafe_op_in_unsafe_fn)]
#[allow(clippy::needless_question_mark, clippy::too_many_arguments)]
mod exports {
    use std::ffi::c_char;
    use std::mem::zeroed;

    use crate::argument::RawStatus;
    use crate::argument::caller::{Language, Scope};
    use crate::call::{evaluate, run};
    use crate::fortran::*;
    use crate::prelude::*;

    include!(concat!(env!("OUT_DIR"), "/exports.rs"));
}

/// What every chapter imports.
mod prelude {
    pub(crate) use std::ffi::CStr;

    pub(crate) use tutti_base::{Class, Error, Result, ensure, error};
    pub(crate) use tutti_datatype::Datatype;

    pub(crate) use crate::argument::*;
    pub(crate) use crate::call::{Failure, Owner, apart};
    pub(crate) use crate::chapters::collectives::Form;
    pub(crate) use crate::constant;
    pub(crate) use crate::handle::{Handle, Kind, Live, Object, Raw, kind};
    pub(crate) use crate::objects::*;
    pub(crate) use crate::table::Table;
}

//! Tutti's C interface, for all three ABIs at once. It exports no symbol: `tutti-abi` makes libraries of it.
//!
//! Each module imports only those above it:
//!
//! | Module | Job |
//! |---|---|
//! | `abi` | What differs between the ABIs, as data |
//! | `instrument` | `--check` and `--profile` |
//! | `handle` | Handles, and the tables of the objects that they stand for |
//! | `constant`, `codes`, `failure` | The constants of `mpi.h`; error codes; a failed call |
//! | `argument` | The checked forms of C's arguments |
//! | `objects` | Communicators, datatypes, requests and the rest |
//! | `completion` | How waits and tests go through an array of requests |
//! | `functions` | The body of each C function |
//! | `call`, `fortran`, `entries` | The generated entries for C and Fortran, and what they do around a body |
//! | `host`, `for_rust` | How several libraries, and a Rust program, share one runtime |
//!
//! # Adding a function
//!
//! Every row of `tutti-bindgen/tables/functions.txt` is exported, as `MPI_X` and `PMPI_X`. Its body is a `pub fn`
//! anywhere under `src/functions/`, named like the C function in lower case and without its prefix, with the same
//! parameters in the same order:
//!
//! ```text
//! pub fn comm_size(comm: &CommObject, size: Out<u32>) -> Result {
//!     size.set(comm.size())
//! }
//! ```
//!
//! - The type of each parameter chooses how it is checked and converted. `src/argument/mod.rs` lists the types.
//! - A few types stand for several parameters, as `TypedBuffer` does for a buffer, a count and a datatype.
//!   `tutti-bindgen/src/exports/c.rs` lists those.
//! - The body also serves `MPI_X_c`, unless there is an `x_c`. A last parameter of type `Width` tells the two apart.
//! - A last parameter of type `Abi` is the caller's, which the value of a constant depends on. What outlives the call
//!   must not depend on it, since a library of another ABI may get the object.
//! - With a last parameter of type `Form`, it also serves `MPI_Ix`, `MPI_Rx` and `MPI_X_init`.
//! - `pub use x as y;` makes `x` the body of `MPI_Y` too.
//! - The helpers of a body are private or `pub(crate)`.
//!
//! An `Err` goes to the error handler of the first communicator, window, file or session among the inputs, or else to
//! that of `MPI_COMM_SELF`. A body that returns a `Failure` can name another owner, or an exact error code.
//!
//! # Adding an object or a request
//!
//! - A kind of object implements `Object` with `table_of!`, in `src/objects/`, and joins `release_all`. It gets
//!   attributes from `Attributed`, and an error handler from a `HandlerSlot` and an arm in `error_dispatch.rs`.
//!   `objects/comm.rs` has all three.
//! - A kind of request belongs in `tutti-core`. A body hands any of them to C through an `Out<RequestObject>`.
//!
//! # What is trusted
//!
//! Handles, numbers and null pointers are checked. The rest is the promise of the C caller: that a pointer leads to as
//! many elements as the standard says, that a buffer outlives its operation, and that no thread frees an object while
//! another is in a call on it. An entry turns that promise into bounded arguments, on which a safe body cannot go
//! wrong. Where only the body can work out a length, or whether an argument is significant, it is an `unsafe fn`.

mod abi;
mod argument;
mod call;
mod codes;
mod completion;
mod constant;
pub mod entries;
mod failure;
pub mod for_rust;
mod fortran;
mod functions;
mod handle;
mod host;
mod instrument;
mod objects;
mod slow_path;

pub use abi::{Abi, Address, Library, Objects, Sentinels, Visitor};
pub use host::Host;

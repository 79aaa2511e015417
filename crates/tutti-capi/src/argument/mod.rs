//! The types that a body's parameters can have.
//!
//! | In C | In a body |
//! |---|---|
//! | a number | `i32`, `i64`, `isize`, `bool`; `usize` and [`Count`] are not negative; an enum with [`choices!`] |
//! | a handle | `&T` or `Live<T>` for an `Object`, in an `Option` if it may be null; `Handle<K>`, which is unchecked |
//! | `MPI_Info` | also `Info`, a copy of the hints |
//! | `MPI_Datatype` | also `&Datatype` and [`Committed`], which must be committed |
//! | `void *` | [`Buf`]; [`Pointer`] for what is only stored; a `callback::` type for a function |
//! | a string | `&str`, `&CStr`; [`OutString`] |
//! | an array | [`Array<T>`], [`OutArray<T>`], [`InOutArray<T>`] of any of these; [`HandleArray<K>`] |
//! | a result | [`Out<T>`], in an `Option` if it may be null; [`InOut<T>`] |
//! | a status | [`Status`], in an `Option` if it may be ignored; [`Statuses`] |
//! | ignored on some ranks | [`Lazy<T>`] |
//!
//! Numbers fit any width, so that one body serves `int` and `MPI_Count`. A result that does not fit is
//! `MPI_ERR_VALUE_TOO_LARGE`, or `MPI_UNDEFINED` if it is a [`Size`]. A result can be an `Object`, which then gets a
//! handle, or an `Option`, whose `None` is `MPI_UNDEFINED` or the null handle.

mod buffer;
pub mod callback;
pub mod caller;
mod handle_array;
mod memory;
pub mod section;
mod status;
mod values;

pub use buffer::Buf;
pub use handle_array::HandleArray;
pub use memory::{Array, Cell, InOut, InOutArray, Lazy, Out, OutArray, OutString};
pub use status::{RawStatus, Status, Statuses};
pub use values::{Count, Pointer, Size, Stream, Unused, Width};
pub(crate) use values::{checked, choices};

use crate::prelude::*;

/// A checked form of an argument of C type `R`.
pub trait FromC<R>: Sized {
    /// # Safety
    /// `raw` is what a C program passed for the parameter `name`, under the rules of the standard. The result is
    /// used as that parameter may be: within its length, in its direction, and for no longer than it is lent.
    unsafe fn from_c(raw: R, name: &'static str) -> Result<Self>;
}

/// A result that C receives as an `R`.
pub trait ToC<R> {
    fn to_c(self) -> Result<R>;
}

#[cold]
fn null_argument(name: &str) -> Error {
    error!(Arg, "{name} is a null pointer")
}

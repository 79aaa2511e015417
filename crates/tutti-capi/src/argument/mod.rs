//! The types that a body's parameters can have.
//!
//! | In C | In a body |
//! |---|---|
//! | a number | `i32`, `i64`, `isize`, `bool`; `usize` and [`Count`] are not negative; an enum with [`choices!`] |
//! | a rank; an error code | [`Rank`] if it may be a constant such as `MPI_PROC_NULL`; `Code` |
//! | a handle | `&T` or `WithHandle<T>` for an `Object`, in an `Option` if it may be null; `Handle<K>`, which is unchecked |
//! | a handle to free | [`HandleVariable<T>`] |
//! | `MPI_Info` | also `Info`, a copy of the hints |
//! | `MPI_Datatype` | also `&Datatype` and `Committed`, which must be committed |
//! | `void *` | [`UntypedBuffer`]; [`Pointer`] for what is only stored; a [`callback`] type for a function |
//! | a string | `&str`, `&CStr`; [`OutString`] |
//! | an array whose length the table gives | [`Array<T>`], [`OutArray<T>`], [`InOutArray<T>`]; [`HandleArray<K>`] |
//! | any other array | [`UnboundedArray<T>`], [`UnboundedOutArray<T>`] |
//! | a result | [`Out<T>`], in an `Option` if it may be null; [`InOut<T>`] |
//! | a status | [`Status`], in an `Option` if it may be ignored; [`Statuses`] |
//! | ignored on some ranks | [`Lazy<T>`] |
//! | a buffer, a count and a datatype | `TypedBuffer`; `LazyBuffer` if some ranks ignore them |
//!
//! Numbers fit any width, so that one body serves `int` and `MPI_Count`. A result that does not fit is
//! `MPI_ERR_VALUE_TOO_LARGE`, or `MPI_UNDEFINED` if it is a [`Size`]. A result can be an `Object`, which then gets a
//! handle, a `Constant`, or an `Option`, whose `None` is `MPI_UNDEFINED` or the null handle.

mod array;
mod buffer;
pub mod callback;
pub mod caller;
mod convert;
mod element;
mod handle_array;
mod handles;
mod lazy;
mod memory_kind;
mod numbers;
pub mod section;
mod status;
mod strings;
#[cfg(test)]
mod tests;
mod variable;

pub use array::{Array, Bounded, InOutArray, OutArray, UnboundedArray, UnboundedOutArray, length_at};
pub use buffer::UntypedBuffer;
pub use convert::{FromC, ToC, Unused};
pub(crate) use convert::{checked, choices};
pub use element::{Element, Pointer};
pub use handle_array::HandleArray;
pub use handles::{HandleVariable, handle_at};
pub use lazy::{Deferrable, Lazy};
pub use numbers::{Count, Descriptor, Rank, Size, Width};
pub use status::{RawStatus, Status, Statuses};
pub use strings::OutString;
pub use variable::{InOut, Out};

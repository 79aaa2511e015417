//! MPI for Rust, with no C library and no `unsafe`.
//!
//! ```
//! fn main() -> tutti::Result {
//!     tutti::run(4, |world| {
//!         let sum = world.allreduce(&world.rank(), tutti::Sum)?;
//!         assert_eq!(sum, 6);
//!         Ok(())
//!     })
//! }
//! ```
//!
//! [`run`] starts its own ranks unless a launcher has. [`init`] joins whatever job the process is in.
//!
//! A message is a [`Buffer`] of [`Element`]s: a value, a slice, a `Vec`, or the part of an array that a [`Layout`] selects.
//! A panic that is not caught ends the job with its message.
#![deny(unsafe_code, missing_docs)]

extern crate self as tutti;

#[allow(unsafe_code)]
mod borrow;
#[allow(unsafe_code)]
mod buffer;
#[cfg(feature = "c")]
pub mod c;
mod collective;
mod collective_into;
mod comm;
mod detached;
mod dynamic;
#[allow(unsafe_code)]
mod element;
#[cfg(feature = "launcher")]
#[allow(unsafe_code)]
mod embedded_launcher;
#[cfg(feature = "serde")]
mod encoding;
mod envelope;
mod file;
mod group;
mod launch;
mod layout;
mod message;
mod mutex;
#[cfg(feature = "ndarray")]
#[allow(unsafe_code)]
mod ndarray;
mod nonblocking;
mod panics;
mod persistent;
#[allow(unsafe_code)]
mod plain;
mod recovery;
mod reduce;
mod reduction;
mod request;
mod request_set;
#[allow(unsafe_code)]
mod scope;
#[allow(unsafe_code)]
mod shared_window;
mod slots;
mod timer;
mod topology;
mod universe;
#[cfg(feature = "serde")]
mod value;
#[allow(unsafe_code)]
mod view;
mod window;
#[cfg(not(feature = "c"))]
mod world;

pub use buffer::{Buffer, BufferMut, Data};
pub use comm::Comm;
pub use dynamic::Port;
pub use element::Element;
pub use envelope::{Any, Source, Status, Tagged};
pub use file::File;
pub use group::Group;
pub use launch::run;
pub use layout::Layout;
pub use persistent::Persistent;
pub use plain::Plain;
pub use reduce::{BitAnd, BitOr, BitXor, Max, Min, Product, Reduce, Sum};
pub use request::Request;
pub use request_set::RequestSet;
pub use scope::Scope;
pub use shared_window::SharedWindow;
pub use tutti_base::{Class, Error, Result};
/// Flags of `mpiexec` may follow the number, as in `#[tutti::test(4, "--with-ft", "ulfm")]`.
///
/// ```no_run
/// #[tutti::test(4)]
/// fn ranks_add_up(world: &tutti::Comm) -> tutti::Result {
///     assert_eq!(world.allreduce(&world.rank(), tutti::Sum)?, 6);
///     Ok(())
/// }
/// ```
pub use tutti_derive::test;
pub use tutti_derive::{Element, Plain};
pub use universe::{Universe, init};
pub use view::View;
pub use window::{Epoch, Window};

#[doc(hidden)]
pub mod __private {
    pub use crate::element::{lie_in_order, pack_next, unpack_next};
    #[cfg(feature = "serde")]
    pub use crate::encoding::{Decoder, Refusal, encode};
    pub use crate::launch::{run_test, run_test_with};
}

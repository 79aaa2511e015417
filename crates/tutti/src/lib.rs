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
//! Messages are values, slices and `Vec`s of [`Plain`] types. A panic on any rank ends the job with its message.
#![deny(unsafe_code, missing_docs)]

extern crate self as tutti;

#[allow(unsafe_code)]
mod borrow;
mod collective;
mod comm;
mod data;
mod dynamic;
mod envelope;
mod file;
mod launch;
mod message;
mod mutex;
mod nonblocking;
#[allow(unsafe_code)]
mod plain;
mod recovery;
mod reduce;
mod reduction;
mod request;
#[allow(unsafe_code)]
mod scope;
mod timer;
mod topology;
mod universe;
#[cfg(feature = "serde")]
mod value;
mod window;

pub use comm::Comm;
pub use data::Data;
pub use dynamic::Port;
pub use envelope::{Any, Source, Status, Tagged};
pub use file::File;
pub use launch::run;
pub use plain::Plain;
pub use reduce::{BitAnd, BitOr, BitXor, Max, Min, Product, Reduce, Sum};
pub use request::Request;
pub use scope::Scope;
pub use tutti_base::{Class, Error, Result};
pub use tutti_derive::Plain;
/// ```no_run
/// #[tutti::test(4)]
/// fn ranks_add_up(world: &tutti::Comm) -> tutti::Result {
///     assert_eq!(world.allreduce(&world.rank(), tutti::Sum)?, 6);
///     Ok(())
/// }
/// ```
pub use tutti_derive::test;
pub use universe::{Universe, init};
pub use window::{Epoch, Window};

#[doc(hidden)]
pub mod __private {
    pub use crate::launch::run_test;
}

//! Datatypes, and all that is done with them: packing, walking, converting and reducing.
//!
//! A [`Datatype`] keeps the [`Recipe`] that made it, and compiles it into a small layout tree. A [`Buffer`] shows
//! typed memory, on the host or on a device, as a stream of packed bytes, which is all that the other crates move. A
//! [`Reducer`] combines two such streams, and a [`Cursor`] tells where their bytes lie.
#![deny(unsafe_code)]

mod basic;
#[allow(unsafe_code)]
mod buffer;
mod checked;
mod combiner;
mod compile;
mod constructors;
mod cursor;
mod datatype;
mod external32;
mod layout;
#[allow(unsafe_code)]
mod reduce;
mod signature;
mod summary;
mod typemap;
mod wire;

pub use basic::Basic;
pub use buffer::{Buffer, DeviceCopy};
pub use combiner::Combiner;
pub use compile::MAX_DEPTH;
pub use constructors::{Axis, Distribution, Order};
pub use cursor::{Cursor, Series};
pub use datatype::{Datatype, Recipe};
pub use reduce::{Op, Reducer, UserOp};

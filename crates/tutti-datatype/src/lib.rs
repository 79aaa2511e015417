//! Datatypes, and all that is done with them: packing, walking, converting and reducing.
//!
//! A [`Datatype`] keeps the [`Recipe`] that made it, and compiles it into a small layout tree. A [`Buffer`] shows
//! typed memory as a stream of packed bytes, which is all that the other crates move. A [`Reducer`] combines two
//! such streams, and a [`Cursor`] tells where their bytes lie.
#![deny(unsafe_code)]

mod basic;
#[allow(unsafe_code)]
mod buffer;
mod compile;
mod constructors;
#[allow(unsafe_code)]
mod copy;
mod cursor;
mod datatype;
mod external32;
mod layout;
mod recipe;
#[allow(unsafe_code)]
mod reduce;
mod typemap;
mod wire;

pub use basic::Basic;
pub use buffer::Buffer;
pub use constructors::{Axis, Distribution, Order};
pub use cursor::{Cursor, Series};
pub use datatype::{Datatype, MAX_DEPTH};
pub use recipe::{Combiner, Recipe};
pub use reduce::{Op, Reducer, UserOp};

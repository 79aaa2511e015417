//! Handles: as C sees them, as numbers, and as the objects that they stand for. None is ever dereferenced.

mod atomic;
mod foreign;
mod id;
mod integer;
pub mod kind;
#[cfg(test)]
mod model;
mod object;
mod slot;
mod table;
#[cfg(test)]
mod tests;

pub use id::{Handle, RawHandle};
pub use integer::{from_integer, to_integer};
pub use kind::Kind;
pub(crate) use object::table_of;
pub use object::{Object, WithHandle};
pub use table::{RESERVED_ID, Table};

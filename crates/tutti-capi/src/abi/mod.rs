//! What differs between ABIs, as data.
//!
//! Every call passes its ABI down as a value, since a process may have libraries of all three. A library has its own
//! copy of the commonest calls, in which that value is a constant, and every question here is answered at build time.

mod description;
mod encoding;
mod library;
mod named_handles;
#[cfg(test)]
mod tests;

pub use description::Abi;
pub(crate) use description::{Constant, ID_BITS, NO_ID, PREDEFINED_IDS};
pub use library::{Address, Library, Objects, Sentinels, Visitor};
pub(crate) use named_handles::{NAMED_HANDLES, NamedHandle};

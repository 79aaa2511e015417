//! What differs between ABIs, as data. With link-time optimisation, every question asked here is answered at build time.

mod attribute_callbacks;
mod description;
mod encoding;
mod named_handles;
#[cfg(test)]
mod tests;

pub use description::{Abi, Predefined, StatusLayout};
pub(crate) use description::{Constant, ID_BITS, NO_ID, PREDEFINED_IDS, abi};
pub(crate) use encoding::{decode, encode};
pub(crate) use named_handles::{NAMED_HANDLES, NamedHandle};

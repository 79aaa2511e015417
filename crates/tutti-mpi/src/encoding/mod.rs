//! Serde values as bytes.
//!
//! Numbers and strings are postcard's, and a tuple is its members, one after the other. Postcard itself misreads some types
//! in silence, and drops the reasons of its errors. So here a struct begins with the number of its fields, a variant is
//! known by its name, and what the format cannot hold is refused with the reason.

mod decoder;
mod encoder;
mod refusal;

pub use decoder::Decoder;
pub use encoder::encode;
pub use refusal::Refusal;

#[cfg(test)]
mod tests;

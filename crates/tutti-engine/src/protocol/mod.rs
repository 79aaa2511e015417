//! The rules of sending and receiving, with no I/O and no clock: frames and calls go in, and [`Action`]s come out.
//!
//! Frames that name an operation which is gone, or in another state, are dropped.

mod fragments;
mod message;
mod receive;
mod send;
mod state;
#[cfg(test)]
mod tests;

pub(crate) use fragments::Fragments;
pub use message::Message;
pub(crate) use state::{Action, Fetch, Protocol};

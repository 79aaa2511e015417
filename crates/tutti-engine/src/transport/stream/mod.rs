//! Frames as a stream of bytes, which can go on over another connection from any offset.
//!
//! A byte's offset in the stream is its sequence number. Every header acknowledges the opposite stream, and a sender
//! keeps what has not been acknowledged.

mod decoder;
#[cfg(any(test, fuzzing))]
pub(super) mod fuzz;
mod send_queue;
#[cfg(test)]
mod tests;
mod wire;

pub(super) use self::decoder::{Decoder, caps};
pub(super) use self::send_queue::SendQueue;

//! What the C layer adds to the instruments. While they are off, they cost a call one predictable branch.

pub mod origins;
mod watched_call;

pub use watched_call::WatchedCall;

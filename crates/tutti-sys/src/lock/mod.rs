//! A biased lock: it costs no atomic operation for as long as only one thread has used it.
//!
//! An atomic operation waits for all earlier stores, and a store to a peer's cache line is slow: with one in the
//! send path, a stream of small messages runs at half the rate. So the first thread to take a lock owns it, and enters
//! with plain stores. A second thread revokes that bias for good, and pays for both with one `membarrier`.

mod biased;
#[cfg(test)]
mod model;
mod platform;
#[cfg(test)]
mod tests;

pub use biased::{Guard, Lock};

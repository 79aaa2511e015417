//! A biased lock: it costs no atomic operation for as long as only one thread has used it.
//!
//! An atomic operation waits for all earlier stores, and a store to a peer's cache line is slow: with one in the
//! send path, a stream of small messages runs at half the rate. So the first thread to take a lock owns it, and enters
//! with plain stores. A second thread revokes that bias, and pays for both with one `membarrier`. The owner gets it back
//! once it has long been alone, so a thread that looks in now and then does not slow it for good.

mod biased;
#[cfg(test)]
mod model;
mod platform;
#[cfg(test)]
mod tests;

pub use biased::{Guard, Lock};

//! The path through RDMA adapters, which needs no help from the target's processors.
//!
//! | Operation | How |
//! |---|---|
//! | A put or a get of one run | One remote write or read |
//! | A lock that is free | An atomic addition and a read |
//! | An accumulate that fetches, or a compare-and-swap | A read and a write, under the atomics lock |
//!
//! All else goes by messages, and so does everything until the target's keys have come. An origin never spins on remote
//! memory: if a lock is taken, it sends a message, which waits at the target. While a message is under way, all later
//! operations follow it. That keeps accumulates in order, and accesses behind their lock.

mod atomics;
mod origin;
mod transfers;

pub(super) use origin::Rdma;

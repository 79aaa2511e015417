//! The atomics of the lock words. Their model puts loom's in their place.

pub(super) use std::sync::atomic::AtomicU64;

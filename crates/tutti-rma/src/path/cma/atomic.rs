//! The atomics of the handover. Its model puts loom's in their place.

pub(super) use std::sync::atomic::AtomicU64;

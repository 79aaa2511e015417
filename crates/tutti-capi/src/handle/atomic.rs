//! The atomics of a slot. Its model puts loom's in their place.

pub(super) use std::sync::atomic::AtomicU32;

//! The atomic of the flags. Their model puts loom's in its place.

pub(super) use std::sync::atomic::AtomicU8;

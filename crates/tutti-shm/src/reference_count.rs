//! How many threads or processes use something that the last of them frees.

use std::sync::atomic::Ordering::{AcqRel, Relaxed};

use tutti_mem::Shareable;

use crate::atomic::AtomicU64;

#[repr(transparent)]
pub struct ReferenceCount(AtomicU64);

// SAFETY: it is an integer atomic.
unsafe impl Shareable for ReferenceCount {}

/// One reference.
impl Default for ReferenceCount {
    #[inline]
    fn default() -> ReferenceCount {
        ReferenceCount(AtomicU64::new(1))
    }
}

impl ReferenceCount {
    /// The caller has a reference, or nobody else knows of the count yet.
    #[inline]
    pub fn add(&self, references: u64) {
        self.0.fetch_add(references, Relaxed);
    }

    /// Adds a reference, unless the last one has gone.
    #[inline]
    pub fn try_add(&self) -> bool {
        self.0.fetch_update(Relaxed, Relaxed, |count| (count > 0).then(|| count + 1)).is_ok()
    }

    /// Says whether this was the last reference. Then all accesses through the others come before the caller's.
    #[inline]
    pub fn release(&self) -> bool {
        self.0.fetch_sub(1, AcqRel) == 1
    }
}

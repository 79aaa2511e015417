//! One bit of news, between threads or processes.

use std::sync::atomic::Ordering::{AcqRel, Acquire};

use tutti_mem::Shareable;

use crate::atomic::AtomicU32;

/// Whoever finds it set, or clears it, sees all that was written before it was set. Zeroes mean that it is clear.
#[repr(transparent)]
pub struct Flag(AtomicU32);

// SAFETY: it is an integer atomic.
unsafe impl Shareable for Flag {}

impl Flag {
    #[inline]
    pub fn new(is_set: bool) -> Flag {
        Flag(AtomicU32::new(is_set.into()))
    }

    /// Says whether it was clear. It writes in any case, so that the next to clear it sees this caller's work too.
    #[inline]
    pub fn set(&self) -> bool {
        self.0.swap(1, AcqRel) == 0
    }

    #[inline]
    pub fn clear(&self) {
        self.0.swap(0, AcqRel);
    }

    #[inline]
    pub fn is_set(&self) -> bool {
        self.0.load(Acquire) != 0
    }
}

//! A number that one thread at a time writes, and that others read without a lock.

use std::sync::atomic::Ordering::{Acquire, Release};

use tutti_mem::Shareable;

use crate::atomic::AtomicU64;

/// Whoever reads a value sees all that was written before it.
#[cfg_attr(test, derive(Default))]
#[repr(transparent)]
pub struct PublishedWord(AtomicU64);

// SAFETY: it is an integer atomic.
unsafe impl Shareable for PublishedWord {}

impl PublishedWord {
    #[inline]
    pub fn publish(&self, value: u64) {
        self.0.store(value, Release);
    }

    #[inline]
    pub fn read(&self) -> u64 {
        self.0.load(Acquire)
    }
}

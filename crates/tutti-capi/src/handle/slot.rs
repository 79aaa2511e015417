//! The place of one object in a table. The model compiles this file against loom.

use std::cell::UnsafeCell;
use std::mem::MaybeUninit;
use std::sync::atomic::Ordering::{Acquire, Release};

use super::atomic::AtomicU32;

pub(super) const OCCUPIED: u32 = 1 << 31;

/// All zeroes is a vacant slot.
pub(super) struct Slot<T> {
    /// The number of its latest object, and `OCCUPIED` while that is there.
    pub state: AtomicU32,
    pub next_free: AtomicU32,
    pub object: UnsafeCell<MaybeUninit<T>>,
}

impl<T> Slot<T> {
    #[inline(always)]
    pub fn holds(&self, id: u32) -> bool {
        self.state.load(Acquire) == id | OCCUPIED // pairs with the release in `fill`
    }

    /// # Safety
    /// The slot is empty, and no other thread fills it.
    #[inline(always)]
    pub unsafe fn fill(&self, id: u32, object: T) {
        // SAFETY: nobody looks into an empty slot.
        unsafe { (*self.object.get()).write(object) };
        self.state.store(id | OCCUPIED, Release);
    }
}

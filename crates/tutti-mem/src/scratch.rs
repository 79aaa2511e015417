//! The heap blocks behind scratch space.
//!
//! The C library gives large blocks back to the system, and touching new pages costs many times as much as a copy. So
//! while MPI runs, a few are kept for the next call.

use std::alloc::{self, Layout};
use std::ptr::NonNull;

use tutti_sys::Lock;

const KEPT_SIZES: std::ops::RangeInclusive<usize> = 64 << 10..=8 << 20;
const MOST_KEPT: usize = 4;

/// Oldest first. `None` while nothing may be kept.
static SPARES: Lock<Option<Vec<Raw>>> = Lock::new(None);

pub(crate) struct Allocation(Option<Raw>);

struct Raw {
    start: NonNull<u8>,
    layout: Layout,
}

// SAFETY: it is only an address to free, which any thread may do.
unsafe impl Send for Raw {}
// SAFETY: it has no methods.
unsafe impl Sync for Raw {}

/// While this lives, large blocks are kept. Dropping it frees them.
pub struct SpareScratch(());

impl SpareScratch {
    pub fn keep() -> SpareScratch {
        SPARES.lock().get_or_insert_default();
        SpareScratch(())
    }
}

impl Drop for SpareScratch {
    fn drop(&mut self) {
        *SPARES.lock() = None;
    }
}

impl Allocation {
    /// At least `len` bytes, and their start.
    #[inline]
    pub fn new(len: usize) -> Option<(Allocation, *mut u8)> {
        let fresh = || {
            let layout = Layout::from_size_align(len.max(1), 16).ok()?;
            // SAFETY: the size is not zero.
            NonNull::new(unsafe { alloc::alloc(layout) }).map(|start| Raw { start, layout })
        };
        let raw = KEPT_SIZES.contains(&len).then(|| take_spare(len)).flatten().or_else(fresh)?;
        let start = raw.start.as_ptr();
        Some((Allocation(Some(raw)), start))
    }
}

fn take_spare(len: usize) -> Option<Raw> {
    let mut spares = SPARES.lock();
    let index = spares.as_ref()?.iter().rposition(|raw| (len..=2 * len).contains(&raw.layout.size()))?;
    spares.as_mut().map(|spares| spares.remove(index))
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if let Some(raw) = self.0.take_if(|raw| KEPT_SIZES.contains(&raw.layout.size()))
            && let Some(spares) = &mut *SPARES.lock()
        {
            self.0 = (spares.len() == MOST_KEPT).then(|| spares.remove(0));
            spares.push(raw);
        }
    }
}

impl Drop for Raw {
    fn drop(&mut self) {
        // SAFETY: `Allocation::new` allocated this block with this layout.
        unsafe { alloc::dealloc(self.start.as_ptr(), self.layout) }
    }
}

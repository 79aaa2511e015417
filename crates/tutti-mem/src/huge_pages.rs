//! Private memory on huge pages.

use std::ptr::null_mut;
use std::sync::Arc;

use rustix::mm::{Advice, MapFlags, ProtFlags, madvise, mmap_anonymous, munmap};

use crate::Region;

const HUGE_PAGE: usize = 2 << 20;

/// Frees a block when its last region is dropped.
struct Release<F: Fn() + Send + Sync>(F);

impl<F: Fn() + Send + Sync> Drop for Release<F> {
    fn drop(&mut self) {
        self.0();
    }
}

impl Region {
    /// Reserved huge pages, or else ordinary ones that the kernel is asked to merge.
    pub fn on_huge_pages(len: usize) -> Option<Region> {
        let (size, access) = (
            len.max(1).checked_next_multiple_of(HUGE_PAGE)?.checked_add(HUGE_PAGE)?,
            ProtFlags::READ | ProtFlags::WRITE,
        );
        // SAFETY: the kernel chooses an unused address, and the mapping lasts until the last region is dropped.
        unsafe {
            let map = |flags, size| {
                mmap_anonymous(null_mut(), size, access, MapFlags::PRIVATE | flags)
                    .map(|it| (it.expose_provenance(), size))
            };
            let (base, size) =
                map(MapFlags::HUGETLB, size - HUGE_PAGE).or_else(|_| map(MapFlags::empty(), size)).ok()?;
            let _ = madvise(base as *mut _, size, Advice::LinuxHugepage);
            let release = Release(move || _ = munmap(base as *mut _, size));
            Some(Region::owned_by(Arc::new(release), base.next_multiple_of(HUGE_PAGE) as *mut u8, len))
        }
    }
}

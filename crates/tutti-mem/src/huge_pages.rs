//! Private memory on huge pages.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Arc;

use rustix::mm::{Advice, MapFlags, ProtFlags, madvise, mmap_anonymous};
use tutti_sys::HUGE_PAGE;

use crate::region::Region;

impl Region {
    /// Reserved huge pages, or else ordinary ones that the kernel is asked to merge.
    pub fn on_huge_pages(len: usize) -> Option<Region> {
        let whole_pages = len.max(1).checked_next_multiple_of(HUGE_PAGE)?;
        // Where pages have 64 KiB, the default huge page has 512 MiB.
        let pages = match Pages::map(whole_pages, MapFlags::HUGETLB | MapFlags::HUGE_2MB) {
            Some(reserved) => reserved,
            // Ordinary pages may begin anywhere, so they need room to be aligned.
            None => Pages::map(whole_pages.checked_add(HUGE_PAGE)?, MapFlags::empty())?,
        };
        // SAFETY: this advice changes no byte.
        let _ = unsafe { madvise(pages.start, pages.len, Advice::LinuxHugepage) };
        let start = pages.start.map_addr(|address| address.next_multiple_of(HUGE_PAGE));
        // SAFETY: at least `len` bytes follow the aligned start, and the region keeps them mapped.
        Some(unsafe { Region::owned_by(Arc::new(pages), start.cast(), len) })
    }
}

struct Pages {
    start: *mut c_void,
    len: usize,
}

// SAFETY: it is only an address to unmap, which any thread may do.
unsafe impl Send for Pages {}
// SAFETY: a shared one only tells its address.
unsafe impl Sync for Pages {}

impl Pages {
    fn map(len: usize, flags: MapFlags) -> Option<Pages> {
        let access = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: the kernel chooses an unused address.
        let start = unsafe { mmap_anonymous(null_mut(), len, access, MapFlags::PRIVATE | flags) }.ok()?;
        Some(Pages { start, len })
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: the last region that points into them is gone.
        unsafe { libc::munmap(self.start, self.len) }; // RDMA libraries hook into this one
    }
}

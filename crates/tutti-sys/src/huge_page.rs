//! Asks the kernel for a huge page in the place of small ones.

use std::io;
use std::sync::LazyLock;

pub const HUGE_PAGE: usize = 2 << 20;
const PAGE: usize = 4096;
const MADV_COLLAPSE: i32 = 25;

/// The kernel would overrule the administrator, who may have good reasons.
static IS_ALLOWED: LazyLock<bool> = LazyLock::new(|| {
    kernel_setting("hpage_pmd_size").trim().parse() == Ok(HUGE_PAGE) && !kernel_setting("enabled").contains("[never]")
});

fn kernel_setting(name: &str) -> String {
    std::fs::read_to_string(format!("/sys/kernel/mm/transparent_hugepage/{name}")).unwrap_or_default()
}

/// Says whether the 2 MiB at `address` are now one page. It does nothing unless they are all resident, so the process
/// never grows. Fails with `WouldBlock` while a page is pinned, and otherwise only if the system has no huge pages to give.
#[cold]
pub fn make_huge_page(address: usize) -> io::Result<bool> {
    if !*IS_ALLOWED {
        return Err(io::ErrorKind::Unsupported.into());
    }
    let start = std::ptr::without_provenance_mut(address);
    if !is_resident(start) {
        return Ok(false);
    }
    // SAFETY: the kernel checks the range, and the advice changes no content.
    if unsafe { libc::madvise(start, HUGE_PAGE, MADV_COLLAPSE) } == 0 {
        return Ok(true);
    }
    let error = io::Error::last_os_error();
    match error.raw_os_error() {
        Some(libc::ENOMEM | libc::EBUSY | libc::EAGAIN) => Err(error),
        _ => Ok(false),
    }
}

fn is_resident(start: *mut libc::c_void) -> bool {
    let mut pages = [0; HUGE_PAGE / PAGE];
    // SAFETY: the kernel checks the range, and stores a byte for each page of it.
    let status = unsafe { libc::mincore(start, HUGE_PAGE, pages.as_mut_ptr()) };
    status == 0 && pages.iter().all(|page| page & 1 == 1)
}

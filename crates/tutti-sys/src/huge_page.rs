//! Asks the kernel for a huge page in the place of small ones.

use std::io;
use std::sync::LazyLock;

pub const HUGE_PAGE: usize = 2 << 20;
const PAGE: usize = 4096;
const MADV_COLLAPSE: i32 = 25;

/// The kernel would overrule the administrator, who may have good reasons.
static IS_ALLOWED: LazyLock<bool> = LazyLock::new(|| {
    let read =
        |name| std::fs::read_to_string(format!("/sys/kernel/mm/transparent_hugepage/{name}")).unwrap_or_default();
    read("hpage_pmd_size").trim().parse() == Ok(HUGE_PAGE) && !read("enabled").contains("[never]")
});

/// Says whether the stretch at `address` is now one page. It does nothing unless all of that is resident, so the process
/// never grows. Fails with `WouldBlock` while a page is pinned, and otherwise only if the system has no huge pages to give.
#[cold]
pub fn make_huge_page(address: usize) -> io::Result<bool> {
    IS_ALLOWED.then_some(()).ok_or(io::ErrorKind::Unsupported)?;
    let (start, mut pages) = (std::ptr::without_provenance_mut(address), [0; HUGE_PAGE / PAGE]);
    // SAFETY: the kernel checks the range, and stores a byte for each page of it. The advice changes no content.
    let code = unsafe {
        (libc::mincore(start, HUGE_PAGE, pages.as_mut_ptr()) == 0 && pages.iter().all(|page| page & 1 == 1))
            .then(|| libc::madvise(start, HUGE_PAGE, MADV_COLLAPSE))
    };
    let error = io::Error::last_os_error();
    match (code, error.raw_os_error()) {
        (Some(-1), Some(libc::ENOMEM | libc::EBUSY | libc::EAGAIN)) => Err(error),
        _ => Ok(code == Some(0)),
    }
}

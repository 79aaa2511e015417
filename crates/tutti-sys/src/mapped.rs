//! Whether an address is in use.

/// Whether some mapping of this process has the address.
pub fn is_mapped(address: usize) -> bool {
    let page = std::ptr::without_provenance_mut(address - address % rustix::param::page_size());
    // SAFETY: the kernel checks the range, and with this flag it does nothing else.
    unsafe { libc::msync(page, 1, libc::MS_ASYNC) == 0 }
}

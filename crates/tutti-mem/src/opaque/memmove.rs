//! The C library's copy.

use std::ffi::c_void;

/// Calls the C library's `memmove` through a pointer that the compiler cannot trace, so that it never puts plain
/// accesses in its place.
///
/// # Safety
/// `from` must be readable and `to` writable for `len` bytes.
#[inline]
pub unsafe fn memmove(from: *const u8, to: *mut u8, len: usize) {
    let mut function: unsafe extern "C" fn(*mut c_void, *const c_void, usize) -> *mut c_void = libc::memmove;
    #[allow(clippy::pointers_in_nomem_asm_block)]
    // SAFETY: the assembly is only a comment, and the call is covered by the caller's promise.
    unsafe {
        std::arch::asm!("/* {} */", inout(reg) function, options(pure, nomem, nostack, preserves_flags));
        function(to.cast(), from.cast(), len);
    }
}

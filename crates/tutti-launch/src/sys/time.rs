//! The time of day.

use std::{mem, ptr};

/// In this host's time zone, such as `Thu Jan  1 12:00:00 2026`.
pub fn now() -> Vec<u8> {
    let mut text = vec![0; 64];
    // SAFETY: all zeroes is a valid time, which `localtime_r` fills in. `strftime` writes no more than it is told.
    let len = unsafe {
        let mut parts = mem::zeroed();
        libc::localtime_r(&libc::time(ptr::null_mut()), &mut parts);
        libc::strftime(text.as_mut_ptr().cast(), text.len(), c"%a %b %e %H:%M:%S %Y".as_ptr(), &parts)
    };
    text.truncate(len);
    text
}

//! A file system's type, and locks on ranges of a file.

use std::io;
use std::ops::Range;
use std::os::fd::{AsRawFd, BorrowedFd, IntoRawFd, OwnedFd};

/// The magic number that `statfs(2)` gives for the file system of a file.
pub fn file_system_type(file: BorrowedFd) -> io::Result<u32> {
    // SAFETY: the structure is all integers.
    let mut status: libc::statfs = unsafe { std::mem::zeroed() };
    // SAFETY: the call fills in the structure.
    if unsafe { libc::fstatfs(file.as_raw_fd(), &mut status) } != 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(status.f_type as u32)
}

/// Takes a write lock on bytes of a file, or says false if another holds one there.
///
/// The lock belongs to the open file description. So two opens in one process exclude each other, and closing one does
/// not release the other's locks, as it would with `F_SETLK`.
pub fn try_lock_range(file: BorrowedFd, range: &Range<u64>) -> io::Result<bool> {
    match set_lock(file, libc::F_WRLCK, range) {
        Ok(()) => Ok(true),
        Err(error) if matches!(error.raw_os_error(), Some(libc::EAGAIN | libc::EACCES)) => Ok(false),
        Err(error) => Err(error),
    }
}

pub fn unlock_range(file: BorrowedFd, range: &Range<u64>) -> io::Result<()> {
    set_lock(file, libc::F_UNLCK, range)
}

fn set_lock(file: BorrowedFd, kind: libc::c_int, range: &Range<u64>) -> io::Result<()> {
    assert!(!range.is_empty(), "a lock of length 0 would reach to the end of the file");
    // SAFETY: the structure is all integers.
    let mut lock: libc::flock = unsafe { std::mem::zeroed() };
    lock.l_type = kind as libc::c_short;
    lock.l_whence = libc::SEEK_SET as libc::c_short;
    lock.l_start = range.start as libc::off_t;
    lock.l_len = (range.end - range.start) as libc::off_t;
    loop {
        // SAFETY: this command reads one such structure.
        if unsafe { libc::fcntl(file.as_raw_fd(), libc::F_OFD_SETLK, &lock) } == 0 {
            return Ok(());
        }
        let error = io::Error::last_os_error();
        if error.kind() != io::ErrorKind::Interrupted {
            return Err(error);
        }
    }
}

/// Closes a file, and reports what dropping it would not.
pub fn close(file: OwnedFd) -> io::Result<()> {
    // SAFETY: the descriptor is given up here.
    if unsafe { libc::close(file.into_raw_fd()) } == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

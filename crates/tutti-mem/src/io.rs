//! System calls that read or write a [`View`] or a [`Span`], which cannot be made into slices.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};

use crate::{Span, View};

/// Repeats a system call for as long as signals interrupt it.
fn retry(mut call: impl FnMut() -> isize) -> io::Result<usize> {
    loop {
        if let Ok(len) = usize::try_from(call()) {
            return Ok(len);
        }
        let error = io::Error::last_os_error();
        if error.kind() != io::ErrorKind::Interrupted {
            return Err(error);
        }
    }
}

pub(crate) fn io_vector(bytes: View) -> libc::iovec {
    libc::iovec { iov_base: bytes.as_ptr().cast_mut().cast(), iov_len: bytes.len() }
}

/// The most runs of bytes that [`send`] takes at once.
pub const MOST_PARTS: usize = 4;

/// Sends as much as the socket takes of some runs of bytes.
pub fn send(socket: BorrowedFd, parts: &[View]) -> io::Result<usize> {
    let socket = socket.as_raw_fd();
    let flags = libc::MSG_NOSIGNAL | libc::MSG_DONTWAIT;
    // The raw calls are no cancellation points.
    if let [only] = parts {
        // SAFETY: the kernel only reads the view.
        return retry(|| unsafe {
            libc::syscall(libc::SYS_sendto, socket, only.as_ptr(), only.len(), flags, 0usize, 0usize) as isize
        });
    }
    let mut vectors = [libc::iovec { iov_base: std::ptr::null_mut(), iov_len: 0 }; MOST_PARTS];
    for (vector, part) in vectors.iter_mut().zip(parts) {
        *vector = io_vector(*part);
    }
    // SAFETY: all zeroes is a valid header, and the kernel only reads the views.
    unsafe {
        let header = libc::msghdr { msg_iov: vectors.as_mut_ptr(), msg_iovlen: MOST_PARTS, ..std::mem::zeroed() };
        retry(|| libc::syscall(libc::SYS_sendmsg, socket, &header, flags) as isize)
    }
}

pub fn receive(socket: BorrowedFd, into: Span) -> io::Result<usize> {
    let socket = socket.as_raw_fd();
    let flags = libc::MSG_DONTWAIT;
    // SAFETY: the span is writable.
    retry(|| unsafe {
        libc::syscall(libc::SYS_recvfrom, socket, into.as_ptr(), into.len(), flags, 0usize, 0usize) as isize
    })
}

pub fn read_at(file: BorrowedFd, into: Span, offset: u64) -> io::Result<usize> {
    // SAFETY: the span is writable.
    retry(|| unsafe { libc::pread(file.as_raw_fd(), into.as_ptr().cast(), into.len(), offset as libc::off_t) })
}

pub fn write_at(file: BorrowedFd, from: View, offset: u64) -> io::Result<usize> {
    // SAFETY: the view is readable.
    retry(|| unsafe { libc::pwrite(file.as_raw_fd(), from.as_ptr().cast(), from.len(), offset as libc::off_t) })
}

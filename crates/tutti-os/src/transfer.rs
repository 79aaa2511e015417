//! System calls that read or write a [`View`] or a [`Span`], which cannot be made into slices.

use std::ffi::CStr;
use std::io;
use std::net::Ipv4Addr;
use std::os::fd::{AsRawFd, BorrowedFd, IntoRawFd, OwnedFd};

use crate::{Span, View};

fn retry(mut call: impl FnMut() -> isize) -> io::Result<usize> {
    loop {
        match usize::try_from(call()).map_err(|_| io::Error::last_os_error()) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            result => return result,
        }
    }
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
        *vector = libc::iovec { iov_base: part.as_ptr().cast_mut().cast(), iov_len: part.len() };
    }
    // SAFETY: all zeroes is a valid header, and the kernel only reads the views.
    unsafe {
        let header = libc::msghdr { msg_iov: vectors.as_mut_ptr(), msg_iovlen: MOST_PARTS, ..std::mem::zeroed() };
        retry(|| libc::syscall(libc::SYS_sendmsg, socket, &header, flags) as isize)
    }
}

pub fn receive(socket: BorrowedFd, into: Span) -> io::Result<usize> {
    let (socket, flags) = (socket.as_raw_fd(), libc::MSG_DONTWAIT);
    // SAFETY: the span is writable.
    retry(|| unsafe {
        libc::syscall(libc::SYS_recvfrom, socket, into.as_ptr(), into.len(), flags, 0usize, 0usize) as isize
    })
}

/// The bytes that a socket has taken and its peer has not yet acknowledged.
pub fn unacknowledged(socket: BorrowedFd) -> usize {
    let mut bytes: libc::c_int = 0;
    // SAFETY: this request stores one int.
    unsafe { libc::ioctl(socket.as_raw_fd(), libc::TIOCOUTQ, &mut bytes) };
    bytes as usize
}

pub fn read_at(file: BorrowedFd, into: Span, offset: u64) -> io::Result<usize> {
    // SAFETY: the span is writable.
    retry(|| unsafe { libc::pread(file.as_raw_fd(), into.as_ptr().cast(), into.len(), offset as libc::off_t) })
}

pub fn write_at(file: BorrowedFd, from: View, offset: u64) -> io::Result<usize> {
    // SAFETY: the view is readable.
    retry(|| unsafe { libc::pwrite(file.as_raw_fd(), from.as_ptr().cast(), from.len(), offset as libc::off_t) })
}

/// The name and address of each IPv4 interface that is up.
pub fn interfaces() -> io::Result<Vec<(String, Ipv4Addr)>> {
    let (mut first, mut found) = (std::ptr::null_mut(), Vec::new());
    // SAFETY: libc makes the list, which is read as its manual says and then freed.
    unsafe {
        retry(|| libc::getifaddrs(&mut first) as isize)?;
        for entry in std::iter::successors(first.as_ref(), |entry| entry.ifa_next.as_ref()) {
            let is_up = entry.ifa_flags & libc::IFF_UP as u32 != 0;
            if is_up && entry.ifa_addr.as_ref().is_some_and(|address| i32::from(address.sa_family) == libc::AF_INET) {
                let address = entry.ifa_addr.cast::<libc::sockaddr_in>().read_unaligned().sin_addr.s_addr;
                found.push((CStr::from_ptr(entry.ifa_name).to_string_lossy().into(), u32::from_be(address).into()));
            }
        }
        libc::freeifaddrs(first);
    }
    Ok(found)
}

/// Closes a file, and reports what dropping it would not.
pub fn close(file: OwnedFd) -> io::Result<()> {
    // SAFETY: the descriptor is given up here.
    if unsafe { libc::close(file.into_raw_fd()) } == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

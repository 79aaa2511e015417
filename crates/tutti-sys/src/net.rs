//! What the system knows of interfaces and sockets.

use std::ffi::CStr;
use std::io;
use std::net::Ipv4Addr;
use std::os::fd::{AsRawFd, BorrowedFd};

/// The bytes that a socket has taken and its peer has not yet acknowledged.
pub fn unacknowledged(socket: BorrowedFd) -> usize {
    let mut bytes: libc::c_int = 0;
    // SAFETY: this request stores one int.
    unsafe { libc::ioctl(socket.as_raw_fd(), libc::TIOCOUTQ, &mut bytes) };
    bytes as usize
}

/// The name and address of each IPv4 interface that is up.
pub fn interfaces() -> io::Result<Vec<(String, Ipv4Addr)>> {
    let (mut first, mut found) = (std::ptr::null_mut(), Vec::new());
    // SAFETY: libc makes the list, which is read as its manual says and then freed.
    unsafe {
        if libc::getifaddrs(&mut first) != 0 {
            return Err(io::Error::last_os_error());
        }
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

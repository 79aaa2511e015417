//! What the system knows of interfaces and sockets.

use std::io;
use std::net::{IpAddr, Ipv4Addr};
use std::os::fd::{AsRawFd, BorrowedFd};

/// The bytes that a socket has taken and its peer has not yet acknowledged.
pub fn unacknowledged(socket: BorrowedFd) -> usize {
    let mut bytes: libc::c_int = 0;
    // SAFETY: this request stores one int.
    unsafe { libc::ioctl(socket.as_raw_fd(), libc::TIOCOUTQ, &mut bytes) };
    bytes as usize
}

/// Whether the other end of a Unix socket is this user's. Unlike rustix, it allows for a peer whose process id is not
/// visible in this namespace.
pub fn is_own_user(socket: BorrowedFd) -> bool {
    let mut peer = libc::ucred { pid: 0, uid: 0, gid: 0 };
    let mut len = size_of_val(&peer) as libc::socklen_t;
    // SAFETY: the call writes no more than `len` bytes.
    let status = unsafe {
        libc::getsockopt(socket.as_raw_fd(), libc::SOL_SOCKET, libc::SO_PEERCRED, (&raw mut peer).cast(), &mut len)
    };
    status == 0 && peer.uid == rustix::process::geteuid().as_raw()
}

/// The name and address of each IPv4 interface that is up and connected.
pub fn interfaces() -> io::Result<Vec<(String, Ipv4Addr)>> {
    let mut found = Vec::new();
    for interface in if_addrs::get_if_addrs()? {
        if let IpAddr::V4(address) = interface.ip()
            && interface.is_oper_up()
        {
            found.push((interface.name, address));
        }
    }
    Ok(found)
}

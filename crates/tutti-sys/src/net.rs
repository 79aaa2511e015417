//! What the system knows of interfaces and sockets.

use std::io;
use std::net::IpAddr;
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

/// The addresses of the interfaces that are up and connected, each after the name of its interface. IPv6's link-local
/// addresses are left out, as they mean nothing to a peer without its own name for the link.
pub fn interfaces() -> io::Result<Vec<(String, IpAddr)>> {
    let mut found = Vec::new();
    for interface in if_addrs::get_if_addrs()? {
        let address = interface.ip();
        if interface.is_oper_up() && !matches!(address, IpAddr::V6(address) if address.is_unicast_link_local()) {
            found.push((interface.name, address));
        }
    }
    Ok(found)
}

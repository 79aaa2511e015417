//! A socket through which any process of the host that knows its name can end a `poll`.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::net::{self, AddressFamily, RecvFlags, SendFlags, SocketAddrUnix, SocketFlags, SocketType};
use tutti_base::random_bytes;

pub(crate) struct NamedSocket {
    socket: OwnedFd,
    name: u32,
}

impl NamedSocket {
    pub fn new() -> io::Result<NamedSocket> {
        let socket = unbound_socket()?;
        loop {
            let name = u32::from_ne_bytes(random_bytes()) | 1;
            match net::bind(&socket, &address(name)?) {
                Err(rustix::io::Errno::ADDRINUSE) => {}
                bound => return Ok(bound.map(|()| NamedSocket { socket, name })?),
            }
        }
    }

    /// Never zero.
    pub fn name(&self) -> u32 {
        self.name
    }

    /// Ends when this socket has been woken, or `others` is readable.
    pub fn wait(&self, others: BorrowedFd, limit: Duration) {
        let mut watched = [self.socket.as_fd(), others].map(|socket| PollFd::from_borrowed_fd(socket, PollFlags::IN));
        let _ = poll(&mut watched, limit.try_into().ok().as_ref());
        while !watched[0].revents().is_empty() && net::recv(&self.socket, &mut [0], RecvFlags::empty()).is_ok() {}
    }

    pub fn wake(name: u32) -> io::Result<()> {
        net::sendto(unbound_socket()?, &[0], SendFlags::empty(), &address(name)?)?;
        Ok(())
    }
}

fn unbound_socket() -> io::Result<OwnedFd> {
    let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
    Ok(net::socket_with(AddressFamily::UNIX, SocketType::DGRAM, flags, None)?)
}

fn address(name: u32) -> io::Result<SocketAddrUnix> {
    Ok(SocketAddrUnix::new_abstract_name(format!("tutti-wake-{name:08x}").as_bytes())?)
}

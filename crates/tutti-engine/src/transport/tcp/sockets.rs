//! The kernel's TCP sockets, watched by epoll.

use std::io;
use std::mem::MaybeUninit;
use std::net::{IpAddr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustix::event::epoll::{self, EventData, EventFlags};
use rustix::io::Errno;
use rustix::net::{self, AddressFamily, SocketFlags, SocketType, sockopt};
use tutti_mem::{Span, View};

use super::network::{Network, Stream, Token, Tokens};

/// An idle connection is probed this often. That keeps firewalls from forgetting it, and finds one that is gone.
const KEEPALIVE: Duration = Duration::from_secs(30);

pub(crate) struct Sockets {
    listener: TcpListener,
    epoll: Arc<OwnedFd>,
}

pub(crate) struct Socket {
    stream: TcpStream,
    epoll: Arc<OwnedFd>,
}

impl Sockets {
    pub(crate) fn new(listener: TcpListener) -> io::Result<Sockets> {
        // The connections that it accepts inherit these options.
        set_options(&listener)?;
        let epoll = epoll::create(epoll::CreateFlags::CLOEXEC)?;
        epoll::add(&epoll, &listener, EventData::new_u64(Token::LISTENER.0), EventFlags::IN)?;
        Ok(Sockets { listener, epoll: Arc::new(epoll) })
    }

    /// It is readable when any socket is ready.
    pub(crate) fn epoll(&self) -> &Arc<OwnedFd> {
        &self.epoll
    }

    fn watch(&self, stream: TcpStream, token: Token, events: EventFlags) -> io::Result<Socket> {
        epoll::add(&*self.epoll, &stream, EventData::new_u64(token.0), events)?;
        Ok(Socket { stream, epoll: self.epoll.clone() })
    }
}

/// How many callers the kernel keeps waiting for a process. It ignores any more, as a firewall would.
pub(crate) fn listen_queue_len() -> Option<u32> {
    std::fs::read_to_string("/proc/sys/net/core/somaxconn").ok()?.trim().parse().ok()
}

fn set_options(socket: impl AsFd) -> io::Result<()> {
    sockopt::set_tcp_nodelay(&socket, true)?;
    sockopt::set_socket_keepalive(&socket, true)?;
    sockopt::set_tcp_keepidle(&socket, KEEPALIVE)?;
    Ok(sockopt::set_tcp_keepintvl(&socket, KEEPALIVE)?)
}

impl Network for Sockets {
    type Stream = Socket;

    fn now(&self) -> Instant {
        Instant::now()
    }

    fn connect(&mut self, target: SocketAddr, token: Token) -> io::Result<Socket> {
        let family = if target.is_ipv4() { AddressFamily::INET } else { AddressFamily::INET6 };
        let socket = net::socket_with(family, SocketType::STREAM, SocketFlags::CLOEXEC | SocketFlags::NONBLOCK, None)?;
        set_options(&socket)?;
        match net::connect(&socket, &target) {
            Ok(()) | Err(Errno::INPROGRESS) => self.watch(socket.into(), token, EventFlags::OUT),
            Err(cause) => Err(cause.into()),
        }
    }

    fn finish_connect(&mut self, socket: &mut Socket, token: Token) -> io::Result<()> {
        if let Some(cause) = socket.stream.take_error()? {
            return Err(cause);
        }
        Ok(epoll::modify(&*self.epoll, &socket.stream, EventData::new_u64(token.0), EventFlags::IN)?)
    }

    fn accept(&mut self, token: Token) -> io::Result<(Socket, IpAddr)> {
        // Reads and writes ask not to block, so the socket needs no mode.
        let (stream, caller) = self.listener.accept()?;
        Ok((self.watch(stream, token, EventFlags::IN)?, caller.ip().to_canonical()))
    }

    fn ready(&mut self) -> Tokens {
        let mut events = [MaybeUninit::uninit(); 64];
        match epoll::wait(&*self.epoll, &mut events, Some(&Default::default())) {
            Ok((events, _)) => events.iter().map(|event| Token(event.data.u64())).collect(),
            Err(_) => Tokens::new(),
        }
    }
}

impl Stream for Socket {
    fn read(&mut self, into: Span) -> io::Result<usize> {
        tutti_mem::receive(self.stream.as_fd(), into)
    }

    fn write(&mut self, parts: &[View]) -> io::Result<usize> {
        tutti_mem::send(self.stream.as_fd(), parts)
    }

    fn shutdown(&mut self) {
        // It fails only on a connection that has broken.
        let _ = self.stream.shutdown(Shutdown::Write);
    }

    fn is_delivered(&self) -> bool {
        tutti_sys::unacknowledged(self.stream.as_fd()) <= 1 // the end of the stream counts as a byte
    }
}

// A forked child may hold these sockets open, so closing them is not enough.

impl Drop for Socket {
    fn drop(&mut self) {
        let _ = epoll::delete(&*self.epoll, &self.stream);
        self.shutdown();
    }
}

impl Drop for Sockets {
    fn drop(&mut self) {
        let _ = epoll::delete(&*self.epoll, &self.listener);
        let _ = net::shutdown(&self.listener, net::Shutdown::Both);
    }
}

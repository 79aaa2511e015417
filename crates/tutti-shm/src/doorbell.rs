//! How a process sleeps until another has news for it.
//!
//! A sleeper arms the doorbell, looks for news once more, and sleeps. A writer publishes its news and rings, with no fence
//! in between, which would halve the message rate. So a ring can be missed in the instant of arming, and every sleep
//! has a time limit that starts short.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, compiler_fence};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::net::{self, AddressFamily, RecvFlags, SendFlags, SocketAddrUnix, SocketFlags, SocketType};

use crate::atomic::{AtomicU32, fence, futex};
use tutti_base::random_bytes;

/// The other bits count rings.
const ARMED: u32 = 1;

/// One for each process, shared by its threads.
#[cfg_attr(test, derive(Default))]
#[repr(C)]
pub struct Doorbell {
    state: AtomicU32,
    /// The name of the [`WakeSocket`] on which a thread sleeps, or zero.
    wake_socket: AtomicU32,
}

/// Proof that the doorbell was armed, and when.
#[derive(Clone, Copy)]
pub struct Armed(u32);

/// Lets one thread sleep on a doorbell and on sockets at once, which a futex cannot do.
pub struct WakeSocket {
    socket: OwnedFd,
    name: u32,
    is_in_use: AtomicBool,
}

impl Doorbell {
    pub fn arm(&self) -> Armed {
        let state = self.state.fetch_or(ARMED, SeqCst) | ARMED;
        fence(SeqCst);
        Armed(state)
    }

    /// Returns at once if the doorbell has rung since it was armed.
    pub fn sleep(&self, armed: Armed, limit: Duration) {
        let limit = futex::Timespec::try_from(limit).ok();
        // A ring, a signal and the time limit all mean the same: look again.
        let _ = futex::wait(&self.state, futex::Flags::empty(), armed.0, limit.as_ref());
    }

    /// As [`Doorbell::sleep`], but also ends when `sockets` is readable, unless another thread sees to that.
    pub fn sleep_or_poll(&self, wake_socket: &WakeSocket, sockets: BorrowedFd, armed: Armed, limit: Duration) {
        if wake_socket.is_in_use.swap(true, Acquire) {
            return self.sleep(armed, limit);
        }
        self.wake_socket.store(wake_socket.name, SeqCst);
        let sleeps = self.state.load(SeqCst) == armed.0;
        if sleeps {
            let mut watched =
                [wake_socket.socket.as_fd(), sockets].map(|socket| PollFd::from_borrowed_fd(socket, PollFlags::IN));
            let _ = poll(&mut watched, limit.try_into().ok().as_ref());
            while !watched[0].revents().is_empty()
                && net::recv(&wake_socket.socket, &mut [0], RecvFlags::empty()).is_ok()
            {}
        }
        self.wake_socket.store(0, Relaxed);
        wake_socket.is_in_use.store(false, Release);
        if sleeps {
            self.ring(); // another sleeper must take over the sockets
        }
    }

    /// One load of a cached line, unless somebody sleeps.
    #[inline(always)]
    pub fn ring(&self) {
        compiler_fence(SeqCst);
        let state = self.state.load(Relaxed);
        if state & ARMED != 0 {
            self.wake(state);
        }
    }

    #[cold]
    fn wake(&self, state: u32) {
        if self.state.compare_exchange(state, state.wrapping_add(1), SeqCst, Relaxed).is_ok() {
            let _ = futex::wake(&self.state, futex::Flags::empty(), i32::MAX as u32);
            if let name @ 1.. = self.wake_socket.load(SeqCst) {
                // If this fails, the sleep ends at its time limit.
                let _ = WakeSocket::wake(name);
            }
        }
    }
}

impl WakeSocket {
    pub fn new() -> io::Result<WakeSocket> {
        let socket = WakeSocket::socket()?;
        loop {
            let name = u32::from_ne_bytes(random_bytes()) | 1;
            match net::bind(&socket, &WakeSocket::address(name)?) {
                Err(rustix::io::Errno::ADDRINUSE) => {}
                bound => return Ok(bound.map(|()| WakeSocket { socket, name, is_in_use: false.into() })?),
            }
        }
    }

    fn wake(name: u32) -> io::Result<usize> {
        Ok(net::sendto(WakeSocket::socket()?, &[0], SendFlags::empty(), &WakeSocket::address(name)?)?)
    }

    fn socket() -> io::Result<OwnedFd> {
        let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
        Ok(net::socket_with(AddressFamily::UNIX, SocketType::DGRAM, flags, None)?)
    }

    fn address(name: u32) -> io::Result<SocketAddrUnix> {
        Ok(SocketAddrUnix::new_abstract_name(format!("tutti-wake-{name:08x}").as_bytes())?)
    }
}

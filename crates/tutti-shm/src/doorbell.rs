//! How a process sleeps until another has news for it.
//!
//! A sleeper arms the doorbell, looks for news once more, and sleeps. A writer publishes its news and rings, with no fence
//! in between, which would halve the message rate. So a ring can be missed in the instant of arming, and every sleep
//! has a time limit that starts short.

use std::io;
use std::os::fd::BorrowedFd;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::compiler_fence;
use std::time::Duration;

use crate::atomic::{AtomicU32, fence, futex};
use crate::flag::Flag;
use crate::named_socket::NamedSocket;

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
    socket: NamedSocket,
    is_in_use: Flag,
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
        if !wake_socket.is_in_use.set() {
            return self.sleep(armed, limit);
        }
        self.wake_socket.store(wake_socket.socket.name(), Relaxed);
        fence(SeqCst); // with the one in `wake`: this thread sees the ring, or the ringer sees the name
        let sleeps = self.state.load(Relaxed) == armed.0;
        if sleeps {
            wake_socket.socket.wait(sockets, limit);
        }
        self.wake_socket.store(0, Relaxed);
        wake_socket.is_in_use.clear();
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
            fence(SeqCst);
            if let name @ 1.. = self.wake_socket.load(Relaxed) {
                // If this fails, the sleep ends at its time limit.
                let _ = NamedSocket::wake(name);
            }
        }
    }
}

impl WakeSocket {
    pub fn new() -> io::Result<WakeSocket> {
        Ok(WakeSocket { socket: NamedSocket::new()?, is_in_use: Flag::new(false) })
    }
}

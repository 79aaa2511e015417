//! Tells the launcher where a rank crashed. The launcher turns the addresses into names, so the handler does little.

use std::ffi::c_int;
use std::io::{Cursor, Write};
use std::os::fd::AsRawFd;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;
use std::{mem, ptr};

use crate::native::Native;
use crate::unwind::{self, MAX_FRAMES};

const SIGNALS: [c_int; 5] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGABRT];
/// The command, and 16 digits and a comma for each frame.
const MAX_LINE: usize = 32 + 17 * MAX_FRAMES;
/// For so many milliseconds, the process stays for the launcher to read its mappings.
const REPLY_TIME: c_int = 5000;

/// The socket to the launcher, which is never closed.
static SOCKET: AtomicI32 = AtomicI32::new(-1);
/// A forked child has the handlers too, but is no rank.
static RANK_PID: AtomicI32 = AtomicI32::new(0);

/// Handles the fatal signals that the program does not, until it is dropped.
pub struct CrashWatch(());

impl CrashWatch {
    pub fn start(launcher: &Native) -> CrashWatch {
        SOCKET.store(launcher.connection.socket.as_raw_fd(), Relaxed);
        RANK_PID.store(std::process::id() as i32, Relaxed);
        replace_handlers(Handler::Default, Handler::Report);
        CrashWatch(())
    }
}

impl Drop for CrashWatch {
    fn drop(&mut self) {
        replace_handlers(Handler::Report, Handler::Default);
    }
}

#[derive(Clone, Copy)]
enum Handler {
    Default,
    Report,
}

impl Handler {
    fn action(self) -> libc::sigaction {
        // SAFETY: all zeroes is the default action.
        let default = unsafe { mem::zeroed() };
        match self {
            Handler::Default => default,
            Handler::Report => {
                libc::sigaction { sa_sigaction: report as *const () as usize, sa_flags: libc::SA_ONSTACK, ..default }
            }
        }
    }
}

/// A signal that has another handler than `old` keeps it.
fn replace_handlers(old: Handler, new: Handler) {
    for signal in SIGNALS {
        let mut present = Handler::Default.action();
        // SAFETY: both actions are valid.
        unsafe {
            if libc::sigaction(signal, ptr::null(), &mut present) == 0
                && present.sa_sigaction == old.action().sa_sigaction
            {
                libc::sigaction(signal, &new.action(), ptr::null_mut());
            }
        }
    }
}

extern "C" fn report(signal: c_int) {
    let rank_pid = RANK_PID.load(Relaxed);
    let mut line = Cursor::new([0; MAX_LINE]);
    let _ = write!(line, "\ncmd=crash frames={rank_pid}:");
    let first_frame = line.position();
    unwind::walk(&mut |frame| {
        if frame.is_interrupted {
            line.set_position(first_frame); // the frames so far are this handler's
        }
        // The launcher looks just before each address, which is mostly one to return to.
        let _ = write!(line, "{:x},", frame.address + usize::from(frame.is_interrupted));
    });
    let _ = line.write_all(b"\n");
    let socket = SOCKET.load(Relaxed);
    // SAFETY: these calls are allowed in a handler, and only the written part of the line is sent.
    unsafe {
        if libc::getpid() == rank_pid {
            libc::send(socket, line.get_ref().as_ptr().cast(), line.position() as usize, libc::MSG_NOSIGNAL);
            libc::poll(&mut libc::pollfd { fd: socket, events: libc::POLLIN, revents: 0 }, 1, REPLY_TIME);
        }
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}

//! Splits the launcher into a guard and a worker. If either is killed, the other ends every process below it.
//!
//! The guard is the process that the user has started. It stays in the user's process group, and does nothing but tell
//! the worker of signals, through a pipe. The worker and each rank have groups of their own, so a signal for the user's
//! group, such as Ctrl-C, reaches a rank only by being passed on.

use std::ffi::c_int;
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, IntoRawFd, OwnedFd};
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;

use rustix::fs::{Mode, OFlags};
use rustix::pipe::{PipeFlags, pipe_with};
use rustix::process;

use super::processes;
use super::signals::{self, INTERRUPTS, JOB_CONTROL, NOTICES, SignalFd, SignalSet, SignalState};

const SIGCHLD: SignalSet = SignalSet::of(&[libc::SIGCHLD]);

// For the guard's signal handler.
static PIPE: AtomicI32 = AtomicI32::new(-1);
static WORKER: AtomicI32 = AtomicI32::new(0);

/// Where the worker learns of signals.
pub struct Signals {
    from_guard: Option<File>,
    direct: SignalFd,
    /// What the launcher was started with.
    pub inherited: SignalState,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arrival {
    /// The guard has got this signal. SIGKILL means that it is gone.
    Relayed(c_int),
    /// The worker itself has got this interrupt. Its sender may well have signalled the guard too.
    Direct(c_int),
    ChildEnded,
}

/// Forks, and returns in the worker alone. Other threads stay with the guard, and must hold no lock.
pub fn split() -> io::Result<Signals> {
    let inherited = SignalState::inherited();
    // What `nohup` or a shell without job control has set to be ignored stays so.
    let unwanted = SignalSet(inherited.ignored.0 & SignalSet::of(&[libc::SIGHUP, libc::SIGTSTP]).0);
    let relayed = INTERRUPTS.with(NOTICES).with(JOB_CONTROL).without(unwanted);
    signals::set_default(SIGCHLD);
    relayed.with(SIGCHLD).block();
    let (reader, writer) = pipe_with(PipeFlags::CLOEXEC | PipeFlags::NONBLOCK)?;
    adopt_orphans()?;
    // SAFETY: the C library keeps its allocator usable across a fork, and the worker refers to no other thread.
    match unsafe { libc::fork() } {
        ..0 => return Err(io::Error::last_os_error()),
        0 => drop(writer),
        worker => stand_guard(worker, writer, relayed),
    }
    adopt_orphans()?;
    process::setpgid(None, None)?;
    leave_terminal();
    let direct = SignalFd::new(INTERRUPTS.without(unwanted).with(SIGCHLD))?;
    Ok(Signals { from_guard: Some(reader.into()), direct, inherited })
}

/// An older QEMU refuses this. A job still runs there, though a daemon that a rank has started may outlive it.
fn adopt_orphans() -> io::Result<()> {
    match process::set_child_subreaper(Some(process::getpid())) {
        Err(rustix::io::Errno::INVAL) => Ok(()),
        outcome => Ok(outcome?),
    }
}

/// Outside the foreground group, a process is stopped for using its controlling terminal. Without one, it may use
/// whatever terminal it has inherited.
fn leave_terminal() {
    if let Ok(terminal) = rustix::fs::open("/dev/tty", OFlags::RDONLY | OFlags::NONBLOCK, Mode::empty()) {
        // SAFETY: the request takes no argument.
        unsafe { libc::ioctl(terminal.as_raw_fd(), libc::TIOCNOTTY) };
    }
}

fn stand_guard(worker: libc::pid_t, pipe: OwnedFd, relayed: SignalSet) -> ! {
    PIPE.store(pipe.into_raw_fd(), Relaxed);
    WORKER.store(worker, Relaxed);
    for signal in relayed.iter() {
        // SAFETY: the handler makes only calls that are allowed in one.
        unsafe { libc::signal(signal, relay as *const () as libc::sighandler_t) };
    }
    relayed.unblock();
    let status = processes::wait_for(worker as u32);
    processes::end_descendants();
    // SAFETY: `_exit` has no precondition.
    unsafe { libc::_exit(status) }
}

extern "C" fn relay(signal: c_int) {
    // SAFETY: the pipe stays open, and one byte is read from the variable. `errno` is this thread's own.
    unsafe {
        let errno = *libc::__errno_location();
        let byte = signal as u8;
        libc::write(PIPE.load(Relaxed), (&raw const byte).cast(), 1);
        match signal {
            libc::SIGTSTP => _ = libc::raise(libc::SIGSTOP),
            libc::SIGCONT => _ = libc::kill(WORKER.load(Relaxed), libc::SIGCONT),
            _ => {}
        }
        *libc::__errno_location() = errno;
    }
}

impl Signals {
    pub fn descriptors(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        self.from_guard.iter().map(File::as_fd).chain([self.direct.as_fd()])
    }

    /// All that has come since the last call.
    pub fn take(&mut self) -> Vec<Arrival> {
        let mut arrivals = Vec::new();
        if let Some(pipe) = &mut self.from_guard {
            let mut bytes = Vec::new();
            let is_open = pipe.read_to_end(&mut bytes).is_err_and(|cause| cause.kind() == ErrorKind::WouldBlock);
            arrivals.extend(bytes.into_iter().map(|signal| Arrival::Relayed(signal.into())));
            if !is_open {
                self.from_guard = None;
                arrivals.push(Arrival::Relayed(libc::SIGKILL));
            }
        }
        while let Some(signal) = self.direct.next() {
            arrivals.push(if signal == libc::SIGCHLD { Arrival::ChildEnded } else { Arrival::Direct(signal) });
        }
        arrivals
    }
}

//! Signals: which ones the launcher passes on, and the state that programs inherit.

use std::ffi::c_int;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd, FromRawFd};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::{mem, ptr};

use serde::{Deserialize, Serialize};

/// They ask the job to end.
pub const INTERRUPTS: SignalSet = SignalSet::of(&[libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT]);
/// They mean something only to the program. Batch systems warn of a time limit with them.
pub const NOTICES: SignalSet =
    SignalSet::of(&[libc::SIGUSR1, libc::SIGUSR2, libc::SIGALRM, libc::SIGXCPU, libc::SIGURG]);
pub const JOB_CONTROL: SignalSet = SignalSet::of(&[libc::SIGTSTP, libc::SIGCONT]);

const LAST_SIGNAL: c_int = 64;

/// Signal `n` is bit `n - 1`, as in `/proc/PID/status`.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct SignalSet(pub u64);

impl SignalSet {
    pub const fn of(signals: &[c_int]) -> SignalSet {
        match signals {
            [] => SignalSet(0),
            [first, others @ ..] => SignalSet(1 << (*first - 1)).with(SignalSet::of(others)),
        }
    }

    pub const fn with(self, other: SignalSet) -> SignalSet {
        SignalSet(self.0 | other.0)
    }

    pub fn without(self, other: SignalSet) -> SignalSet {
        SignalSet(self.0 & !other.0)
    }

    pub fn contains(self, signal: c_int) -> bool {
        (1..=LAST_SIGNAL).contains(&signal) && self.0 & (1 << (signal - 1)) != 0
    }

    pub fn iter(self) -> impl Iterator<Item = c_int> {
        (1..=LAST_SIGNAL).filter(move |signal| self.contains(*signal))
    }

    fn all_that(test: impl Fn(c_int) -> bool) -> SignalSet {
        SignalSet((1..=LAST_SIGNAL).filter(|signal| test(*signal)).map(|signal| 1 << (signal - 1)).sum())
    }

    fn to_c(self) -> libc::sigset_t {
        // SAFETY: all zeroes is an empty set, and `sigaddset` checks the number.
        unsafe {
            let mut set = mem::zeroed();
            for signal in self.iter() {
                libc::sigaddset(&mut set, signal);
            }
            set
        }
    }

    pub fn block(self) {
        self.change_mask(libc::SIG_BLOCK);
    }

    pub fn unblock(self) {
        self.change_mask(libc::SIG_UNBLOCK);
    }

    fn change_mask(self, how: c_int) {
        // SAFETY: the set is valid.
        unsafe { libc::sigprocmask(how, &self.to_c(), ptr::null_mut()) };
    }
}

/// What a program inherits across `exec`.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct SignalState {
    pub blocked: SignalSet,
    pub ignored: SignalSet,
}

/// Rust's runtime ignores SIGPIPE before `main`, so a constructor looks first.
static STARTED_IGNORING_SIGPIPE: AtomicBool = AtomicBool::new(false);

#[used]
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: extern "C" fn() = {
    extern "C" fn look() {
        STARTED_IGNORING_SIGPIPE.store(is_ignored(libc::SIGPIPE), Relaxed);
    }
    look
};

impl SignalState {
    /// What this process was started with, provided that it has changed nothing yet.
    pub fn inherited() -> SignalState {
        // SAFETY: all zeroes is a valid set, which the call fills in.
        let mask = unsafe {
            let mut mask = mem::zeroed();
            libc::sigprocmask(libc::SIG_BLOCK, ptr::null(), &mut mask);
            mask
        };
        SignalState {
            // SAFETY: the set is valid.
            blocked: SignalSet::all_that(|signal| unsafe { libc::sigismember(&mask, signal) } == 1),
            ignored: SignalSet::all_that(|signal| match signal {
                libc::SIGPIPE => STARTED_IGNORING_SIGPIPE.load(Relaxed),
                _ => is_ignored(signal),
            }),
        }
    }

    /// Makes it the state of this process, which now ignores no other signals than `ignored_now`.
    pub fn install(self, ignored_now: SignalSet) {
        set_default(ignored_now.without(self.ignored));
        for signal in self.ignored.iter() {
            // SAFETY: no handler is installed.
            unsafe { libc::signal(signal, libc::SIG_IGN) };
        }
        self.blocked.change_mask(libc::SIG_SETMASK);
    }
}

fn is_ignored(signal: c_int) -> bool {
    // SAFETY: all zeroes is a valid action, which the call fills in.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

pub fn set_default(signals: SignalSet) {
    for signal in signals.iter() {
        // SAFETY: no handler is installed.
        unsafe { libc::signal(signal, libc::SIG_DFL) };
    }
}

/// A descriptor from which blocked signals are read.
pub struct SignalFd(File);

impl SignalFd {
    pub fn new(signals: SignalSet) -> io::Result<SignalFd> {
        // SAFETY: the set is valid, and a new descriptor has no other owner.
        unsafe {
            match libc::signalfd(-1, &signals.to_c(), libc::SFD_CLOEXEC | libc::SFD_NONBLOCK) {
                ..0 => Err(io::Error::last_os_error()),
                number => Ok(SignalFd(File::from_raw_fd(number))),
            }
        }
    }

    pub fn next(&mut self) -> Option<c_int> {
        let mut record = [0; size_of::<libc::signalfd_siginfo>()];
        self.0.read_exact(&mut record).ok()?;
        record.first_chunk().copied().map(c_int::from_ne_bytes)
    }
}

impl AsFd for SignalFd {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// Says whether there was such a process, and it could be signalled.
pub fn send(pid: u32, signal: c_int) -> bool {
    // SAFETY: it touches no memory.
    pid as libc::pid_t > 0 && unsafe { libc::kill(pid as libc::pid_t, signal) } == 0
}

/// Likewise, for one thread of a process.
pub fn send_to_thread(pid: u32, thread: u32, signal: c_int) -> bool {
    // SAFETY: it touches no memory.
    unsafe { libc::syscall(libc::SYS_tgkill, pid, thread, signal) == 0 }
}

/// Says whether the process group had a member that could be signalled.
pub fn send_to_group(group: u32, signal: c_int) -> bool {
    // SAFETY: it touches no memory.
    group as libc::pid_t > 1 && unsafe { libc::killpg(group as libc::pid_t, signal) } == 0
}

/// Such as "SIGTERM (signal 15)".
pub fn name(signal: c_int) -> String {
    const NAMES: &str = "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT STOP TSTP \
        TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS";
    match (1..).zip(NAMES.split(' ')).find(|(number, _)| *number == signal) {
        Some((_, name)) => format!("SIG{name} (signal {signal})"),
        None => format!("signal {signal}"),
    }
}

//! Leaves the program's signals to the program.

use std::thread::{Builder, JoinHandle};
use std::{io, mem, ptr};

/// Starts a thread that takes none of the program's signals. Otherwise a program that blocks a signal in all threads
/// that it knows, to collect it with `sigwait`, would die of it.
pub fn spawn_without_signals(name: &str, body: impl FnOnce() + Send + 'static) -> io::Result<JoinHandle<()>> {
    with_signals_blocked(|| Builder::new().name(name.into()).spawn(body))
}

/// The threads that `action` starts inherit the mask.
fn with_signals_blocked<T>(action: impl FnOnce() -> T) -> T {
    // SAFETY: all zeroes is a valid set, and the calls read and write only these two.
    let before = unsafe {
        let mut blocked: libc::sigset_t = mem::zeroed();
        let mut before: libc::sigset_t = mem::zeroed();
        libc::sigfillset(&mut blocked);
        // A crash of the thread itself must still be reported.
        for signal in [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGABRT] {
            libc::sigdelset(&mut blocked, signal);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, &blocked, &mut before);
        before
    };
    let result = action();
    // SAFETY: the call only reads the set.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &before, ptr::null_mut()) };
    result
}

/// Runs a library's start-up, and then takes back the handlers that it has installed for fatal signals. The
/// threads that it starts take no signals.
pub fn keeping_signals<T>(start: impl FnOnce() -> T) -> T {
    let signals = [
        libc::SIGSEGV,
        libc::SIGBUS,
        libc::SIGILL,
        libc::SIGABRT,
        libc::SIGFPE,
        libc::SIGINT,
        libc::SIGTERM,
        libc::SIGHUP,
    ];
    let actions = signals.map(|signal| {
        // SAFETY: all zeroes is a valid action, and the call only fills it in.
        unsafe {
            let mut action: libc::sigaction = mem::zeroed();
            libc::sigaction(signal, ptr::null(), &mut action);
            action
        }
    });
    let result = with_signals_blocked(start);
    for (signal, action) in signals.into_iter().zip(&actions) {
        // SAFETY: this action was in force before.
        unsafe { libc::sigaction(signal, action, ptr::null_mut()) };
    }
    result
}

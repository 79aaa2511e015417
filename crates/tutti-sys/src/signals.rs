//! Leaves the program's signals to the program.

use std::thread::{Builder, JoinHandle};
use std::{io, mem, ptr};

/// Starts a thread that takes none of the program's signals. Otherwise a program that blocks a signal in all threads
/// that it knows, to collect it with `sigwait`, would die of it.
pub fn spawn_without_signals(name: &str, body: impl FnOnce() + Send + 'static) -> io::Result<JoinHandle<()>> {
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
    let thread = Builder::new().name(name.into()).spawn(body);
    // SAFETY: the call only reads the set.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &before, ptr::null_mut()) };
    thread
}

/// Runs a library's start-up, and then takes back the handlers that it has installed for fatal signals.
pub fn keeping_signals<T>(start: impl FnOnce() -> T) -> T {
    let signals = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGABRT, libc::SIGFPE, libc::SIGINT, libc::SIGTERM];
    let actions = signals.map(|signal| {
        // SAFETY: all zeroes is a valid action, and the call only fills it in.
        unsafe {
            let mut action: libc::sigaction = mem::zeroed();
            libc::sigaction(signal, ptr::null(), &mut action);
            action
        }
    });
    let result = start();
    for (signal, action) in signals.into_iter().zip(&actions) {
        // SAFETY: this action was in force before.
        unsafe { libc::sigaction(signal, action, ptr::null_mut()) };
    }
    result
}

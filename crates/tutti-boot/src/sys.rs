//! The process as a whole: its end, and the CPUs of its host.

/// Ends the process without running exit handlers, which might call MPI.
pub fn exit_now(status: u8) -> ! {
    loop {
        // SAFETY: it has no precondition. ThreadSanitizer would intercept `_exit`, and complain of the open call.
        unsafe { libc::syscall(libc::SYS_exit_group, libc::c_int::from(status)) };
    }
}

/// Has a function called when the process exits normally.
pub fn at_exit(function: extern "C" fn()) {
    // SAFETY: the function stays mapped, as Tutti's libraries are never unloaded.
    unsafe { libc::atexit(function) };
}

/// Makes a normal exit of this process a failure, once the other exit handlers have run.
pub fn fail_at_exit() {
    extern "C" fn fail() {
        // SAFETY: glibc lets a handler call `exit`, which goes on with the handlers that are left.
        unsafe { libc::exit(libc::EXIT_FAILURE) }
    }
    static ONCE: std::sync::Once = std::sync::Once::new();
    ONCE.call_once(|| at_exit(fail));
}

pub fn online_cpus() -> u32 {
    // SAFETY: `sysconf` has no precondition.
    unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) }.max(1) as u32
}

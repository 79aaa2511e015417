//! Tells the launcher where a rank crashed. The launcher turns the addresses into names, so the handler does little.

use std::ffi::c_int;
use std::io::Write;
use std::os::fd::AsRawFd;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;
use std::{mem, ptr};

use crate::Native;

const SIGNALS: [c_int; 5] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGABRT];
const MAX_FRAMES: usize = 48;

static SOCKET: AtomicI32 = AtomicI32::new(-1);
/// A forked child has the handlers too, but is no rank.
static RANK_PID: AtomicI32 = AtomicI32::new(0);

/// Handles the fatal signals that the program does not, until it is dropped.
pub struct CrashWatch(());

impl CrashWatch {
    pub fn start(launcher: &Native) -> CrashWatch {
        SOCKET.store(launcher.connection.socket.as_raw_fd(), Relaxed);
        RANK_PID.store(std::process::id() as i32, Relaxed);
        replace_handlers(libc::SIG_DFL, report as *const () as usize);
        CrashWatch(())
    }
}

impl Drop for CrashWatch {
    fn drop(&mut self) {
        replace_handlers(report as *const () as usize, libc::SIG_DFL);
    }
}

fn replace_handlers(old: usize, new: usize) {
    for signal in SIGNALS {
        // SAFETY: all zeroes is a valid action, and `new` is the default or a handler.
        unsafe {
            let mut action: libc::sigaction = mem::zeroed();
            if libc::sigaction(signal, ptr::null(), &mut action) == 0 && action.sa_sigaction == old {
                let sa_flags = if new == libc::SIG_DFL { 0 } else { libc::SA_ONSTACK };
                libc::sigaction(
                    signal,
                    &libc::sigaction { sa_sigaction: new, sa_flags, ..mem::zeroed() },
                    ptr::null_mut(),
                );
            }
        }
    }
}

extern "C" fn report(signal: c_int) {
    let (mut line, socket) = (std::io::Cursor::new([0; 32 + 17 * MAX_FRAMES]), SOCKET.load(Relaxed));
    let _ = write!(line, "\ncmd=crash frames={}:", RANK_PID.load(Relaxed));
    let start = line.position();
    walk(&mut |address, interrupted| {
        if interrupted {
            line.set_position(start); // the frames so far are this handler's
        }
        // The launcher looks just before each address, which is mostly one to return to.
        let _ = write!(line, "{:x},", address + usize::from(interrupted));
    });
    let _ = line.write_all(b"\n");
    // SAFETY: these calls are allowed in a handler. The wait keeps the process's maps readable for the launcher.
    unsafe {
        if libc::getpid() == RANK_PID.load(Relaxed) {
            libc::send(socket, line.get_ref().as_ptr().cast(), line.position() as usize, libc::MSG_NOSIGNAL);
            libc::poll(&mut libc::pollfd { fd: socket, events: libc::POLLIN, revents: 0 }, 1, 5000);
        }
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}

/// The return addresses of the present thread, innermost first.
pub fn backtrace() -> Vec<usize> {
    let mut frames = Vec::new();
    walk(&mut |address, _| frames.push(address));
    frames
}

/// Visits each frame's address, and whether a signal interrupted it there. It allocates nothing.
fn walk(visit: &mut dyn FnMut(usize, bool)) {
    type State<'a> = (&'a mut dyn FnMut(usize, bool), usize);
    unsafe extern "C" {
        fn _Unwind_Backtrace(step: extern "C" fn(usize, *mut ()) -> c_int, state: *mut ()) -> c_int;
        fn _Unwind_GetIPInfo(context: usize, interrupted: &mut c_int) -> usize;
    }
    extern "C" fn step(context: usize, state: *mut ()) -> c_int {
        let mut interrupted = 0;
        // SAFETY: the unwinder passes its own context, and the state that `walk` gave it.
        let (address, (visit, count)) =
            unsafe { (_Unwind_GetIPInfo(context, &mut interrupted), &mut *state.cast::<State>()) };
        visit(address, interrupted != 0);
        *count += 1;
        c_int::from(*count == MAX_FRAMES)
    }
    let mut state: State = (visit, 0);
    // SAFETY: the state outlives the call.
    unsafe { _Unwind_Backtrace(step, (&raw mut state).cast()) };
}

//! Stops a thread of a descendant for a moment, to read its registers.

use std::ffi::{c_int, c_long};
use std::time::{Duration, Instant};
use std::{mem, thread};

const IS_X86: bool = cfg!(target_arch = "x86_64");
/// Where the kernel puts the registers that DWARF numbers from 0. On ARM they are in order.
const X86_PLACES: [usize; 16] = [10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0];
const PROGRAM_COUNTER: usize = if IS_X86 { 16 } else { 32 };
pub const STACK_POINTER: usize = if IS_X86 { 7 } else { 31 };
const PAUSE: Duration = Duration::from_micros(200);

pub struct Registers {
    pub address: u64,
    /// By DWARF's numbers.
    pub values: [u64; 32],
}

/// It goes on when this is dropped.
pub struct Tracee {
    thread: u32,
    /// What the kernel has said of its stop.
    stop: Option<c_int>,
}

impl Tracee {
    /// `None` if the system forbids it, or if a debugger has the thread.
    pub fn interrupt(thread: u32) -> Option<Tracee> {
        let is_seized = request(libc::PTRACE_SEIZE as c_long, thread, 0);
        (is_seized && request(libc::PTRACE_INTERRUPT as c_long, thread, 0)).then(|| Tracee { thread, stop: None })
    }

    /// Waits for it to stop.
    pub fn registers(&mut self, deadline: Instant) -> Option<Registers> {
        if !cfg!(any(target_arch = "x86_64", target_arch = "aarch64")) {
            return None;
        }
        while !self.has_stopped()? {
            if Instant::now() >= deadline {
                return None;
            }
            thread::sleep(PAUSE);
        }
        let mut words = [0u64; 34];
        let mut room = libc::iovec { iov_base: words.as_mut_ptr().cast(), iov_len: size_of_val(&words) };
        let thread = self.thread as libc::pid_t;
        // SAFETY: the kernel writes no more than `room` allows.
        if unsafe { libc::ptrace(libc::PTRACE_GETREGSET, thread, libc::NT_PRSTATUS as usize, &raw mut room) } != 0 {
            return None;
        }
        let value =
            |number| if IS_X86 { X86_PLACES.get(number).map_or(0, |place| words[*place]) } else { words[number] };
        Some(Registers { address: words[PROGRAM_COUNTER], values: std::array::from_fn(value) })
    }

    /// `None` if it has ended, which is left for the node to reap.
    fn has_stopped(&mut self) -> Option<bool> {
        // SAFETY: all zeroes is a valid value, which the call fills in if there is a stop.
        unsafe {
            let mut info: libc::siginfo_t = mem::zeroed();
            if libc::waitid(libc::P_PID, self.thread, &mut info, libc::WSTOPPED | libc::WNOHANG | libc::__WALL) != 0 {
                return None;
            }
            self.stop = (info.si_pid() != 0).then(|| info.si_status());
        }
        Some(self.stop.is_some())
    }
}

impl Drop for Tracee {
    /// One that stops only later is released when the node reaps.
    fn drop(&mut self) {
        if let Some(stop) = self.stop {
            release(self.thread, stop);
        }
    }
}

/// `stop` is a signal, with an event above it if the thread was not about to get that signal.
pub fn release(thread: u32, stop: c_int) {
    request(libc::PTRACE_DETACH as c_long, thread, if stop >> 8 == 0 { stop } else { 0 });
}

fn request(request: c_long, thread: u32, number: c_int) -> bool {
    // SAFETY: the requests of this module that come here touch no memory.
    unsafe { libc::syscall(libc::SYS_ptrace, request, c_long::from(thread), 0usize, c_long::from(number)) == 0 }
}

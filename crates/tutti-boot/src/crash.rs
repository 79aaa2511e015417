//! Says where a rank has crashed. The launcher, or else `tutti report`, makes names of the addresses, so the handler does
//! little.

use std::ffi::{CString, c_char, c_int, c_void};
use std::io::{Cursor, Write};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStringExt;
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::{mem, ptr};

use crate::launch::Launch;
use crate::native::Native;
use crate::reporter;
use crate::stack::unwind::{self, MAX_FRAMES};
use crate::stack::{Depth, Interpreter, Stack};

const SIGNALS: [c_int; 5] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGABRT];
/// The command, and 16 digits and a comma for each frame.
const MAX_LINE: usize = 96 + 17 * MAX_FRAMES;
/// For so many milliseconds, the process stays for the launcher to read its mappings.
const REPLY_TIME: c_int = 5000;
/// For so many seconds, it waits for the stack of its script.
const SCRIPT_TIME: u32 = 2;
/// And for so many for a report of its own.
const REPORT_TIME: u32 = 10;
const COPY_STACK: usize = 8 << 20;

static RANK: OnceLock<Rank> = OnceLock::new();
static RUST_HANDLER: AtomicUsize = AtomicUsize::new(libc::SIG_DFL);

struct Rank {
    launch: &'static Launch,
    /// A forked child has the handlers too, but is no rank.
    pid: u32,
    /// The path of `tutti`, under another launcher.
    reporter: Option<CString>,
}

/// Handles the fatal signals that the program does not, until it is dropped.
pub struct CrashWatch(());

impl CrashWatch {
    /// `None` for a process that has no launcher.
    pub fn start(launch: &'static Launch) -> Option<CrashWatch> {
        if launch.native().is_none() && !launch.is_foreign() {
            return None;
        }
        RANK.get_or_init(|| {
            let command = if launch.is_foreign() { reporter::command() } else { None };
            let reporter = command.and_then(|path| CString::new(path.into_os_string().into_vec()).ok());
            Rank { launch, pid: std::process::id(), reporter }
        });
        follow_rust_handler();
        replace_handlers(Handler::Default, Handler::Report);
        Some(CrashWatch(()))
    }
}

impl Drop for CrashWatch {
    fn drop(&mut self) {
        replace_handlers(Handler::Report, Handler::Default);
        replace_handlers(Handler::AfterRust, Handler::Rust);
    }
}

#[derive(Clone, Copy)]
enum Handler {
    Default,
    Report,
    /// The one by which Rust's runtime tells a stack overflow from other faults.
    Rust,
    AfterRust,
}

impl Handler {
    fn action(self) -> libc::sigaction {
        // SAFETY: all zeroes is the default action.
        let default = unsafe { mem::zeroed() };
        let with_info = |handler| libc::sigaction {
            sa_sigaction: handler,
            sa_flags: libc::SA_ONSTACK | libc::SA_SIGINFO,
            ..default
        };
        match self {
            Handler::Default => default,
            Handler::Rust => with_info(RUST_HANDLER.load(Relaxed)),
            Handler::AfterRust => with_info(report_after_rust as *const () as usize),
            Handler::Report => {
                // The stack that Rust gives handlers is too small to unwind on.
                let sa_flags = if RUST_HANDLER.load(Relaxed) == libc::SIG_DFL { libc::SA_ONSTACK } else { 0 };
                libc::sigaction { sa_sigaction: report as *const () as usize, sa_flags, ..default }
            }
        }
    }
}

/// A signal that has another handler than `old` keeps it.
fn replace_handlers(old: Handler, new: Handler) {
    for signal in SIGNALS {
        if present_action(signal).sa_sigaction == old.action().sa_sigaction {
            // SAFETY: the action is valid.
            unsafe { libc::sigaction(signal, &new.action(), ptr::null_mut()) };
        }
    }
}

fn present_action(signal: c_int) -> libc::sigaction {
    let mut present = Handler::Default.action();
    // SAFETY: it only fills in the action.
    unsafe { libc::sigaction(signal, ptr::null(), &mut present) };
    present
}

/// A handler of faults in the same file as this code is a Rust program's.
fn follow_rust_handler() {
    let file_of = |address: usize| {
        // SAFETY: all zeroes is a valid value, and the address is only looked up.
        unsafe {
            let mut info: libc::Dl_info = mem::zeroed();
            libc::dladdr(address as *const c_void, &mut info);
            info.dli_fbase
        }
    };
    let present = present_action(libc::SIGSEGV);
    let takes_info = present.sa_flags & libc::SA_SIGINFO != 0 && present.sa_sigaction > libc::SIG_IGN;
    let ours = Handler::AfterRust.action().sa_sigaction;
    if takes_info && present.sa_sigaction != ours && file_of(present.sa_sigaction) == file_of(ours) {
        RUST_HANDLER.store(present.sa_sigaction, Relaxed);
        replace_handlers(Handler::Rust, Handler::AfterRust);
    }
}

/// Rust's handler sets the default action for a fault that it has nothing to say of, which then comes again.
extern "C" fn report_after_rust(signal: c_int, info: *mut c_void, context: *mut c_void) {
    // SAFETY: it was installed with `SA_SIGINFO`, so this is its type.
    let handler: extern "C" fn(c_int, *mut c_void, *mut c_void) = unsafe { mem::transmute(RUST_HANDLER.load(Relaxed)) };
    // It aborts after an overflow, and its stack has no room for a report then.
    replace_handlers(Handler::Report, Handler::Default);
    handler(signal, info, context);
    replace_handlers(Handler::Default, Handler::Report);
}

extern "C" fn report(signal: c_int) {
    if let Some(rank) = RANK.get().filter(|rank| rank.pid == std::process::id()) {
        let mut line = Cursor::new([0; MAX_LINE]);
        let _ = write!(line, "\ncmd=crash rank={} signal={signal} frames={}:", rank.launch.rank(), rank.pid);
        let first_frame = line.position();
        unwind::walk(&mut |frame| {
            if frame.is_interrupted {
                line.set_position(first_frame); // the frames so far are this handler's
            }
            // The launcher looks just before each address, which is mostly one to return to.
            let _ = write!(line, "{:x},", frame.address + usize::from(frame.is_interrupted));
        });
        let _ = line.write_all(b"\n\0");
        let line = &line.get_ref()[..line.position() as usize];
        match rank.launch.native() {
            Some(launcher) => tell_launcher(launcher, line),
            None => run_reporter(rank, line),
        }
    }
    // SAFETY: these calls are allowed in a handler.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}

/// The line ends with a zero.
fn tell_launcher(launcher: &Native, line: &[u8]) {
    let socket = launcher.connection.socket.as_raw_fd();
    // SAFETY: these calls are allowed in a handler.
    unsafe {
        libc::send(socket, line.as_ptr().cast(), line.len() - 1, libc::MSG_NOSIGNAL);
        libc::poll(&mut libc::pollfd { fd: socket, events: libc::POLLIN, revents: 0 }, 1, REPLY_TIME);
    }
    // A JVM reports its own crashes.
    let Some(python @ Interpreter::Python(_)) = Interpreter::get() else { return };
    in_copy(SCRIPT_TIME, &|| {
        let stack = Stack { script: python.own_stack(Depth::Whole), ..Stack::default() };
        launcher.notify(&format!("cmd=crash_script stack={}", stack.word()));
    });
}

/// Does what is not allowed in a handler in a copy of the process, which may hang or crash without harm.
fn in_copy(seconds: u32, work: &dyn Fn()) {
    extern "C" fn start(work: *mut c_void) -> c_int {
        // SAFETY: it is the closure below, which the copy has too.
        unsafe { (*work.cast::<&dyn Fn()>())() };
        0
    }
    let limited_work = || {
        replace_handlers(Handler::Report, Handler::Default);
        // SAFETY: neither has preconditions.
        unsafe {
            libc::signal(libc::SIGALRM, libc::SIG_DFL);
            libc::alarm(seconds);
        }
        work();
    };
    let mut limited_work: &dyn Fn() = &limited_work;
    // SAFETY: the copy gets a new stack, as a handler's may be small. `fork` would wait for locks.
    unsafe {
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let stack = libc::mmap(ptr::null_mut(), COPY_STACK, access, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS, -1, 0);
        if stack != libc::MAP_FAILED {
            let child = libc::clone(start, stack.byte_add(COPY_STACK), libc::SIGCHLD, (&raw mut limited_work).cast());
            if child > 0 {
                libc::waitpid(child, ptr::null_mut(), 0);
            }
        }
    }
}

/// The line ends with a zero.
fn run_reporter(rank: &Rank, line: &[u8]) {
    if let Some(print) = reporter::built_in() {
        return in_copy(REPORT_TIME, &|| print(&String::from_utf8_lossy(&line[..line.len() - 1])));
    }
    let Some(command) = &rank.reporter else {
        for part in ["tutti: a rank has crashed, and its stack cannot be shown: ", reporter::NO_COMMAND, "\n"] {
            let _ = rustix::io::write(rustix::stdio::stderr(), part.as_bytes());
        }
        return;
    };
    let words: [*const c_char; 4] = [command.as_ptr(), c"report".as_ptr(), line.as_ptr().cast(), ptr::null()];
    let mut child = 0;
    // SAFETY: both lists end with null, and each word with a zero. Without file actions, the call takes no lock.
    unsafe {
        let no_variables = words[3..].as_ptr().cast();
        if libc::posix_spawn(&mut child, words[0], ptr::null(), ptr::null(), words.as_ptr().cast(), no_variables) == 0 {
            libc::waitpid(child, ptr::null_mut(), 0);
        }
    }
}

//! The system calls that have no safe wrapper, and the care of child processes.

use std::ffi::c_int;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd, FromRawFd, RawFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::{mem, ptr};

use rustix::process::{self, Pid, Resource, Rlimit, Signal, WaitOptions};
use rustix::thread::CpuSet;

const WATCHED: [c_int; 9] = {
    use libc::*;
    [SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGCONT, SIGTSTP]
};

/// The signals that have come. They are blocked, and so never interrupt.
pub struct Signals(File);

fn signal_set(signals: &[c_int]) -> libc::sigset_t {
    // SAFETY: all zeroes is an empty set.
    unsafe {
        let mut set = mem::zeroed();
        signals.iter().for_each(|signal| _ = libc::sigaddset(&mut set, *signal));
        set
    }
}

/// Returns in a child that has no other thread. The parent waits, and ends as the child does.
pub fn leave_threads() -> io::Result<()> {
    let mut status = 0;
    // SAFETY: the other threads only wait for this one, and the C library's allocator survives a fork.
    unsafe {
        match libc::fork() {
            ..0 => Err(io::Error::last_os_error()),
            0 => Ok(process::set_parent_process_death_signal(Some(Signal::TERM))?),
            child => {
                while libc::waitpid(child, &mut status, 0) < 0
                    && io::Error::last_os_error().kind() == io::ErrorKind::Interrupted
                {}
                libc::_exit(if libc::WIFEXITED(status) {
                    libc::WEXITSTATUS(status)
                } else {
                    128 + libc::WTERMSIG(status)
                })
            }
        }
    }
}

impl Signals {
    /// Makes this process the parent of all orphans below it, and puts a guard above it. If either of the two is killed,
    /// the other ends everything. Only the lower one returns.
    pub fn take_charge() -> io::Result<Signals> {
        // What `nohup` or a shell has set to be ignored stays so.
        // SAFETY: the process has one thread, so it may fork, and the calls get valid sets.
        unsafe {
            libc::signal(libc::SIGCHLD, libc::SIG_DFL);
            let is_ignored = |signal: &c_int| {
                let mut action: libc::sigaction = mem::zeroed();
                *signal == libc::SIGHUP
                    && libc::sigaction(*signal, ptr::null(), &mut action) == 0
                    && action.sa_sigaction == libc::SIG_IGN
            };
            let set = signal_set(&Vec::from_iter(WATCHED.into_iter().filter(|signal| !is_ignored(signal))));
            libc::sigprocmask(libc::SIG_BLOCK, &set, ptr::null_mut());
            let guard = process::getpid();
            process::set_child_subreaper(Some(guard))?;
            match libc::fork() {
                ..0 => return Err(io::Error::last_os_error()),
                0 => {}
                child => stand_guard(child, &set),
            }
            process::set_child_subreaper(Some(guard))?;
            process::set_parent_process_death_signal(Some(Signal::TERM))?;
            if process::getppid() != Some(guard) {
                libc::_exit(1);
            }
            match libc::signalfd(-1, &set, libc::SFD_CLOEXEC | libc::SFD_NONBLOCK) {
                ..0 => Err(io::Error::last_os_error()),
                number => Ok(Signals(File::from_raw_fd(number))),
            }
        }
    }

    pub fn next(&mut self) -> Option<c_int> {
        let mut record = [0; size_of::<libc::signalfd_siginfo>()];
        self.0.read_exact(&mut record).ok().map(|()| c_int::from_ne_bytes(record.as_chunks().0[0]))
    }
}

impl AsFd for Signals {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// Passes signals on to the child, and ends as that does.
fn stand_guard(child: libc::pid_t, set: &libc::sigset_t) -> ! {
    loop {
        // SAFETY: all zeroes is a valid record, which the call fills in.
        let (signal, is_from_terminal) = unsafe {
            let mut info: libc::siginfo_t = mem::zeroed();
            (libc::sigwaitinfo(set, &mut info), info.si_code == libc::SI_KERNEL)
        };
        if signal != libc::SIGCHLD && signal > 0 && (!is_from_terminal || signal == libc::SIGHUP) {
            send_signal(child as u32, signal);
        }
        if signal == libc::SIGTSTP {
            send_signal(std::process::id(), libc::SIGSTOP);
        }
        if let Some((_, status)) = std::iter::from_fn(reap).find(|(pid, _)| *pid == child as u32) {
            end_descendants();
            // SAFETY: `_exit` has no precondition.
            unsafe { libc::_exit(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0))) }
        }
    }
}

pub fn send_signal(pid: u32, signal: c_int) {
    // SAFETY: it touches no memory. A process that is gone needs no signal.
    unsafe { libc::kill(pid as libc::pid_t, signal) };
}

/// A child that has ended, if there is one.
pub fn reap() -> Option<(u32, ExitStatus)> {
    let (pid, status) = process::wait(WaitOptions::NOHANG).ok()??;
    Some((pid.as_raw_nonzero().get() as u32, ExitStatus::from_raw(status.as_raw())))
}

/// A field of `/proc/PID/stat`, counted from the state on.
pub fn stat_field(pid: u32, index: usize) -> Option<String> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    String::from_utf8_lossy(&stat).rsplit_once(") ")?.1.split(' ').nth(index).map(String::from)
}

/// Kills this process's children, and then theirs as they become its own, until there are none.
pub fn end_descendants() {
    while process::wait(WaitOptions::NOHANG).is_ok() {
        let (me, processes) = (std::process::id().to_string(), fs::read_dir("/proc").into_iter().flatten().flatten());
        let pids = processes.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        let children: Vec<u32> = pids.filter(|pid| stat_field(*pid, 1).as_ref() == Some(&me)).collect();
        let killed = children
            .iter()
            .filter_map(|pid| Pid::from_raw(*pid as i32))
            .filter(|pid| process::kill_process(*pid, Signal::KILL).is_ok());
        let killed: Vec<Pid> = killed.collect();
        killed.iter().for_each(|pid| _ = process::waitpid(Some(*pid), WaitOptions::empty()));
        if killed.is_empty() {
            return;
        }
    }
}

/// Raises this process's limit on descriptors, and gives the one that its children are to have.
pub fn raise_descriptor_limit() -> Rlimit {
    let limit = process::getrlimit(Resource::Nofile);
    let _ = process::setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit });
    limit
}

/// Has a child die with this process, keep some descriptors, and start with no signal blocked.
pub fn prepare_child(command: &mut Command, kept: Vec<RawFd>, cpus: Option<CpuSet>, limit: Option<Rlimit>) {
    let parent = process::getpid();
    let prepare = move || {
        process::set_parent_process_death_signal(Some(Signal::KILL))?;
        if process::getppid() != Some(parent) {
            return Err(io::ErrorKind::BrokenPipe.into());
        }
        limit.map_or(Ok(()), |limit| process::setrlimit(Resource::Nofile, limit))?;
        // SAFETY: the caller keeps the descriptors open until the child has started.
        unsafe {
            kept.iter().for_each(|number| _ = libc::fcntl(*number, libc::F_SETFD, 0));
            libc::sigprocmask(libc::SIG_SETMASK, &signal_set(&[]), ptr::null_mut());
        }
        Ok(cpus.as_ref().map_or(Ok(()), |cpus| rustix::thread::sched_setaffinity(None, cpus))?)
    };
    // SAFETY: the closure makes only system calls.
    unsafe { command.pre_exec(prepare) };
}

pub fn signal_name(signal: c_int) -> String {
    const NAMES: &str = "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT STOP TSTP \
        TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS";
    NAMES
        .split(' ')
        .nth(signal as usize - 1)
        .map_or(format!("signal {signal}"), |name| format!("SIG{name} (signal {signal})"))
}

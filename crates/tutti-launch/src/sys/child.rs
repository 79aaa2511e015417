//! The state in which a child process starts.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

use rustix::process::{self, Resource, Rlimit, Signal};
use tutti_sys::CpuSet;

use super::signals::{SignalSet, SignalState};

pub struct Setup<'a> {
    /// The descriptors that stay open, besides the standard three and those that the launcher has inherited.
    pub kept: &'a [BorrowedFd<'a>],
    pub cpus: Option<CpuSet>,
    pub descriptor_limit: Rlimit,
    pub signals: SignalState,
    /// The signals that the launcher itself ignores.
    pub ignored_now: SignalSet,
}

/// Starts a child that leads a process group of its own, and dies with this process.
pub fn spawn(mut command: Command, setup: Setup) -> io::Result<Child> {
    let Setup { kept, cpus, descriptor_limit, signals, ignored_now } = setup;
    let kept: Vec<RawFd> = kept.iter().map(AsRawFd::as_raw_fd).collect();
    let parent = process::getpid();
    let prepare = move || {
        process::set_parent_process_death_signal(Some(Signal::KILL))?;
        if process::getppid() != Some(parent) {
            return Err(io::ErrorKind::BrokenPipe.into());
        }
        process::setrlimit(Resource::Nofile, descriptor_limit)?;
        for number in &kept {
            // SAFETY: the descriptor is borrowed until the child has started.
            unsafe { libc::fcntl(*number, libc::F_SETFD, 0) };
        }
        if let Some(cpus) = &cpus {
            cpus.bind()?;
        }
        signals.install(ignored_now);
        Ok(())
    };
    // SAFETY: the closure makes only system calls.
    unsafe { command.pre_exec(prepare) };
    command.process_group(0).spawn()
}

/// Raises this process's limit on descriptors, and gives the one that its children are to have.
pub fn raise_descriptor_limit() -> Rlimit {
    let limit = process::getrlimit(Resource::Nofile);
    let _ = process::setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit });
    limit
}

//! Waiting for processes, and what procfs says of them.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use rustix::io::Errno;
use rustix::process::{self, Pid, WaitOptions};

use super::signals::{self, SignalSet};
use super::tracing;

/// Some fields of `/proc/PID/stat`.
pub struct Stat {
    pub pid: u32,
    pub name: String,
    /// A letter, such as `R` for running.
    pub state: char,
    pub parent: u32,
    pub group: u32,
    /// The group that has its terminal, if it has one.
    pub foreground_group: Option<u32>,
    pub ignored: SignalSet,
}

impl Stat {
    pub fn of(pid: u32) -> Option<Stat> {
        let bytes = fs::read(format!("/proc/{pid}/stat")).ok()?;
        let text = String::from_utf8_lossy(&bytes);
        let (name, rest) = text.split_once('(')?.1.rsplit_once(") ")?;
        // By its number in proc(5).
        let field = |number: usize| rest.split(' ').nth(number - 3);
        Some(Stat {
            pid,
            name: name.into(),
            state: field(3)?.chars().next()?,
            parent: field(4)?.parse().ok()?,
            group: field(5)?.parse().ok()?,
            foreground_group: field(8)?.parse().ok(),
            ignored: SignalSet(field(33)?.parse().ok()?),
        })
    }
}

/// Every process of this host.
fn all() -> impl Iterator<Item = Stat> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| Stat::of(entry.file_name().to_str()?.parse().ok()?))
}

/// The members of each process group.
pub fn groups() -> HashMap<u32, Vec<Stat>> {
    let mut groups: HashMap<u32, Vec<Stat>> = HashMap::new();
    for process in all() {
        groups.entry(process.group).or_default().push(process);
    }
    groups
}

pub fn children() -> impl Iterator<Item = Stat> {
    let own_pid = std::process::id();
    all().filter(move |process| process.parent == own_pid)
}

/// A process descends from itself too.
pub fn descends_from(pid: u32, ancestor: u32) -> bool {
    std::iter::successors(Some(pid), |pid| Some(Stat::of(*pid)?.parent)).any(|pid| pid == ancestor)
}

pub fn has_thread(pid: u32, thread: u32) -> bool {
    fs::exists(format!("/proc/{pid}/task/{thread}")).unwrap_or(false)
}

/// The pipes that a process holds, by their inodes.
#[derive(Default)]
pub struct Pipes {
    pub read: HashSet<u64>,
    pub written: HashSet<u64>,
    /// Its standard input, if that is one.
    pub input: Option<u64>,
    /// Its standard output and standard error, likewise.
    pub outputs: Vec<u64>,
}

impl Pipes {
    pub fn of(pid: u32) -> Pipes {
        let mut pipes = Pipes::default();
        for link in fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten() {
            let Some(pipe) = fs::metadata(link.path()).ok().filter(|file| file.file_type().is_fifo()) else { continue };
            // The link's permissions show how the descriptor was opened.
            if link.metadata().is_ok_and(|link| link.mode() & libc::S_IWUSR != 0) {
                pipes.written.insert(pipe.ino());
            } else {
                pipes.read.insert(pipe.ino());
            }
            match link.file_name().to_str() {
                Some("0") => pipes.input = Some(pipe.ino()),
                Some("1" | "2") => pipes.outputs.push(pipe.ino()),
                _ => {}
            }
        }
        pipes
    }
}

/// A child that has ended, if there is one.
pub fn reap() -> Option<(u32, ExitStatus)> {
    loop {
        let (pid, status) = process::wait(WaitOptions::NOHANG).ok()??;
        let pid = pid.as_raw_nonzero().get() as u32;
        if !status.stopped() {
            return Some((pid, ExitStatus::from_raw(status.as_raw())));
        }
        tracing::release(pid, status.as_raw() >> 8); // it has stopped too late for a survey
    }
}

/// Waits for a child, and gives its status as a shell would.
pub fn wait_for(child: u32) -> i32 {
    loop {
        match process::waitpid(Pid::from_raw(child as i32), WaitOptions::empty()) {
            Ok(Some((_, status))) => {
                return status.exit_status().unwrap_or_else(|| 128 + status.terminating_signal().unwrap_or(0));
            }
            Ok(None) | Err(Errno::INTR) => {}
            Err(_) => return 1,
        }
    }
}

/// Kills this process's children, and then theirs as they become its own, until there are none.
pub fn end_descendants() {
    while process::wait(WaitOptions::NOHANG).is_ok() {
        let pids = children().map(|child| child.pid);
        let killed: Vec<u32> = pids.filter(|pid| signals::send(*pid, libc::SIGKILL)).collect();
        if killed.is_empty() {
            return;
        }
        for pid in killed {
            wait_for(pid);
        }
    }
}

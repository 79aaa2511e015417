//! Pipes that never block, and the agents at their other ends.

use std::collections::{HashSet, VecDeque};
use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use rustix::event::PollFlags;

use super::GREETING;
use crate::protocol::{self, HostId, Order, Remote, Report};
use crate::{Result, VERSION, sys};

/// No message is longer, so a stream that has no line end by then is broken.
const MAX_LINE: usize = 64 << 20;

/// The descriptors that a wait has found ready.
pub struct Ready(pub HashSet<RawFd>);

impl Ready {
    pub fn has(&self, file: &impl AsFd) -> bool {
        self.0.contains(&file.as_fd().as_raw_fd())
    }
}

fn nonblocking(file: impl Into<OwnedFd>) -> File {
    let file = file.into();
    let _ = rustix::io::ioctl_fionbio(&file, true); // it works on every pipe and socket
    file.into()
}

pub struct Inlet {
    file: File,
    pub bytes: Vec<u8>,
    /// How many of them have been taken as lines.
    taken: usize,
}

impl Inlet {
    pub fn new(file: impl Into<OwnedFd>) -> Inlet {
        Inlet { file: nonblocking(file), bytes: Vec::new(), taken: 0 }
    }

    /// Reads some of what has come, and says whether more may.
    pub fn fill(&mut self) -> bool {
        self.bytes.drain(..std::mem::take(&mut self.taken));
        const MOST: usize = 256 << 10;
        match (&self.file).take(MOST as u64).read_to_end(&mut self.bytes) {
            Ok(len) => len == MOST && self.bytes.len() < MAX_LINE,
            Err(cause) => cause.kind() == ErrorKind::WouldBlock && self.bytes.len() < MAX_LINE,
        }
    }

    pub fn line(&mut self) -> Option<Vec<u8>> {
        let (start, len) = (self.taken, self.bytes[self.taken..].iter().position(|byte| *byte == b'\n')?);
        self.taken += len + 1;
        Some(self.bytes[start..start + len].into())
    }
}

impl AsFd for Inlet {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.file.as_fd()
    }
}

pub struct Outlet {
    file: File,
    waiting: VecDeque<u8>,
}

impl Outlet {
    pub fn new(file: impl Into<OwnedFd>) -> Outlet {
        Outlet { file: nonblocking(file), waiting: VecDeque::new() }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.waiting.extend(bytes);
    }

    pub fn len(&self) -> usize {
        self.waiting.len()
    }

    pub fn interest(&self) -> Option<(BorrowedFd<'_>, PollFlags)> {
        (self.len() > 0).then(|| (self.file.as_fd(), PollFlags::OUT))
    }

    /// Writes what fits, and says whether the reader is still there.
    pub fn flush(&mut self) -> bool {
        while !self.waiting.is_empty() {
            match self.file.write(self.waiting.as_slices().0) {
                Ok(len) => drop(self.waiting.drain(..len)),
                Err(cause) if cause.kind() == ErrorKind::WouldBlock => break,
                Err(_) => {
                    self.waiting.clear();
                    return false;
                }
            }
        }
        true
    }
}

/// An agent on another host, and those below it.
pub struct Subtree {
    pub hosts: HashSet<HostId>,
    name: String,
    orders: Outlet,
    reports: Inlet,
    /// What the remote shell says. It is shown only if the agent is lost.
    complaints: Option<Inlet>,
    last_words: Vec<u8>,
    has_greeted: bool,
    heard: Instant,
    timeout: Duration,
}

impl Subtree {
    pub fn start(remote: &Remote, hosts: &[(HostId, String)]) -> Result<Subtree> {
        let (id, name) = hosts[0].clone();
        let mut command = Command::new(remote.shell.first().map_or("srun", String::as_str));
        match remote.shell.split_first() {
            Some((shell, flags)) => {
                let quiet = ["-x", "-T", "-o", "BatchMode=yes", "-o", "ConnectTimeout=8"];
                command.args(flags).args(quiet.iter().filter(|_| shell.ends_with("ssh")));
                command.arg(&name).arg(format!("exec '{}' agent", remote.program.replace('\'', r"'\''")))
            }
            None => command.args([
                "--nodes=1",
                "--ntasks=1",
                "--overlap",
                "--whole",
                "--mpi=none",
                "--cpu-bind=none",
                "--nodelist",
                &name,
                &remote.program,
                "agent",
            ]),
        };
        // In a group of its own, it outlives a Ctrl-C for long enough to pass that on.
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
        sys::prepare_child(&mut command, Vec::new(), None, None);
        let problem = |cause| {
            format!("cannot run {} to reach host {name}: {cause}", remote.shell.first().map_or("srun", String::as_str))
        };
        let mut child = command.spawn().map_err(problem)?;
        let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
        let ((orders, reports), complaints) = pipes.expect("all three were asked for");
        let mut subtree = Subtree {
            hosts: hosts.iter().map(|host| host.0).collect(),
            name,
            orders: Outlet::new(orders),
            reports: Inlet::new(reports),
            complaints: Some(Inlet::new(complaints)),
            last_words: Vec::new(),
            has_greeted: false,
            heard: Instant::now(),
            timeout: Duration::from_secs(remote.timeout),
        };
        subtree.send(&Order::Connect(id, remote.clone(), hosts[1..].into()));
        Ok(subtree)
    }

    pub fn is_up(&self) -> bool {
        self.has_greeted
    }

    pub fn send(&mut self, order: &Order) {
        self.orders.push(&protocol::encode(order));
        self.orders.flush();
    }

    pub fn interests(&self, is_full: bool) -> impl Iterator<Item = (BorrowedFd<'_>, PollFlags)> {
        let inlets = [Some(&self.reports).filter(|_| !is_full), self.complaints.as_ref()];
        inlets.into_iter().flatten().map(|inlet| (inlet.as_fd(), PollFlags::IN)).chain(self.orders.interest())
    }

    /// Says whether the agent is still there. If this end `was_away`, silence proves nothing.
    pub fn serve(&mut self, ready: &Ready, was_away: bool, reports: &mut VecDeque<Report>) -> bool {
        self.orders.flush();
        if was_away || ready.has(&self.reports) {
            self.heard = Instant::now();
        }
        let is_open = !ready.has(&self.reports) || self.reports.fill();
        if let Some(complaints) = self.complaints.as_mut().filter(|it| !is_open || ready.has(*it)) {
            let goes_on = complaints.fill();
            self.last_words.append(&mut complaints.bytes);
            self.last_words.drain(..self.last_words.len().saturating_sub(500));
            self.complaints.take_if(|_| !goes_on);
        }
        let problem = match self.read(reports) {
            Err(problem) => problem,
            Ok(()) if !is_open => match String::from_utf8_lossy(&self.last_words).trim() {
                "" => "the connection has closed".into(),
                words => words.replace(['\r', '\n'], " "),
            },
            Ok(()) if self.heard.elapsed() > self.timeout => {
                format!("it has been silent for {:?} (plm_host_timeout)", self.timeout)
            }
            Ok(()) => return true,
        };
        let what = if self.has_greeted { "lost" } else { "cannot start on" };
        reports.push_back(Report::Lost(format!("{what} host {}: {problem}", self.name)));
        false
    }

    fn read(&mut self, reports: &mut VecDeque<Report>) -> Result {
        while let Some(line) = self.reports.line() {
            // A login script may print anything before the greeting.
            match (self.has_greeted, line.strip_prefix(GREETING.as_bytes())) {
                (true, _) => reports.extend(
                    Some(protocol::decode(&line).ok_or("its agent has sent nonsense")?)
                        .filter(|it| !matches!(it, Report::Heartbeat)),
                ),
                (false, Some(version)) if version == VERSION.as_bytes() => self.has_greeted = true,
                (false, Some(version)) => {
                    return Err(format!(
                        "it has Tutti {:.20}, but this host has {VERSION}",
                        String::from_utf8_lossy(version)
                    ));
                }
                (false, None) => {}
            }
        }
        Ok(())
    }
}

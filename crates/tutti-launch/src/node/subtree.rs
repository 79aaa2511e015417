//! An agent on another host, and those below it.

use std::collections::{HashSet, VecDeque};
use std::process::Stdio;
use std::time::Duration;

use rustix::event::PollFd;

use super::pipe::{Reader, Ready, Writer};
use super::remote_start;
use crate::error::Result;
use crate::installation::VERSION;
use crate::protocol::{self, Host, HostId, Order, Remote, Report};
use crate::sys::child::{self, Setup};

/// An agent's first line is this and its version.
pub const GREETING: &str = "tutti agent ";

/// So much of the remote shell's standard error is kept.
const MAX_COMPLAINT: usize = 500;

pub struct Subtree {
    pub hosts: HashSet<HostId>,
    /// The host at its root.
    name: String,
    orders: Writer,
    reports: Reader,
    /// The remote shell's standard error, whose end is shown if the agent is lost.
    complaints: Option<Reader>,
    last_complaint: Vec<u8>,
    phase: Phase,
    silence: Duration,
    timeout: Duration,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Starting,
    Up,
    Finished,
}

impl Subtree {
    /// Starts an agent on the first of the hosts, which starts those on the others.
    pub fn start(remote: &Remote, hosts: &[Host], setup: Setup) -> Result<Subtree> {
        let Host { id, name } = hosts[0].clone();
        let mut command = remote_start::command(remote, &name);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let shell = command.get_program().display().to_string();
        let mut child = child::spawn(command, setup)
            .map_err(|cause| format!("cannot run {shell} to reach host {name}: {cause}"))?;
        let mut subtree = Subtree {
            hosts: hosts.iter().map(|host| host.id).collect(),
            name,
            orders: Writer::new(child.stdin.take().expect("it is piped")),
            reports: Reader::new(child.stdout.take().expect("it is piped")),
            complaints: child.stderr.take().map(Reader::new),
            last_complaint: Vec::new(),
            phase: Phase::Starting,
            silence: Duration::ZERO,
            timeout: remote.timeout,
        };
        subtree.send(&Order::Connect { host: id, remote: remote.clone(), below: hosts[1..].into() });
        Ok(subtree)
    }

    pub fn is_starting(&self) -> bool {
        self.phase == Phase::Starting
    }

    pub fn send(&mut self, order: &Order) {
        self.orders.push(&protocol::encode(order));
        self.orders.flush();
    }

    pub fn interests(&self, takes_reports: bool) -> impl Iterator<Item = PollFd<'_>> {
        let reports = Some(&self.reports).filter(|_| takes_reports);
        reports.into_iter().chain(&self.complaints).map(Reader::interest).chain(self.orders.interest())
    }

    /// Says whether the agent is still there. This end has been listening for `listened` since the last call.
    pub fn serve(&mut self, ready: &Ready, listened: Duration, reports: &mut VecDeque<Report>) -> bool {
        self.orders.flush();
        self.silence += listened;
        let mut is_open = true;
        if ready.has(&self.reports) {
            self.silence = Duration::ZERO;
            is_open = self.reports.fill();
        }
        if self.complaints.as_ref().is_some_and(|complaints| !is_open || ready.has(complaints)) {
            self.read_complaints();
        }
        let problem = match self.read_reports(reports) {
            Err(problem) => problem,
            Ok(()) if !is_open => match String::from_utf8_lossy(&self.last_complaint).trim() {
                "" => "the connection has closed".into(),
                complaint => complaint.replace(['\r', '\n'], " "),
            },
            Ok(()) if self.silence > self.timeout => {
                format!("it has been silent for {:?} (plm_host_timeout)", self.timeout)
            }
            Ok(()) => return true,
        };
        if self.phase != Phase::Finished {
            reports.push_back(self.loss(&problem));
        }
        false
    }

    pub fn loss(&self, problem: &str) -> Report {
        let what = if self.is_starting() { "cannot start on" } else { "lost" };
        let hosts = self.hosts.iter().copied().collect();
        Report::Lost { hosts, problem: format!("{what} host {}: {problem}", self.name) }
    }

    fn read_complaints(&mut self) {
        let Some(complaints) = &mut self.complaints else { return };
        let is_open = complaints.fill();
        self.last_complaint.append(&mut complaints.bytes);
        self.last_complaint.drain(..self.last_complaint.len().saturating_sub(MAX_COMPLAINT));
        if !is_open {
            self.complaints = None;
        }
    }

    fn read_reports(&mut self, reports: &mut VecDeque<Report>) -> Result {
        while let Some(line) = self.reports.line() {
            // A login script may print anything before the greeting, and a logout script after the end.
            match self.phase {
                Phase::Starting => match line.strip_prefix(GREETING.as_bytes()).map(String::from_utf8_lossy) {
                    Some(version) if version == VERSION => self.phase = Phase::Up,
                    Some(version) => return Err(format!("it has Tutti {version:.20}, but this host has {VERSION}")),
                    None => {}
                },
                Phase::Up => match protocol::decode(&line).ok_or("its agent has sent nonsense")? {
                    Report::Heartbeat => {}
                    Report::Finished => self.phase = Phase::Finished,
                    report => reports.push_back(report),
                },
                Phase::Finished => {}
            }
        }
        Ok(())
    }
}

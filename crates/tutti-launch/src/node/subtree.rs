//! A process such as `ssh` or `srun`, and the agents that it leads to.
//!
//! `ssh` leads to one agent, which has others below it. `srun` leads to one on each host of a job step. They all get
//! every order, and their reports come mixed, in pieces that say whose they are.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::process::Stdio;
use std::time::Duration;

use rustix::event::PollFd;

use super::pipe::{MAX_LINE, Reader, Ready, Writer};
use super::remote_start;
use crate::error::Result;
use crate::installation::VERSION;
use crate::protocol::{self, Host, HostId, Order, Piece, RankId, Remote, Report, StarterKind};
use crate::sys::child::{self, Setup};

/// An agent's first line is this and its version.
pub const GREETING: &str = "tutti agent ";

/// So much of the remote shell's standard error is kept.
const MAX_COMPLAINT: usize = 500;
/// A message names no more hosts.
const MAX_NAMES: usize = 3;
/// How often the agents' silences are looked at.
const SILENCE_TICK: Duration = Duration::from_millis(200);

pub struct Subtree {
    hosts: HashSet<HostId>,
    /// By the names of their hosts.
    agents: BTreeMap<String, Agent>,
    is_step: bool,
    orders: Writer,
    reports: Reader,
    /// The remote shell's standard error, whose end is shown if the agent is lost.
    complaints: Option<Reader>,
    last_complaint: Vec<u8>,
    /// For how long this end has been listening. The agents' times count in that.
    listened: Duration,
    next_look: Duration,
    timeout: Duration,
    has_warned_of_delay: bool,
    /// The ranks whose addresses it has asked for, and so is kept told of.
    watched: HashSet<RankId>,
    /// Those that the node has not yet seen to.
    pub lookups: Vec<RankId>,
}

struct Agent {
    host: HostId,
    phase: Phase,
    last_heard: Duration,
    /// The pieces of its next line so far.
    unfinished: Vec<u8>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Starting,
    Up,
    Finished,
}

impl Subtree {
    /// Starts agents on all the hosts. Outside a job step, that on the first starts the others.
    pub fn start(remote: &Remote, hosts: &[Host], setup: Setup) -> Result<Subtree> {
        let is_step = remote.starter.kind == StarterKind::Step;
        let mut command = remote_start::command(remote, hosts);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = child::spawn(command, setup).map_err(|cause| {
            format!("cannot run {} to reach host {}: {cause}", remote.starter.command, hosts[0].name)
        })?;
        let agent = |host: &Host| {
            let agent =
                Agent { host: host.id, phase: Phase::Starting, last_heard: Duration::ZERO, unfinished: Vec::new() };
            (host.name.clone(), agent)
        };
        let mut subtree = Subtree {
            hosts: hosts.iter().map(|host| host.id).collect(),
            agents: if is_step { hosts } else { &hosts[..1] }.iter().map(agent).collect(),
            is_step,
            orders: Writer::new(child.stdin.take().expect("it is piped")),
            reports: Reader::new(child.stdout.take().expect("it is piped")),
            complaints: child.stderr.take().map(Reader::new),
            last_complaint: Vec::new(),
            listened: Duration::ZERO,
            next_look: Duration::ZERO,
            timeout: remote.timeout,
            has_warned_of_delay: false,
            watched: HashSet::new(),
            lookups: Vec::new(),
        };
        subtree.send(&if is_step {
            Order::Join { hosts: hosts.into(), timeout: remote.timeout }
        } else {
            Order::Connect { host: hosts[0].id, remote: remote.clone(), below: hosts[1..].into() }
        });
        Ok(subtree)
    }

    /// Sends an order, if it concerns any of these hosts.
    pub fn pass_on(&mut self, order: &Order) {
        let is_concerned = match order {
            Order::Address { rank, .. } => self.watched.contains(rank),
            _ => order.addressee().is_none_or(|host| self.hosts.contains(&host)),
        };
        if let Order::ForgetAddresses(job) = order {
            self.watched.retain(|rank| rank.job != *job);
        }
        if is_concerned {
            self.send(order);
        }
    }

    fn send(&mut self, order: &Order) {
        self.orders.push(&protocol::encode(order));
        self.orders.flush();
    }

    pub fn interests(&self, takes_reports: bool) -> impl Iterator<Item = PollFd<'_>> {
        let reports = Some(&self.reports).filter(|_| takes_reports);
        reports.into_iter().chain(&self.complaints).map(Reader::interest).chain(self.orders.interest())
    }

    /// Says whether the agents are still there. This end has been listening for `listened` since the last call.
    pub fn serve(&mut self, ready: &Ready, listened: Duration, reports: &mut VecDeque<Report>) -> bool {
        self.orders.flush();
        self.listened += listened;
        let mut is_open = true;
        if ready.has(&self.reports) {
            is_open = self.reports.fill();
            if let Some(agent) = self.agents.values_mut().next().filter(|_| !self.is_step) {
                agent.last_heard = self.listened;
            }
        }
        if self.complaints.as_ref().is_some_and(|complaints| ready.has(complaints) || !is_open)
            || self.is_step && ready.has(&self.reports)
        {
            self.read_complaints();
        }
        // Slurm goes on to end the other tasks, so this must be told before the deaths of their ranks.
        if self.is_step && self.complaint().lines().any(|line| line.contains("error: ") && line.contains(": task")) {
            let problem = format!("a host of the job step has failed: {}", self.complaint().replace('\n', "; "));
            reports.push_back(self.loss(problem));
            let _ = self.read_reports(reports);
            return false;
        }
        let outcome = self.read_reports(reports).and_then(|()| match is_open {
            true => self.check_silence(reports),
            false => Err(self.explain_closing()),
        });
        let Err(problem) = outcome else { return true };
        if self.agents.values().any(|agent| agent.phase != Phase::Finished) {
            reports.push_back(self.loss(problem));
        }
        false
    }

    fn loss(&self, problem: String) -> Report {
        Report::Lost { hosts: self.hosts.iter().copied().collect(), problem }
    }

    fn complaint(&self) -> String {
        String::from_utf8_lossy(&self.last_complaint).trim().into()
    }

    /// Stops waiting for the agents that have not yet started, and says whether any other is left.
    pub fn give_up_starting(&mut self, reports: &mut VecDeque<Report>) -> bool {
        let starting = self.names_in(|phase| phase == Phase::Starting);
        if starting.is_empty() {
            return true;
        }
        let problem = format!("cannot start on {}: the job was interrupted", list(&starting));
        let has_others = starting.len() < self.agents.len();
        let mut hosts = if has_others { Vec::new() } else { self.hosts.iter().copied().collect() };
        for agent in self.agents.values_mut().filter(|agent| has_others && agent.phase == Phase::Starting) {
            agent.phase = Phase::Finished;
            hosts.push(agent.host);
        }
        reports.push_back(Report::Lost { hosts, problem });
        has_others
    }

    fn names_in(&self, is_wanted: impl Fn(Phase) -> bool) -> Vec<&str> {
        self.agents.iter().filter(|(_, agent)| is_wanted(agent.phase)).map(|(name, _)| &**name).collect()
    }

    fn explain_closing(&self) -> String {
        let cause = match &*self.complaint() {
            "" => "the connection has closed".into(),
            complaint => complaint.replace(['\r', '\n'], " "),
        };
        match &self.names_in(|phase| phase == Phase::Starting)[..] {
            [] => format!("lost {}: {cause}", list(&self.names_in(|phase| phase == Phase::Up))),
            starting => format!("cannot start on {}: {cause}", list(starting)),
        }
    }

    fn check_silence(&mut self, reports: &mut VecDeque<Report>) -> Result {
        if self.listened < self.next_look {
            return Ok(());
        }
        self.next_look = self.listened + SILENCE_TICK;
        let mut is_delayed = false;
        for (name, agent) in self.agents.iter().filter(|(_, agent)| self.listened - agent.last_heard > self.timeout) {
            match agent.phase {
                // A prolog may take any time, and `srun` itself tells if a task cannot start.
                Phase::Starting if self.is_step => is_delayed = true,
                Phase::Finished if self.is_step => {}
                _ => {
                    return Err(
                        agent.loss(name, &format!("it has been silent for {:?} (plm_host_timeout)", self.timeout))
                    );
                }
            }
        }
        if is_delayed && !std::mem::replace(&mut self.has_warned_of_delay, true) {
            let hosts = list(&self.names_in(|phase| phase == Phase::Starting));
            let complaint = self.complaint();
            reports.push_back(Report::Warning(format!("still waiting for srun to start on {hosts}\n{complaint}")));
        }
        Ok(())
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
            let piece = match self.agents.keys().next() {
                Some(name) if !self.is_step => Some(Piece { sender: name.clone(), bytes: &line, is_last: true }),
                _ => Piece::parse(&line),
            };
            // A prolog may print anything.
            let Some(Piece { sender, bytes, is_last }) = piece else { continue };
            let Some(agent) = self.agents.get_mut(&sender) else {
                if bytes.starts_with(GREETING.as_bytes()) {
                    return Err(format!(
                        "Slurm calls one of the hosts {sender}; give it that name in the list of hosts"
                    ));
                }
                continue;
            };
            agent.last_heard = self.listened;
            match agent.hear(bytes, is_last).map_err(|problem| agent.loss(&sender, &problem))? {
                Some(Report::Lookup(rank)) if self.watched.insert(rank) => self.lookups.push(rank),
                Some(Report::Lookup(_) | Report::Heartbeat) | None => {}
                Some(Report::Finished) => agent.phase = Phase::Finished,
                Some(report) => reports.push_back(report),
            }
        }
        Ok(())
    }
}

impl Agent {
    /// Takes a piece of a line, and gives the report that it completes.
    fn hear(&mut self, bytes: &[u8], is_last: bool) -> Result<Option<Report>> {
        self.unfinished.extend(bytes);
        if !is_last && self.unfinished.len() < MAX_LINE {
            return Ok(None);
        }
        let line = std::mem::take(&mut self.unfinished);
        // A login script may print anything before the greeting, and a logout script after the end.
        match self.phase {
            Phase::Starting => match line.strip_prefix(GREETING.as_bytes()).map(String::from_utf8_lossy) {
                Some(version) if version == VERSION => self.phase = Phase::Up,
                Some(version) => return Err(format!("it has Tutti {version:.20}, but this host has {VERSION}")),
                None => {}
            },
            Phase::Up => return Ok(Some(protocol::decode(&line).ok_or("its agent has sent nonsense")?)),
            Phase::Finished => {}
        }
        Ok(None)
    }

    fn loss(&self, name: &str, problem: &str) -> String {
        format!("{} host {name}: {problem}", if self.phase == Phase::Starting { "cannot start on" } else { "lost" })
    }
}

/// Such as "host a" or "hosts a, b, c and 5 more".
fn list(names: &[&str]) -> String {
    match names.len() {
        1 => format!("host {}", names[0]),
        ..=MAX_NAMES => format!("hosts {}", names.join(", ")),
        len => format!("hosts {} and {} more", names[..MAX_NAMES].join(", "), len - MAX_NAMES),
    }
}

//! Carries out orders, waits for what happens, and turns that into reports.

use std::collections::{BTreeMap, VecDeque};
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags};
use tutti_base::JobId;
use tutti_boot::Stopwatch;
use tutti_shm::Segment;

use super::addresses::Addresses;
use super::attach::{AttachListener, AttachRequest};
use super::leftovers::Leftovers;
use super::output::PROMPT_TIME;
use super::pipe::{Ready, Writer};
use super::rank::{Question, Rank};
use super::sampling;
use super::start::{self, HostContext, LocalJob};
use super::subtree::Subtree;
use crate::environment::Environment;
use crate::error::Result;
use crate::hosts::Shape;
use crate::protocol::{
    HEAD_HOST, Host, HostId, Job, JobKey, LeftoverTimes, Order, RankId, Remote, Report, StarterKind,
};
use crate::sys::child::{self, Setup};
use crate::sys::guard::{self, Arrival, Signals};
use crate::sys::processes;
use crate::sys::signals::{INTERRUPTS, NOTICES, SignalSet, SignalState};

/// How often an agent and its parent show each other that they are there.
pub const HEARTBEAT: Duration = Duration::from_millis(500);
/// How often the node looks at processes whose end brings no signal.
const PROCESS_TICK: Duration = Duration::from_millis(50);
/// For so long after the leftovers' time, a finishing node still waits for them and for its agents.
const LAST_WAIT: Duration = Duration::from_secs(3);

pub struct Node {
    host: HostContext,
    signals: Signals,
    /// `None` where the system has no abstract sockets for us.
    attach_listener: Option<AttachListener>,
    jobs: BTreeMap<JobKey, LocalJob>,
    ranks: BTreeMap<RankId, Rank>,
    addresses: Addresses,
    /// The reply to a rank that reports a wait.
    search_reply: String,
    leftovers: Leftovers,
    subtrees: Vec<Subtree>,
    /// Where the standard input that the head forwards goes.
    input: Option<Writer>,
    clock: Stopwatch,
    next_heartbeat: Duration,
    finishing: Option<Finishing>,
    pub reports: VecDeque<Report>,
}

struct Finishing {
    times: LeftoverTimes,
    waited: Duration,
    /// When to look at the leftovers again, in terms of `waited`.
    next_look: Duration,
}

/// What a wait has brought, besides reports.
pub struct Events {
    pub signals: Vec<Arrival>,
    pub ready: Ready,
}

impl Node {
    /// It returns in a new process, below a guard.
    pub fn new() -> Result<Node> {
        let signals = guard::split().map_err(|cause| format!("cannot start: {cause}"))?;
        let descriptor_limit = child::raise_descriptor_limit();
        let attach_listener = AttachListener::open().ok();
        let host = HostContext {
            id: HEAD_HOST,
            descriptor_limit,
            ignored: signals.inherited.ignored.with(SignalSet::of(&[libc::SIGPIPE])),
            attach_name: attach_listener.as_ref().map(|listener| listener.name.clone()),
            own_variables: Environment::default(),
        };
        Ok(Node {
            host,
            signals,
            attach_listener,
            jobs: BTreeMap::new(),
            ranks: BTreeMap::new(),
            addresses: Addresses::default(),
            search_reply: "round=0".into(),
            leftovers: Leftovers::default(),
            subtrees: Vec::new(),
            input: None,
            clock: Stopwatch::start(),
            next_heartbeat: HEARTBEAT,
            finishing: None,
            reports: VecDeque::new(),
        })
    }

    /// An agent learns its number from its first order.
    pub fn set_host(&mut self, host: HostId, own_variables: Environment) {
        self.host.id = host;
        self.host.own_variables = own_variables;
    }

    pub fn inherited_signals(&self) -> SignalState {
        self.signals.inherited
    }

    /// For how long this process had been running at the end of the last wait.
    pub fn now(&self) -> Duration {
        self.clock.elapsed()
    }

    /// Carries out an order, and passes it on to those that it concerns.
    pub fn obey(&mut self, order: Order) {
        for subtree in &mut self.subtrees {
            subtree.pass_on(&order);
        }
        if order.addressee().is_some_and(|host| host != self.host.id) {
            return;
        }
        match order {
            Order::Connect { remote, below, .. } => self.connect(&remote, &below),
            Order::Measure if self.host.id != HEAD_HOST => {
                self.reports.push_back(Report::Measured { host: self.host.id, shape: Shape::own() });
            }
            Order::Start(job) => self.start(&job),
            Order::Address { rank, reply } => {
                for asker in self.addresses.learn(rank, reply.clone()).iter().filter_map(|id| self.ranks.get(id)) {
                    asker.reply(&reply);
                }
            }
            Order::ForgetAddresses(job) => self.addresses.forget(job),
            Order::Search { round, releases, proofs } => {
                self.search_reply = format!("round={round} releases={releases} proofs={proofs}");
            }
            Order::Reply { rank, line, .. } => {
                if let Some(rank) = self.ranks.get(&rank) {
                    rank.reply(&line);
                }
            }
            Order::Input { bytes, .. } => match &mut self.input {
                Some(input) if !bytes.is_empty() => input.push(&bytes),
                _ => self.input = None,
            },
            Order::Signal(signal) => self.signal(signal),
            Order::Interrupt(signal) => self.interrupt(signal),
            Order::Kill(job) => {
                for (id, rank) in &mut self.ranks {
                    if job.is_none_or(|job| job == id.job) {
                        rank.kill();
                    }
                }
            }
            Order::AnnounceFailure(rank) => self.announce_failure(rank),
            Order::Survey => self.reports.extend(sampling::survey(&self.ranks)),
            Order::Finish(times) => self.start_finishing(times),
            Order::Heartbeat | Order::Join { .. } | Order::Measure => {}
        }
    }

    fn connect(&mut self, remote: &Remote, hosts: &[Host]) {
        // A batch system signals every process of a job, and the way to the other hosts must outlast that.
        let signals = SignalState { blocked: SignalSet::default(), ignored: INTERRUPTS.with(NOTICES) };
        let branches = if remote.starter.kind == StarterKind::Step { 1 } else { remote.fanout };
        for part in hosts.chunks(hosts.len().div_ceil(branches).max(1)) {
            let descriptor_limit = self.host.descriptor_limit;
            let setup = Setup { kept: &[], cpus: None, descriptor_limit, signals, ignored_now: self.host.ignored };
            match Subtree::start(remote, part, setup) {
                Ok(subtree) => self.subtrees.push(subtree),
                Err(problem) => {
                    self.reports.push_back(Report::Lost { hosts: part.iter().map(|host| host.id).collect(), problem })
                }
            }
        }
    }

    fn start(&mut self, job: &Job) {
        if !job.hosts.contains(&self.host.id) {
            return;
        }
        let result = start::start(&self.host, job, &mut self.reports, |started| {
            self.ranks.insert(started.id, started.rank);
            if started.input.is_some() {
                self.input = started.input;
            }
        });
        let problem = result.map(|local| self.jobs.extend(local.map(|local| (job.id, local)))).err();
        self.reports.push_back(Report::Started { host: self.host.id, job: job.id, problem });
    }

    fn signal(&self, signal: i32) {
        if NOTICES.contains(signal) {
            let mut groups = processes::groups();
            for rank in self.ranks.values() {
                rank.signal(signal, &groups.remove(&rank.pid).unwrap_or_default());
            }
        } else {
            for rank in self.ranks.values() {
                rank.signal_group(signal);
            }
        }
    }

    fn interrupt(&mut self, signal: i32) {
        let mut groups = processes::groups();
        for (id, rank) in &mut self.ranks {
            let ignored = self.jobs.get(&id.job).map(|job| job.ignored).unwrap_or_default();
            rank.interrupt(signal, &groups.remove(&rank.pid).unwrap_or_default(), ignored);
        }
        self.subtrees.retain_mut(|subtree| subtree.give_up_starting(&mut self.reports));
    }

    fn announce_failure(&self, rank: RankId) {
        for job in self.jobs.values() {
            let Ok(segment) = job.segment.try_clone().and_then(|file| Segment::open(file, job.ranks)) else { continue };
            segment.deaths().add(JobId::from_bits(rank.job).process(rank.rank));
            for index in 0..segment.local_size() {
                segment.control_block(index).doorbell.ring();
            }
        }
    }

    fn start_finishing(&mut self, times: LeftoverTimes) {
        self.subtrees.retain_mut(|subtree| subtree.give_up_starting(&mut VecDeque::new()));
        // Those of a job that was cancelled or given up.
        for (_, mut rank) in std::mem::take(&mut self.ranks) {
            rank.kill();
            self.leftovers.add(rank.pid, rank.output);
        }
        self.finishing = Some(Finishing { times, waited: Duration::ZERO, next_look: Duration::ZERO });
    }

    /// Whether all that [`Order::Finish`] asks for is done, or has been given up.
    pub fn has_finished(&self) -> bool {
        let Some(Finishing { times, waited, .. }) = self.finishing else { return false };
        self.leftovers.is_empty() && self.subtrees.is_empty() || waited > times.filters.max(times.writers) + LAST_WAIT
    }

    /// Waits for something to happen, also on the caller's `own` descriptors, and sees to it. Unless the caller
    /// `takes_output`, ranks must wait with theirs.
    pub fn wait(&mut self, own: Vec<PollFd>, limit: Option<Duration>, takes_output: bool) -> Events {
        let limit = limit.into_iter().chain(self.longest_wait()).min();
        let ready = Ready::wait(self.interests(own, takes_output), limit);
        let before = self.clock.elapsed();
        let passed = self.clock.read() - before;
        let listened = if takes_output { passed } else { Duration::ZERO };

        for rank in self.ranks.values_mut() {
            rank.output.serve(&ready, &mut self.reports);
            rank.serve(&ready, &mut self.reports);
        }
        for request in self.attach_listener.as_mut().map(|listener| listener.serve(&ready)).unwrap_or_default() {
            self.attach(request);
        }
        self.answer_ranks();
        if self.input.as_mut().is_some_and(|input| input.queued() > 0 && input.flush() && input.queued() == 0) {
            self.reports.push_back(Report::InputTaken);
        }
        let has_signals = self.signals.descriptors().any(|file| ready.has(file));
        let signals = if has_signals { self.signals.take() } else { Vec::new() };
        let has_reaped = signals.contains(&Arrival::ChildEnded);
        if has_reaped {
            self.reap();
        }
        self.report_ended_ranks();
        self.leftovers.serve(&ready, &mut self.reports);
        self.go_on_finishing(listened, has_reaped);
        self.serve_subtrees(&ready, listened);
        Events { signals, ready }
    }

    fn longest_wait(&self) -> Option<Duration> {
        if self.finishing.is_some() || self.ranks.values().any(|rank| rank.status.is_some()) {
            Some(PROCESS_TICK)
        } else if self.ranks.values().any(|rank| rank.output.holds_prompt()) {
            Some(PROMPT_TIME)
        } else if !self.subtrees.is_empty() {
            Some(HEARTBEAT)
        } else {
            None
        }
    }

    fn interests<'a>(&'a self, own: Vec<PollFd<'a>>, takes_output: bool) -> Vec<PollFd<'a>> {
        let mut watched = own;
        watched.extend(self.signals.descriptors().map(|file| PollFd::from_borrowed_fd(file, PollFlags::IN)));
        watched.extend(self.attach_listener.iter().flat_map(AttachListener::interests));
        watched.extend(self.input.iter().filter_map(Writer::interest));
        watched.extend(self.subtrees.iter().flat_map(|subtree| subtree.interests(takes_output)));
        watched.extend(self.ranks.values().flat_map(Rank::interests));
        if takes_output {
            watched.extend(self.ranks.values().flat_map(|rank| rank.output.interests()));
            watched.extend(self.leftovers.interests());
        }
        watched
    }

    fn attach(&mut self, request: AttachRequest) {
        let Some(job) = self.jobs.get(&request.rank.job) else { return };
        let Some(rank) = self.ranks.get_mut(&request.rank) else { return };
        // The caller may be the child of a process that has only just said that it is the rank.
        rank.read_requests(&mut self.reports);
        if !rank.is_taken() && request.grant(job.segment.as_fd()) {
            rank.attach(request.socket, request.pid);
        }
    }

    fn answer_ranks(&mut self) {
        for (id, rank) in &mut self.ranks {
            for question in std::mem::take(&mut rank.questions) {
                let reply = match question {
                    Question::AddressOf(other) => self.addresses.look_up(other, Some(*id), &mut self.reports),
                    Question::Search => Some(&*self.search_reply),
                };
                if let Some(reply) = reply {
                    rank.reply(reply);
                }
            }
        }
    }

    fn reap(&mut self) {
        while let Some((pid, status)) = processes::reap() {
            if let Some(rank) = self.ranks.values_mut().find(|rank| rank.pid == pid && rank.status.is_none()) {
                rank.status = Some(status);
            }
        }
    }

    fn report_ended_ranks(&mut self) {
        let ended: Vec<RankId> = self.ranks.iter().filter(|(_, rank)| rank.has_ended()).map(|(id, _)| *id).collect();
        for id in ended {
            let mut rank = self.ranks.remove(&id).expect("it was just found");
            rank.output.drain(&mut self.reports);
            rank.read_requests(&mut self.reports);
            self.reports.push_back(Report::Exited { rank: id, status: rank.status.unwrap_or_default().into_raw() });
            self.leftovers.add(rank.pid, rank.output);
            if self.ranks.range(RankId::all_of(id.job)).next().is_none() {
                self.jobs.remove(&id.job);
            }
        }
    }

    fn go_on_finishing(&mut self, listened: Duration, has_reaped: bool) {
        let Some(finishing) = &mut self.finishing else { return };
        finishing.waited += listened;
        if !self.leftovers.is_empty() && (has_reaped || finishing.waited >= finishing.next_look) {
            finishing.next_look = finishing.waited + PROCESS_TICK;
            self.leftovers.enforce(finishing.times, finishing.waited, &mut self.reports);
        }
    }

    fn serve_subtrees(&mut self, ready: &Ready, listened: Duration) {
        self.subtrees.retain_mut(|subtree| subtree.serve(ready, listened, &mut self.reports));
        for subtree in &mut self.subtrees {
            for rank in std::mem::take(&mut subtree.lookups) {
                if let Some(reply) = self.addresses.look_up(rank, None, &mut self.reports) {
                    subtree.pass_on(&Order::Address { rank, reply: reply.into() });
                }
            }
        }
        if self.now() >= self.next_heartbeat {
            self.next_heartbeat = self.now() + HEARTBEAT;
            self.obey(Order::Heartbeat);
        }
    }
}

impl Drop for Node {
    /// Ends whatever is left on this host.
    fn drop(&mut self) {
        processes::end_descendants();
    }
}

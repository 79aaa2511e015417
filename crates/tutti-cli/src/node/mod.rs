//! One host's part in a launch: its ranks, and the agents below it. It has one thread, which waits in one place.

mod channel;
mod rank;
mod start;

use std::collections::{BTreeMap, VecDeque};
use std::fs::File;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use channel::Subtree;
pub use channel::{Inlet, Outlet};
use rank::Rank;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::Rlimit;
use tutti_os::{ProcessId, Segment};

use crate::protocol::{self, HostId, Order, Report};
use crate::sys::{self, Signals};
use crate::{Result, VERSION};

pub const GREETING: &str = "tutti agent ";
const HEARTBEAT: Duration = Duration::from_secs(1);

pub struct Node {
    host: HostId,
    signals: Signals,
    ranks: BTreeMap<u64, Rank>,
    /// The shared memory of each job that has ranks here, and how many it has.
    segments: BTreeMap<u64, (OwnedFd, u32)>,
    subtrees: Vec<Subtree>,
    /// Where standard input goes, if it comes from another host.
    input: Option<Outlet>,
    descriptor_limit: Rlimit,
    /// How many jobs have been started, which labels show.
    jobs: u32,
    last_heartbeat: Instant,
    pub reports: VecDeque<Report>,
}

/// What a wait has brought, besides reports.
pub struct Events {
    pub signals: Vec<i32>,
    /// For each of the caller's own descriptors, whether it is ready.
    pub ready: Vec<bool>,
}

impl Node {
    pub fn new() -> Result<Node> {
        let signals = Signals::take_charge().map_err(|cause| format!("cannot start: {cause}"))?;
        let (ranks, segments, subtrees, input, reports) = Default::default();
        let (descriptor_limit, last_heartbeat) = (sys::raise_descriptor_limit(), Instant::now());
        Ok(Node {
            host: 0,
            signals,
            ranks,
            segments,
            subtrees,
            input,
            descriptor_limit,
            jobs: 0,
            last_heartbeat,
            reports,
        })
    }

    /// Carries out an order, and passes it on to those that it concerns.
    pub fn obey(&mut self, order: Order) {
        let addressee = match order {
            Order::Connect(host, ..) | Order::Reply(host, ..) | Order::Input(host, _) => Some(host),
            _ => None,
        };
        self.subtrees
            .iter_mut()
            .filter(|it| addressee.is_none_or(|host| it.hosts.contains(&host)))
            .for_each(|it| it.send(&order));
        match order {
            _ if addressee.is_some_and(|host| host != self.host) => {}
            Order::Connect(_, remote, hosts) => {
                for part in hosts.chunks(hosts.len().div_ceil(remote.fanout).max(1)) {
                    match Subtree::start(&remote, part) {
                        Ok(subtree) => self.subtrees.push(subtree),
                        Err(problem) => self.reports.push_back(Report::Lost(problem)),
                    }
                }
            }
            Order::Start(job) => {
                self.jobs += 1;
                if job.hosts.contains(&self.host) {
                    let problem = self.start(&job).err();
                    self.reports.push_back(Report::Started(self.host, job.id, problem));
                }
            }
            Order::Reply(_, process, line) => {
                self.ranks.get_mut(&process).into_iter().for_each(|rank| rank.reply(&line))
            }
            Order::Input(_, bytes) if bytes.is_empty() => self.input = None,
            Order::Input(_, bytes) => self.input.iter_mut().for_each(|input| input.push(&bytes)),
            Order::Signal(job, signal) => {
                let ranks = self.ranks.iter().filter(|(process, _)| job.is_none_or(|job| job == job_of(**process)));
                ranks.for_each(|(_, rank)| sys::send_signal(rank.pid, signal));
            }
            Order::Death(process) => self.announce_death(ProcessId::from_bits(process)),
            Order::Survey => {
                let state = |(process, rank): (&u64, &Rank)| {
                    (*process, rank.pid, sys::stat_field(rank.pid, 0).unwrap_or_default())
                };
                self.reports.push_back(Report::Surveyed(self.ranks.iter().map(state).collect()));
            }
            Order::Finish | Order::Heartbeat => {}
        }
    }

    fn announce_death(&self, process: ProcessId) {
        for segment in
            self.segments.values().filter_map(|(file, ranks)| Segment::open(file.try_clone().ok()?, *ranks).ok())
        {
            segment.deaths().add(process);
            (0..segment.stations()).for_each(|index| segment.station(index).bell.ring());
        }
    }

    pub fn has_subtrees(&self) -> bool {
        !self.subtrees.is_empty()
    }

    /// Waits for something to happen, and sees to it. While the caller `is_full`, ranks must wait with their output.
    pub fn wait(&mut self, own: &[(BorrowedFd, PollFlags)], limit: Option<Duration>, is_full: bool) -> Events {
        let limit = limit.into_iter().chain(self.has_subtrees().then_some(HEARTBEAT));
        let holds_prompt = self.ranks.values().flat_map(|rank| &rank.streams).any(|stream| stream.held.is_some());
        let limit = limit.chain(holds_prompt.then_some(Rank::PROMPT_TIME)).min();
        let mut watched: Vec<_> = own.iter().copied().chain([(self.signals.as_fd(), PollFlags::IN)]).collect();
        watched.extend(self.input.iter().filter_map(Outlet::interest));
        watched.extend(self.subtrees.iter().flat_map(|subtree| subtree.interests(is_full)));
        watched.extend(self.ranks.values().flat_map(|rank| rank.interests(is_full)));
        let mut polled: Vec<_> = watched.iter().map(|(file, flags)| PollFd::from_borrowed_fd(*file, *flags)).collect();
        let _ = poll(&mut polled, limit.and_then(|limit| limit.try_into().ok()).as_ref());
        let ready = polled.iter().take(own.len()).map(|it| !it.revents().is_empty()).collect();
        let active = channel::Ready(
            polled
                .iter()
                .filter(|it| !it.revents().is_empty())
                .map(|it| std::os::fd::AsRawFd::as_raw_fd(&it.as_fd()))
                .collect(),
        );
        self.ranks.iter_mut().for_each(|(process, rank)| rank.serve(*process, &active, &mut self.reports));
        if self.input.as_mut().is_some_and(|input| input.len() > 0 && input.flush() && input.len() == 0) {
            self.reports.push_back(Report::InputTaken);
        }
        let mut signals: Vec<i32> =
            std::iter::from_fn(|| active.has(&self.signals).then(|| self.signals.next())?).collect();
        if signals.extract_if(.., |signal| *signal == libc::SIGCHLD).count() > 0 {
            std::iter::from_fn(sys::reap).for_each(|(pid, status)| self.bury(pid, status));
        }
        let was_away = is_full || signals.contains(&libc::SIGCONT);
        self.subtrees.retain_mut(|subtree| subtree.serve(&active, was_away, &mut self.reports));
        if self.has_subtrees() && self.last_heartbeat.elapsed() >= HEARTBEAT {
            self.last_heartbeat = Instant::now();
            self.subtrees.iter_mut().for_each(|subtree| subtree.send(&Order::Heartbeat));
        }
        Events { signals, ready }
    }

    fn bury(&mut self, pid: u32, status: ExitStatus) {
        let process = self.ranks.iter().find(|(_, rank)| rank.pid == pid).map(|(process, _)| *process);
        if let Some((process, rank)) = process.and_then(|process| self.ranks.remove_entry(&process)) {
            rank.finish(process, status, &mut self.reports);
            self.segments.retain(|job, _| self.ranks.keys().any(|process| job_of(*process) == *job));
        }
    }

    /// Ends the agents below, and whatever is left on this host.
    pub fn finish(mut self) {
        self.obey(Order::Finish);
        let deadline = Instant::now() + Duration::from_secs(3);
        while self.subtrees.iter().any(Subtree::is_up) && Instant::now() < deadline {
            self.wait(&[], Some(Duration::from_millis(50)), false);
        }
        sys::end_descendants();
    }
}

pub fn job_of(process: u64) -> u64 {
    ProcessId::from_bits(process).job().to_bits()
}

/// The life of an agent, whose parent is at the other end of its standard input and output.
pub fn serve_parent() -> Result<u8> {
    let mut node = Node::new()?;
    let copy = |file: BorrowedFd| file.try_clone_to_owned().map(File::from).map_err(|cause| cause.to_string());
    let (mut orders, mut reports) =
        (Inlet::new(copy(std::io::stdin().as_fd())?), Outlet::new(copy(std::io::stdout().as_fd())?));
    reports.push(format!("\n{GREETING}{VERSION}\n").as_bytes());
    let (mut heard, mut spoke, mut timeout, mut is_paused) =
        (Instant::now(), Instant::now(), Duration::from_secs(60), false);
    'serving: while reports.flush() && (is_paused || heard.elapsed() < timeout) {
        let watched: Vec<_> = [(orders.as_fd(), PollFlags::IN)].into_iter().chain(reports.interest()).collect();
        let events = node.wait(&watched, Some(HEARTBEAT), reports.len() > 1 << 20);
        if events.signals.iter().any(|signal| [libc::SIGTERM, libc::SIGHUP, libc::SIGINT].contains(signal))
            || events.ready[0] && !orders.fill()
        {
            break;
        }
        while let Some(order) = orders.line().map(|line| protocol::decode(&line)) {
            heard = Instant::now();
            match &order {
                None | Some(Order::Finish) => break 'serving,
                Some(Order::Connect(host, remote, _)) if node.host == 0 => {
                    (node.host, timeout) = (*host, Duration::from_secs(remote.timeout))
                }
                Some(Order::Signal(None, signal)) => is_paused = *signal == libc::SIGSTOP,
                Some(_) => {}
            }
            order.into_iter().filter(|order| !matches!(order, Order::Heartbeat)).for_each(|order| node.obey(order));
        }
        if spoke.elapsed() >= HEARTBEAT {
            spoke = Instant::now();
            node.reports.push_back(Report::Heartbeat);
        }
        node.reports.drain(..).for_each(|report| reports.push(&protocol::encode(&report)));
    }
    node.obey(Order::Signal(None, libc::SIGKILL));
    node.finish();
    Ok(0)
}

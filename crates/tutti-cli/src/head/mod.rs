//! `mpiexec` itself, which decides everything. Nodes only carry out its orders and report.

mod deadlock;
mod endings;
mod folding;
mod profile;
mod requests;
mod symbols;
mod terminal;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::OsString;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use rustix::event::PollFlags;
use tutti_boot::RankMap;
use tutti_os::JobId;
use tutti_settings::{Assignment, Settings};

use self::deadlock::{Search, Wait};
use self::endings::Ending;
use self::profile::Profile;
use self::terminal::Terminal;
use crate::hosts::{self, Slots};
use crate::node::Node;
use crate::options::Options;
use crate::plan::{self, Hosts};
use crate::protocol::{Frame, HostId, Order, Remote, Report};
use crate::{Result, inspect, sys};

/// The status after `--timeout`, as with the command `timeout`.
const TIMED_OUT: u8 = 124;

struct Head {
    node: Node,
    terminal: Terminal,
    options: Options,
    settings: Settings,
    assignments: Vec<Assignment>,
    hosts: Hosts,
    uses_slurm: bool,
    jobs: HashMap<u64, JobState>,
    /// Those that run.
    ranks: BTreeMap<u64, RankState>,
    names: HashMap<String, String>,
    search: Search,
    /// What `--check` has found, with the ranks that have found it.
    findings: Vec<(u64, String, Vec<Frame>)>,
    profile: Profile,
    ending: Ending,
    /// The host that is ready for more standard input.
    hungry: Option<HostId>,
    input_host: HostId,
    survey: Option<Survey>,
    began: Instant,
    first_job: u64,
    first_size: u32,
}

#[derive(Default)]
struct JobState {
    /// The hosts that have not yet said whether its ranks have started.
    starting: HashSet<HostId>,
    /// The rank that waits to hear that.
    spawner: Option<u64>,
    is_spawned: bool,
    /// It could not be started, so the ends of its ranks mean nothing.
    is_cancelled: bool,
    has_called_init: bool,
    /// A rank that has ended without `MPI_Init`.
    absentee: Option<(u64, HostId)>,
}

#[derive(Default)]
struct RankState {
    host: HostId,
    is_inside: bool,
    has_left: bool,
    has_called_init: bool,
    card: Option<String>,
    wait: Option<Wait>,
    crash: Vec<Frame>,
}

/// A round of questions on what the ranks are doing.
struct Survey {
    began: Instant,
    answers: BTreeMap<u64, (u32, String)>,
    /// Who has asked. With nobody, the job has run out of time.
    askers: Vec<UnixStream>,
}

pub fn run(words: Vec<OsString>) -> Result<u8> {
    let mut options = Options::parse(words)?;
    if let Some(text) = &options.text {
        return crate::print(text);
    }
    options.timeout =
        options.timeout.or_else(|| std::env::var("MPIEXEC_TIMEOUT").ok()?.parse().ok().filter(|it| *it > 0.0));
    let mut assignments = tutti_settings::assignments().map_err(|error| error.message().to_owned())?;
    let passed = options.variables.iter().filter_map(|(name, value)| Assignment::of_variable(name, value));
    assignments.extend(passed.map(|it| it.1).chain(options.assignments.clone()));
    let (settings, mut terminal) =
        (Settings::with(&assignments).map_err(|error| error.message().to_owned())?, Terminal::new());
    assignments.iter().filter_map(Assignment::warning).for_each(|warning| terminal.say(&format!("warning: {warning}")));
    let allocation = if options.avoids_slurm { None } else { hosts::allocation()? };
    let (uses_slurm, own_name) = (allocation.is_some(), crate::host_name());
    let listed = Some(options.programs[0].hosts.clone()).filter(|hosts| !hosts.is_empty()).or(allocation);
    let default = listed.unwrap_or_else(|| vec![Slots { name: own_name.clone(), count: tutti_boot::usable_cpus() }]);
    let (hosts, node) = (Hosts { names: vec![own_name], default }, Node::new()?);
    let (jobs, ranks, names, search, findings, profile, ending, hungry, survey) = Default::default();
    let (input_host, began, first_job, first_size) = (0, Instant::now(), 0, 0);
    #[rustfmt::skip]
    let mut head = Head {
        node, terminal, options, settings, assignments, hosts, uses_slurm, jobs, ranks, names, search, findings, profile,
        ending, hungry, input_host, survey, began, first_job, first_size,
    };
    let job = plan::job(&head.options, &mut head.hosts, &head.assignments)?;
    (head.first_job, head.first_size) = (job.id, job.size);
    head.launch(job, 1, None);
    head.supervise();
    Ok(head.conclude())
}

impl Head {
    /// Hosts from number `known_hosts` on have no agent yet.
    fn launch(&mut self, job: crate::protocol::Job, known_hosts: usize, spawner: Option<u64>) {
        let shell = if self.uses_slurm {
            Vec::new()
        } else {
            self.settings.plm_ssh_agent.split_whitespace().map(String::from).collect()
        };
        let fanout = if self.uses_slurm { usize::MAX } else { self.settings.plm_fanout };
        if self.hosts.names.len() > known_hosts {
            let program = crate::prefix().join("bin/tutti").display().to_string();
            let remote = Remote { shell, program, fanout, timeout: self.settings.plm_host_timeout };
            self.node.obey(Order::Connect(0, remote, (0..).zip(self.hosts.names.clone()).skip(known_hosts).collect()));
        }
        let map = RankMap::parse(&job.map, job.size).expect("the plan has made it");
        for rank in 0..job.size {
            let host = job.hosts[map.node_of(rank) as usize];
            self.ranks
                .insert(JobId::from_bits(job.id).process(rank).to_bits(), RankState { host, ..RankState::default() });
            if job.reader == Some(rank) && host != 0 {
                (self.hungry, self.input_host) = (Some(host), host);
            }
        }
        let (starting, is_spawned) = (job.hosts.iter().copied().collect(), job.parent.is_some());
        self.jobs.insert(job.id, JobState { starting, spawner, is_spawned, ..JobState::default() });
        self.node.obey(Order::Start(job));
    }

    fn supervise(&mut self) {
        let (listener, stdin) = (inspect::listen(), std::io::stdin());
        loop {
            while let Some(report) = self.node.reports.pop_front() {
                self.take(report);
            }
            if !self.terminal.flush() {
                self.end(128 + libc::SIGPIPE as u8, String::new());
            }
            self.keep_time();
            if self.ranks.is_empty() || self.ending.has_given_up() {
                return;
            }
            let inputs = [
                listener.as_ref().map(AsFd::as_fd),
                self.hungry.filter(|_| terminal::may_read()).map(|_| stdin.as_fd()),
            ];
            let watched: Vec<_> =
                inputs.iter().flatten().map(|it| (*it, PollFlags::IN)).chain(self.terminal.interest()).collect();
            let has_timers = self.search.has_waits || self.ending.is_pending() || self.survey.is_some();
            let left = self
                .options
                .timeout
                .map(|limit| Duration::from_secs_f64(limit.min(1e9)).saturating_sub(self.began.elapsed()));
            let events = self.node.wait(
                &watched,
                left.into_iter().chain(has_timers.then_some(deadlock::TICK)).min(),
                self.terminal.is_full(),
            );
            let mut ready = events.ready.into_iter();
            let [is_asked, has_input] = inputs.map(|input| input.is_some() && ready.next() == Some(true));
            if let Some(asker) = listener.as_ref().filter(|_| is_asked).and_then(inspect::accept) {
                self.start_survey(Some(asker));
            }
            if let Some(host) = self.hungry.take_if(|_| has_input) {
                self.node.obey(Order::Input(host, terminal::read_input()));
            }
            events.signals.into_iter().for_each(|signal| self.signalled(signal));
        }
    }

    fn take(&mut self, report: Report) {
        match report {
            Report::Started(host, job, problem) => self.started(host, job, problem),
            Report::Output(is_error, bytes) => self.terminal.push(is_error, bytes),
            Report::Line(process, line, frames) => self.answer(process, &line, frames),
            Report::Exited(process, status) => {
                self.exited(process, std::os::unix::process::ExitStatusExt::from_raw(status))
            }
            Report::Surveyed(states) => self.survey.iter_mut().for_each(|it| {
                it.answers.extend(states.iter().map(|(process, pid, state)| (*process, (*pid, state.clone()))))
            }),
            Report::InputTaken => self.hungry = Some(self.input_host),
            Report::Lost(problem) => {
                self.end(1, problem);
                self.ending.give_up_within(Duration::from_millis(200));
            }
            Report::Heartbeat => {}
        }
    }

    fn signalled(&mut self, signal: i32) {
        match signal {
            libc::SIGUSR1 | libc::SIGUSR2 | libc::SIGCONT => self.node.obey(Order::Signal(None, signal)),
            libc::SIGTSTP => {
                self.node.obey(Order::Signal(None, libc::SIGSTOP));
                sys::send_signal(std::process::id(), libc::SIGSTOP);
            }
            _ => self.interrupt(signal),
        }
    }

    fn start_survey(&mut self, asker: Option<UnixStream>) {
        self.survey
            .get_or_insert_with(|| Survey { began: Instant::now(), answers: BTreeMap::new(), askers: Vec::new() })
            .askers
            .extend(asker);
        self.node.obey(Order::Survey);
    }

    fn keep_time(&mut self) {
        if self.options.timeout.take_if(|limit| self.began.elapsed().as_secs_f64() >= *limit).is_some() {
            self.start_survey(None);
            self.ending.is_out_of_time = true;
            self.node.reports.drain(..).collect::<Vec<_>>().into_iter().for_each(|report| self.take(report));
        }
        let is_complete =
            |it: &mut Survey| it.answers.len() >= self.ranks.len() || it.began.elapsed() > Duration::from_secs(2);
        if let Some(survey) = self.survey.take_if(is_complete) {
            let table = self.describe_ranks(&survey.answers);
            let summary = self.summary();
            survey.askers.into_iter().for_each(|asker| inspect::answer(asker, &summary, &table));
            if self.ending.is_out_of_time {
                self.end(TIMED_OUT, format!("the job has run out of its {:.0?}\n{table}", self.began.elapsed()));
            }
        }
        self.look_for_deadlock();
        if self.ending.is_overdue() {
            self.node.obey(Order::Signal(None, libc::SIGKILL));
        }
    }

    fn summary(&self) -> String {
        let command = self
            .options
            .programs
            .iter()
            .map(|it| it.program.words.join(" ".as_ref()))
            .collect::<Vec<_>>()
            .join(" : ".as_ref());
        let hosts: HashSet<HostId> = self.ranks.values().map(|rank| rank.host).collect();
        format!(
            "{:>6} {:>6} {:>7}s  {}",
            self.ranks.len(),
            hosts.len(),
            self.began.elapsed().as_secs(),
            command.display()
        )
        .replace('\n', " ")
    }

    /// Says all that is left to say, and gives the exit status.
    fn conclude(mut self) -> u8 {
        let mut status = self.explain_ending();
        if let Some(findings) = self.describe_findings() {
            self.terminal.say(&findings);
            status = status.max(1);
        }
        if self.settings.mpi_profile {
            self.terminal.say(&self.profile.table());
            if let Err(problem) = self.profile.write_timeline(&self.settings.mpi_profile_timeline) {
                self.terminal.say(&problem);
                status = status.max(1);
            }
        }
        self.node.finish();
        self.terminal.drain(status)
    }
}

//! The life of a launch: set it up, supervise it, and say how it has ended.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::os::unix::net::UnixListener;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags};
use tutti_boot::Stopwatch;
use tutti_settings::{Assignment, Settings};

use super::agents::{Agents, agent_program};
use super::folding::describe_findings;
use super::input::Input;
use super::jobs::Jobs;
use super::state::Head;
use super::terminal::Terminal;
use crate::diagnosis::profile;
use crate::error::{self, Result};
use crate::hosts::batch;
use crate::node::Node;
use crate::options::{self, Options};
use crate::plan::{Planner, Site};
use crate::protocol::{LeftoverTimes, Order, Report};
use crate::redirect::Method;
use crate::{inspect, installation};

/// How often the head looks at its timers while any is running.
const TICK: Duration = Duration::from_millis(100);
/// For so long after the last rank, a process that a rank has left in the background may still write output.
const WRITER_TIME: Duration = Duration::from_secs(5);
/// For so long after a launch has ended early, filters may pass on the ranks' last words.
const LAST_WORDS_TIME: Duration = Duration::from_secs(2);

/// The profiles of so many spawned jobs are shown.
const MAX_SPAWNED_PROFILES: usize = 4;

/// Runs a launch to its end, and gives the exit status. The caller's process becomes its guard, so this returns in
/// another, unless the options are refused.
pub fn run(options: Options) -> Result<u8> {
    let mut head = match Head::start(options)? {
        ControlFlow::Continue(head) => head,
        ControlFlow::Break(status) => return Ok(status),
    };
    let inspectors = inspect::listen();
    while !head.jobs.ranks.is_empty() && !head.ending.has_given_up(head.now()) {
        head.step(inspectors.as_ref());
    }
    head.start_finishing();
    while !head.node.has_finished() {
        head.step(None);
    }
    Ok(head.conclude())
}

/// All the parameters that have been set, weakest first. Those that stand for flags are applied to the options.
fn assignments(options: &mut Options, prefix: &Path) -> Result<Vec<Assignment>> {
    let mut assignments = tutti_settings::assignments(Some(prefix)).map_err(|error| error.message().to_owned())?;
    let passed = options.variables.changes().filter_map(|(name, value)| Assignment::of_variable(name, value));
    assignments.extend(passed);
    assignments.extend(options.assignments.clone());
    let defaults = options::apply_defaults(options, &assignments)?;
    Ok([defaults, assignments].concat())
}

/// Each rank would find the same, but reads only its own part of the record.
fn check_replay(settings: &Settings) -> Result {
    if settings.mpi_replay.is_empty() {
        return Ok(());
    }
    if !settings.mpi_record.is_empty() || settings.mpi_shuffle >= 0 {
        return Err("a replay can be neither recorded nor shuffled".into());
    }
    tutti_replay::verify(&settings.mpi_replay).map(drop)
}

impl Head {
    /// If the launch ends before it has a job, this gives the exit status, and has said why.
    fn start(mut options: Options) -> Result<ControlFlow<u8, Head>> {
        let assignments = assignments(&mut options, &installation::prefix())?;
        let settings = Settings::with(&assignments).map_err(|error| error.message().to_owned())?;
        for warning in assignments.iter().filter_map(Assignment::warning).chain(options.warnings.clone()) {
            error::report("mpiexec", &format!("warning: {warning}"));
        }
        check_replay(&settings)?;
        let allocation = if options.ignores_allocation { None } else { batch::allocation()? };
        // A program that starts its own ranks has no agent to run on other hosts.
        let allocation = allocation.filter(|_| agent_program().exists());
        let mut agents = Agents::new(&options, allocation.as_ref(), &settings);
        let site = Site {
            own_step_name: agents.own_step_name(&options, allocation.as_ref()),
            allocation: allocation.map(|allocation| allocation.hosts).unwrap_or_default(),
            redirect: Method::from_setting(settings.plm_redirect),
        };
        let input = Input::new();
        let mut node = Node::new()?;
        let mut planner = Planner::new(&options, site, assignments, node.inherited_signals())?;
        if let Err((status, problem)) = agents.measure(&mut node, &mut planner, &options, &settings) {
            error::report("mpiexec", &problem);
            return Ok(ControlFlow::Break(status));
        }
        if options.shows.allocation {
            error::report("mpiexec", &planner.describe_allocation(&options)?);
        }
        let mut job = planner.plan(&options)?;
        job.forwards_input |= input.is_in_background();
        let mut head = Head {
            options,
            settings,
            planner,
            agents,
            node,
            terminal: Terminal::default(),
            files: Default::default(),
            input,
            jobs: Jobs::new(&job),
            clock: Stopwatch::start(),
            began: Instant::now(),
            names: HashMap::new(),
            watched: Default::default(),
            exit_codes: Default::default(),
            has_warned_of_threads: false,
            search: Default::default(),
            standstill: Default::default(),
            survey: None,
            findings: Vec::new(),
            held_standstill: None,
            profiles: Default::default(),
            failures: Default::default(),
            signals: Default::default(),
            ending: Default::default(),
            is_finishing: false,
        };
        head.launch(job, None)?;
        head.react();
        Ok(ControlFlow::Continue(head))
    }

    /// Waits for something to happen, and sees to it.
    fn step(&mut self, inspectors: Option<&UnixListener>) {
        let input = self.input.readable().filter(|_| !self.is_finishing);
        let mut own = Vec::from_iter(self.terminal.interest());
        own.extend(inspectors.map(|listener| PollFd::new(listener, PollFlags::IN)));
        own.extend(input.map(|file| PollFd::from_borrowed_fd(file, PollFlags::IN)));
        let limit = self.longest_wait(input.is_some());
        let events = self.node.wait(own, limit, !self.terminal.is_full());
        if self.signals.is_suspended {
            self.clock.skip();
        } else {
            self.clock.read();
        }
        if let Some(asker) = inspectors.filter(|listener| events.ready.has(listener)).and_then(inspect::accept) {
            self.serve_inspector(asker);
        }
        if let Some(host) = self.input.host
            && input.is_some_and(|file| events.ready.has(file))
        {
            self.node.obey(Order::Input { host, bytes: self.input.read() });
        }
        for arrival in events.signals {
            self.handle_signal(arrival);
        }
        self.react();
    }

    fn longest_wait(&self, watches_input: bool) -> Option<Duration> {
        let has_timer = self.search.has_news
            || self.survey.is_some()
            || self.ending.has_begun()
            || self.signals.stop_at.is_some()
            || self.jobs.states.values().any(|job| job.kill_at.is_some())
            || self.terminal.holds_output()
            || self.input.is_pending() && !watches_input; // nothing tells of a return to the foreground
        let timeout = self.options.timeout.filter(|_| !self.signals.is_suspended);
        let until_timeout = timeout.map(|timeout| timeout.saturating_sub(self.now()).min(Stopwatch::LONGEST_GAP / 2));
        until_timeout.into_iter().chain(has_timer.then_some(TICK)).min()
    }

    /// Acts on the node's reports and on the timers.
    fn react(&mut self) {
        if !self.is_finishing {
            self.check_timeout();
        }
        while let Some(report) = self.node.reports.pop_front() {
            self.handle_report(report);
        }
        self.conclude_survey();
        self.look_for_hang();
        self.keep_signal_time();
        if !self.terminal.flush() && !self.is_interrupted() {
            self.end(128 + libc::SIGPIPE as u8, String::new());
        }
        self.kill_overdue();
    }

    fn handle_report(&mut self, report: Report) {
        match report {
            Report::Started { host, job, problem } => self.started(host, job, problem),
            Report::Placed { host, text } => {
                self.terminal.say(&format!("host {} {text}", self.planner.hosts.name(host)))
            }
            Report::Squeezed(text) => {
                if !std::mem::replace(&mut self.has_warned_of_threads, true) {
                    self.terminal.say(&format!("warning: {text}"));
                }
            }
            Report::Output { rank, stream, bytes } => {
                if !self.files.write(rank, stream, &bytes) || self.options.output.copies {
                    self.terminal.push(rank, stream, bytes);
                }
            }
            Report::Lookup(rank) => {
                self.watched.insert(rank);
                self.announce_address(rank);
            }
            Report::Request { rank, line } => self.handle_request(rank, &line),
            Report::Exited { rank, status } => self.exited(rank, ExitStatus::from_raw(status)),
            Report::Surveyed(rank, state) => {
                if let Some(survey) = &mut self.survey {
                    survey.answers.insert(rank, state);
                }
            }
            Report::InputTaken => self.input.is_wanted = true,
            Report::Interrupted(signal) => self.interrupt(signal),
            Report::Warning(text) => self.terminal.say(&format!("warning: {text}")),
            Report::Lost { hosts, problem } => self.lost(&hosts, problem),
            Report::Measured { .. } | Report::Finished | Report::Heartbeat => {}
        }
    }

    fn start_finishing(&mut self) {
        self.is_finishing = true;
        let times = if self.signals.is_forced {
            LeftoverTimes::default()
        } else if self.ending.has_begun() {
            LeftoverTimes { filters: LAST_WORDS_TIME, writers: Duration::ZERO }
        } else {
            let grace = Duration::from_secs(self.settings.plm_grace_time);
            LeftoverTimes { filters: grace.max(WRITER_TIME), writers: WRITER_TIME }
        };
        self.node.obey(Order::Finish(times));
    }

    /// Says whether the files could be written. They are of the first job.
    fn show_profiles(&mut self) -> bool {
        let first = self.profiles.remove(&self.jobs.first).unwrap_or_default();
        self.terminal.say(&profile::table(&first));
        for spawned in self.profiles.values().take(MAX_SPAWNED_PROFILES) {
            self.terminal.say(&format!("a spawned job's {}", profile::table(spawned)));
        }
        if let Some(more @ 1..) = self.profiles.len().checked_sub(MAX_SPAWNED_PROFILES) {
            self.terminal.say(&format!("spawned jobs whose profiles are not shown: {more}"));
        }
        let problems =
            profile::write_files(&first, &self.settings.mpi_profile_html, &self.settings.mpi_profile_timeline);
        for problem in &problems {
            self.terminal.say(problem);
        }
        problems.is_empty()
    }

    /// Says all that is left to say, and gives the exit status.
    fn conclude(mut self) -> u8 {
        let mut status = self.explain_ending();
        if !self.findings.is_empty() {
            self.terminal.say(&describe_findings(&self.jobs, &self.findings));
            if let Some(waits) = &self.held_standstill {
                self.terminal.say(waits);
            }
            status = status.max(1);
        }
        if (self.settings.mpi_profile || !self.profiles.is_empty()) && !self.show_profiles() {
            status = status.max(1);
        }
        for (host, codes) in &self.exit_codes {
            let codes = Vec::from_iter(codes.values().map(i32::to_string)).join(",");
            self.terminal.say(&format!("exit codes on host {}: {codes}", self.planner.hosts.name(*host)));
        }
        if let Some(problem) = &self.files.failure {
            self.terminal.say(problem);
            status = status.max(1);
        }
        drop(self.node);
        self.terminal.drain(status)
    }
}

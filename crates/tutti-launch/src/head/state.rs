//! All that the head keeps. The other modules of the head each give it one part of its behaviour.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use tutti_boot::Stopwatch;
use tutti_boot::stack::Stack;
use tutti_settings::Settings;

use super::agents::Agents;
use super::deadlock::Search;
use super::ending::{Cause, Ending};
use super::files::OutputFiles;
use super::folding::Finding;
use super::hang::Standstill;
use super::input::Input;
use super::jobs::Jobs;
use super::terminal::Terminal;
use crate::diagnosis::profile::Profile;
use crate::error::Result;
use crate::node::Node;
use crate::options::Options;
use crate::plan::Planner;
use crate::protocol::{HostId, Job, JobKey, Order, ProcessState, RankId};
use crate::sys::signals::SignalSet;

pub struct Head {
    pub options: Options,
    pub settings: Settings,
    pub planner: Planner,
    pub agents: Agents,
    pub node: Node,
    pub terminal: Terminal,
    pub files: OutputFiles,
    pub input: Input,
    pub jobs: Jobs,
    /// The job's clock, which stands still while the job is suspended.
    pub clock: Stopwatch,
    pub began: Instant,
    /// The ports that have been published, by name.
    pub names: HashMap<String, String>,
    /// The ranks whose addresses have been asked for.
    pub watched: HashSet<RankId>,
    /// Of the ranks on each host, if they are to be shown.
    pub exit_codes: BTreeMap<HostId, BTreeMap<RankId, i32>>,
    pub has_warned_of_threads: bool,
    pub search: Search,
    pub standstill: Standstill,
    pub survey: Option<Survey>,
    pub findings: Vec<Finding>,
    /// The waits at the first deadlock that a release may have ended.
    pub held_standstill: Option<String>,
    pub profiles: BTreeMap<JobKey, Profile>,
    pub failures: Failures,
    pub signals: SignalHistory,
    pub ending: Ending,
    /// Whether all ranks have ended, and only their leftovers are waited for.
    pub is_finishing: bool,
}

/// A round of questions on what the ranks are doing.
pub struct Survey {
    /// By the node's clock.
    pub deadline: Duration,
    pub answers: BTreeMap<RankId, ProcessState>,
    /// The answers of the ranks that are scripts.
    pub scripts: BTreeMap<RankId, Stack>,
    pub askers: Vec<UnixStream>,
    /// The `--timeout` that has run out, if that is why.
    pub expired_timeout: Option<Duration>,
}

/// The failures that the launch has outlived.
#[derive(Default)]
pub struct Failures {
    /// How many ranks have failed under `--with-ft`.
    pub announced: usize,
    /// Whether any rank has ended well.
    pub has_survivor: bool,
    /// The status of the first spawned job that has failed on its own.
    pub spawned_status: Option<u8>,
}

#[derive(Default)]
pub struct SignalHistory {
    /// The interrupts that have been passed on.
    pub interrupts: SignalSet,
    pub first_sigint: Option<Instant>,
    /// When to say that the ranks are being waited for, by the job's clock.
    pub remind_at: Option<Duration>,
    /// When the ranks' time for an interrupt ends, by the job's clock.
    pub grace_end: Option<Duration>,
    /// Whether the user will wait for nothing more.
    pub is_forced: bool,
    pub is_suspended: bool,
    /// When to stop the ranks that have handled SIGTSTP, by the node's clock.
    pub stop_at: Option<Duration>,
}

impl Head {
    pub fn now(&self) -> Duration {
        self.clock.elapsed()
    }

    /// Starts a job that the planner has made, and the agents that it needs.
    pub fn launch(&mut self, job: Job, spawner: Option<RankId>) -> Result {
        self.files.create(&self.options.output, &job, &self.planner.hosts)?;
        self.agents.connect(&mut self.node, &self.planner.hosts, &self.options, &self.settings)?;
        if self.search.round > 0 {
            self.announce_search();
        }
        self.jobs.add(&job, spawner);
        if let Some(rank) = job.reader.filter(|_| job.forwards_input) {
            self.input.host = Some(self.jobs.ranks[&RankId { job: job.id, rank }].host);
        }
        self.node.obey(Order::Start(job));
        Ok(())
    }

    /// The nodes answer ranks that report a wait, so they must know what to say.
    pub fn announce_search(&mut self) {
        let Search { round, releases, proofs, .. } = self.search;
        self.node.obey(Order::Search { round, releases, proofs });
    }

    /// Ends the launch at once.
    pub fn end(&mut self, status: u8, cause: String) {
        self.ending.schedule(self.now(), Cause::new(status, cause));
    }

    /// Whether ranks may be handling an interrupt, which no mishap is to cut short.
    pub fn is_interrupted(&self) -> bool {
        self.signals.grace_end.is_some()
    }
}

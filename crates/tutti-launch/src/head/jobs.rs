//! What the head knows of the jobs of a launch and of their ranks.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use tutti_boot::RankMap;
use tutti_boot::stack::Stack;

use super::deadlock::Wait;
use super::hang::Polling;
use crate::diagnosis::Sites;
use crate::protocol::{HostId, Job, JobKey, RankId};

pub struct Jobs {
    /// The one that the command line has asked for. The others are spawned.
    pub first: JobKey,
    pub first_size: u32,
    /// Whether that one is spawned too, by a process that has no launcher.
    pub first_is_spawned: bool,
    pub states: HashMap<JobKey, JobState>,
    pub sites: Sites,
    /// Those that run.
    pub ranks: BTreeMap<RankId, RankState>,
}

#[derive(Default)]
pub struct JobState {
    /// The hosts that have not yet said whether its ranks have started.
    pub starting: HashSet<HostId>,
    /// The rank that waits to hear that.
    pub spawner: Option<RankId>,
    pub is_spawned: bool,
    /// It could not be started, so the ends of its ranks mean nothing.
    pub is_cancelled: bool,
    pub has_called_init: bool,
    /// A rank that has ended without `MPI_Init`.
    pub absentee: Option<(RankId, HostId)>,
    /// It has failed, and the rest of the launch goes on.
    pub has_failed: bool,
    /// When its ranks are then killed.
    pub kill_at: Option<Duration>,
}

#[derive(Default)]
pub struct RankState {
    pub host: HostId,
    pub phase: Phase,
    pub has_called_init: bool,
    /// Its endpoint address, in hexadecimal.
    pub address: Option<String>,
    /// The other jobs that it is connected to.
    pub connections: Vec<JobKey>,
    pub wait: Option<Wait>,
    pub polling: Option<Polling>,
    pub crash: Stack,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Phase {
    #[default]
    Starting,
    Initialized,
    Finalized,
}

impl RankState {
    /// `now` is by the node's clock.
    pub fn polling(&self, now: Duration) -> Option<&Polling> {
        self.polling.as_ref().filter(|polling| now < polling.until && self.phase == Phase::Initialized)
    }
}

impl Jobs {
    /// It is still to be added.
    pub fn new(first: &Job) -> Jobs {
        Jobs {
            first: first.id,
            first_size: first.size,
            first_is_spawned: first.parent.is_some(),
            states: HashMap::new(),
            sites: Sites::default(),
            ranks: BTreeMap::new(),
        }
    }

    pub fn add(&mut self, job: &Job, spawner: Option<RankId>) {
        let map = RankMap::parse(&job.map, job.size).expect("the plan has made it");
        for rank in 0..job.size {
            let host = job.hosts[map.node_of(rank) as usize];
            let connections = spawner.iter().map(|spawner| spawner.job).collect();
            self.ranks.insert(RankId { job: job.id, rank }, RankState { host, connections, ..RankState::default() });
        }
        let starting = job.hosts.iter().copied().collect();
        self.states
            .insert(job.id, JobState { starting, spawner, is_spawned: job.parent.is_some(), ..JobState::default() });
    }

    pub fn state(&mut self, job: JobKey) -> &mut JobState {
        self.states.entry(job).or_default()
    }

    pub fn ranks_of(&self, job: JobKey) -> impl Iterator<Item = &RankState> {
        self.ranks.range(RankId::all_of(job)).map(|(_, rank)| rank)
    }

    pub fn forget_if_ended(&mut self, job: JobKey) {
        if self.ranks_of(job).next().is_none() && self.state(job).spawner.is_none() {
            self.states.remove(&job);
        }
    }

    /// Such as "ranks 0-3, 7". They are of one job, and in order.
    pub fn name(&self, ranks: &[RankId]) -> String {
        let name_run = |run: &[RankId]| match run {
            [first, .., last] => format!("{}-{}", first.rank, last.rank),
            _ => run[0].rank.to_string(),
        };
        let runs: Vec<String> = ranks.chunk_by(|before, after| before.rank + 1 == after.rank).map(name_run).collect();
        let noun = if ranks.len() > 1 { "ranks" } else { "rank" };
        let job = if ranks[0].job == self.first && !self.first_is_spawned { "" } else { " of a spawned job" };
        format!("{noun} {}{job}", runs.join(", "))
    }
}

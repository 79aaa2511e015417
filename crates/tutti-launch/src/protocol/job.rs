//! A job as the head has planned it, and the numbers of hosts, jobs and ranks.

use std::ffi::OsString;

use serde::{Deserialize, Serialize};

use crate::environment::Environment;
use crate::placement::Layout;
use crate::redirect::Method;
use crate::sys::signals::SignalState;

pub type HostId = u32;
/// The host that `mpiexec` runs on.
pub const HEAD_HOST: HostId = 0;

/// The bits of a `JobId`.
pub type JobKey = u64;

/// A rank of any job of the launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RankId {
    pub job: JobKey,
    pub rank: u32,
}

impl RankId {
    /// All that a job can have.
    pub fn all_of(job: JobKey) -> std::ops::RangeInclusive<RankId> {
        RankId { job, rank: 0 }..=RankId { job, rank: u32::MAX }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Job {
    pub id: JobKey,
    /// It counts the jobs of the launch from 1.
    pub number: u32,
    pub size: u32,
    /// A `RankMap`, as text.
    pub map: String,
    /// The host of each of its nodes.
    pub hosts: Vec<HostId>,
    pub programs: Vec<Program>,
    /// The head's, for the hosts that do not inherit it.
    pub environment: Environment,
    /// What the head was started with.
    pub signals: SignalState,
    /// `None` lets each host choose.
    pub redirect: Option<Method>,
    /// Zero if it is unknown.
    pub universe_size: u32,
    /// The port of the job that spawned it.
    pub parent: Option<String>,
    /// The rank that gets standard input.
    pub reader: Option<u32>,
    /// Whether the head reads that and passes it on. Otherwise the rank inherits it.
    pub forwards_input: bool,
    /// The pattern of what goes before each line of output.
    pub label: String,
    pub merges_streams: bool,
    pub shows_bindings: bool,
    /// Whether its ranks are only placed.
    pub is_dry_run: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Program {
    pub ranks: u32,
    /// The program and its arguments.
    pub words: Vec<OsString>,
    pub variables: Environment,
    pub folder: Option<OsString>,
    /// Where to look for the program before `PATH`.
    pub paths: Vec<OsString>,
    /// The name of the initial error handler.
    pub errhandler: Option<String>,
    pub layout: Layout,
    /// Zero leaves the ranks' GPUs alone.
    pub gpus_per_rank: u32,
}

//! What all teams of one process share.

use std::io::Write;
use std::sync::atomic::AtomicU32;
use std::sync::{Arc, Once, OnceLock};

use tutti_base::ProcessId;
use tutti_boot::RankMap;
use tutti_engine::{Engine, Group};
use tutti_settings::Settings;
use tutti_shm::Segment;
use tutti_vendor::Ucc;

use crate::select::{Component, stack};

/// A process's engine, and its place among the hosts of its job.
pub struct ProcessContext {
    pub engine: Engine,
    pub segment: Arc<Segment>,
    pub map: RankMap,
    /// The components in use, highest priority first.
    pub(crate) stack: Vec<Component>,
    /// A team that has a board uses it where it can, and does not say so.
    pub(crate) board_comes_first: bool,
    /// How many boards this process has mapped.
    pub(crate) boards: AtomicU32,
    pub(crate) ucc: OnceLock<Option<Arc<Ucc>>>,
    warning: Once,
}

impl ProcessContext {
    pub fn new(engine: Engine, segment: Arc<Segment>, map: RankMap) -> ProcessContext {
        let (stack, is_quiet) = (stack(&engine.config().settings), engine.config().settings.coll_base_verbose == 0);
        ProcessContext {
            // A team that fits on a board has no hierarchy.
            board_comes_first: is_quiet && stack.iter().find(|it| **it != Component::Han) == Some(&Component::Sm),
            stack,
            engine,
            segment,
            map,
            boards: 0.into(),
            ucc: OnceLock::new(),
            warning: Once::new(),
        }
    }

    #[inline]
    pub fn settings(&self) -> &Settings {
        &self.engine.config().settings
    }

    #[inline]
    pub fn me(&self) -> ProcessId {
        self.engine.config().me
    }

    /// The host of a process of this job.
    pub fn node_of(&self, process: ProcessId) -> Option<u32> {
        (process.job() == self.me().job()).then(|| self.map.node_of(process.rank()))
    }

    /// Whether all members have this process's segment.
    pub fn hosts(&self, group: &Group) -> bool {
        let here = self.node_of(self.me());
        group.processes().all(|process| self.node_of(process) == here)
    }

    /// A guess at whether a process has a core of this host.
    #[inline(never)]
    pub fn is_running(&self, process: ProcessId) -> bool {
        self.node_of(process) == self.node_of(self.me())
            && self.segment.station(self.map.local_index(process.rank())).is_running()
    }

    pub(crate) fn warn_once(&self, text: &str) {
        self.warning.call_once(|| say(&format!("warning: {text}")));
    }
}

pub(crate) fn say(text: &str) {
    let _ = std::io::stderr().write_all(format!("tutti: {text}\n").as_bytes());
}

//! What all groups of one process share.

use std::sync::atomic::AtomicU32;
use std::sync::{Arc, Once, OnceLock};

use tutti_base::{ProcessId, Result, error};
use tutti_boot::RankMap;
use tutti_engine::{Engine, Group, Membership, say};
use tutti_settings::Settings;
use tutti_vendor::Ucc;

use crate::args::Form;
use crate::rules::{Component, Rules};
use crate::signature::Signature;

/// A process's engine, and its place among the hosts of its job.
pub struct ProcessContext {
    pub engine: Engine,
    pub map: RankMap,
    pub(crate) rules: Rules,
    /// How many collective areas this process has mapped.
    pub(crate) areas: AtomicU32,
    pub(crate) ucc: OnceLock<Arc<Ucc>>,
    mismatch_warning: Once,
}

impl ProcessContext {
    pub fn new(engine: Engine, map: RankMap) -> Result<ProcessContext> {
        let rules = Rules::new(&engine.config().settings)?;
        Ok(ProcessContext { engine, map, rules, areas: 0.into(), ucc: OnceLock::new(), mismatch_warning: Once::new() })
    }

    #[inline]
    pub fn settings(&self) -> &Settings {
        &self.engine.config().settings
    }

    #[inline]
    pub fn me(&self) -> ProcessId {
        self.engine.config().me
    }

    /// Whether the settings ask for UCC.
    pub fn uses_ucc(&self) -> bool {
        self.rules.uses(Component::Ucc)
    }

    /// The host of a process of this job.
    pub fn node_of(&self, process: ProcessId) -> Option<u32> {
        (process.job() == self.me().job()).then(|| self.map.node_of(process.rank()))
    }

    /// The index of a process in this process's segment, if it has one.
    pub fn local_index(&self, process: ProcessId) -> Option<u32> {
        (self.node_of(process) == self.node_of(self.me())).then(|| self.map.local_index(process.rank()))
    }

    /// Whether all members have this process's segment.
    pub fn hosts(&self, group: &Group) -> bool {
        let here = self.node_of(self.me());
        group.processes().all(|process| self.node_of(process) == here)
    }

    /// A guess at whether a process has a core of this host.
    #[inline(never)]
    pub fn is_running(&self, process: ProcessId) -> bool {
        self.local_index(process).is_some_and(|index| self.engine.config().segment.control_block(index).is_running())
    }

    /// Reports that the call of `peer` is not this process's, or else says what this process has done instead.
    #[cold]
    pub(crate) fn mismatch(
        &self,
        within: &Membership,
        form: Form,
        ours: Result<Signature, &str>,
        theirs: Signature,
        peer: u32,
    ) -> Result {
        let me = self.me().rank();
        let peer = within.peers.process(peer).rank();
        let their_call = theirs.describe(form);
        let calls = match ours {
            Ok(ours) => format!("rank {me} called {}, but rank {peer} called {their_call}", ours.describe(form)),
            Err(instead) => format!("rank {peer} called {their_call}, but rank {me} {instead}"),
        };
        let text = format!("mismatched collectives: {calls}; all ranks must make the same calls in the same order");
        if self.settings().mpi_verdicts == "warn" {
            self.mismatch_warning.call_once(|| say(&format!("warning: {text}")));
            Ok(())
        } else if ours.is_ok_and(|ours| ours.differs_only_in_size(theirs)) {
            Err(error!(Truncate, "{text}"))
        } else {
            Err(error!(NotSame, "{text}"))
        }
    }
}

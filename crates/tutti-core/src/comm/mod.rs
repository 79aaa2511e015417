//! Communicators.

mod collective;
mod create;
mod p2p;
mod recovery;

use std::pin::pin;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, OnceLock};

pub use p2p::ReceiveFilter;
use rustc_hash::FxHashMap;
use tutti_base::Result;
use tutti_coll::{CollectiveGroup, poll_once};
use tutti_engine::{ContextId, Group, Outcome, Pattern};
use tutti_sys::Lock;

use self::recovery::Recovery;
use crate::directory::Contacts;
use crate::topology::{Neighbors, Topology};
use crate::{Request, Runtime};

pub struct Comm {
    team: Arc<CollectiveGroup>,
    runtime: Arc<Runtime>,
    topology: Option<Arc<Topology>>,
    pub(crate) neighbors: OnceLock<Box<Neighbors>>,
    pub(crate) contacts: Option<Contacts>,
    /// How many communicators have been made from this one.
    children: AtomicU64,
    recovery: Recovery,
    /// How many partitioned operations have been made, by direction, peer and tag.
    pub(crate) partitioned: Lock<FxHashMap<(bool, u32, u32), u64>>,
    name: Lock<String>,
}

/// Whom an operation depends on, and for what.
#[derive(Clone, Copy)]
pub(crate) enum Concern {
    Send {
        to: u32,
        tag: u32,
    },
    Receive(Pattern),
    Everybody,
    /// Only what no fault can stop.
    Nobody,
}

impl Comm {
    /// A communicator that descends from no other.
    pub(crate) fn root(runtime: &Arc<Runtime>, context: ContextId, group: Group, remote: Option<Group>) -> Arc<Comm> {
        Arc::new(Comm::of(runtime, CollectiveGroup::new(runtime.process.clone(), context, group, remote), None))
    }

    fn of(runtime: &Arc<Runtime>, team: CollectiveGroup, contacts: Option<Contacts>) -> Comm {
        let (topology, neighbors, children, recovery, partitioned, name) = Default::default();
        Comm {
            team: Arc::new(team),
            runtime: runtime.clone(),
            topology,
            neighbors,
            contacts,
            children,
            recovery,
            partitioned,
            name,
        }
    }

    #[inline(always)]
    pub fn collectives(&self) -> &Arc<CollectiveGroup> {
        &self.team
    }

    #[inline(always)]
    pub fn runtime(&self) -> &Arc<Runtime> {
        &self.runtime
    }

    #[inline(always)]
    pub fn rank(&self) -> u32 {
        self.team.rank()
    }

    #[inline(always)]
    pub fn size(&self) -> u32 {
        self.team.size()
    }

    #[inline]
    pub fn context(&self) -> ContextId {
        self.team.context()
    }

    #[inline]
    pub fn group(&self) -> &Group {
        self.team.group()
    }

    /// The group that ranks in calls refer to.
    #[inline]
    pub fn peers(&self) -> &Group {
        self.team.peers()
    }

    #[inline]
    pub fn remote_group(&self) -> Option<&Group> {
        self.team.remote()
    }

    #[inline]
    pub fn is_inter(&self) -> bool {
        self.team.is_inter()
    }

    pub fn is_on_one_host(&self) -> bool {
        self.team.is_on_one_host()
    }

    /// Whether a rank of the own group is known to have died.
    pub fn has_failed(&self, rank: u32) -> bool {
        self.runtime.faults.has_failed(self.team.group().process(rank))
    }

    pub fn topology(&self) -> Option<&Topology> {
        self.topology.as_deref()
    }

    pub fn name(&self) -> String {
        self.name.lock().clone()
    }

    pub fn set_name(&self, name: &str) {
        *self.name.lock() = name.into();
    }

    /// Runs a future in which all members take part, unless one fails or the communicator is revoked.
    #[inline(always)]
    pub fn block_on<T>(&self, future: impl Future<Output = Result<T>>) -> Result<T> {
        self.block_for(Concern::Everybody, future)
    }

    #[inline(always)]
    pub(crate) fn block_for<T>(&self, concern: Concern, future: impl Future<Output = Result<T>>) -> Result<T> {
        self.check(concern)?;
        let mut future = pin!(future);
        let poll = || poll_once(future.as_mut()).or_else(|| self.check(concern).err().map(Err));
        self.runtime.wait(|| self.describe(concern), poll)
    }

    /// As [`Comm::block_on`], in the background. The future must not hold a communicator.
    pub fn start(
        self: &Arc<Self>,
        runs_user_code: bool,
        future: impl Future<Output = Result<Outcome>> + Send + 'static,
    ) -> Request {
        Request::task(self, Concern::Everybody, runs_user_code, future)
    }

    /// Ranks are given as in the job, like those of the launcher's reports.
    #[cold]
    pub(crate) fn describe(&self, concern: Concern) -> String {
        let peer = |rank| match self.team.peers().process(rank) {
            process if process.job() == self.team.process().me().job() => format!("rank {}", process.rank()),
            process => format!("rank {} of another job", process.rank()),
        };
        let name = Some(self.name()).filter(|name| !name.is_empty());
        let name = name.unwrap_or_else(|| format!("an unnamed communicator of {} ranks", self.size()));
        match concern {
            Concern::Send { to, tag } => format!("to {} with tag {tag} on {name}", peer(to)),
            Concern::Receive(pattern) => {
                let tag = pattern.tag().map_or("any tag".into(), |tag| format!("tag {tag}"));
                format!("from {} with {tag} on {name}", pattern.source().map_or("any rank".into(), peer))
            }
            Concern::Everybody | Concern::Nobody => format!("on {name}"),
        }
    }
}

//! What a communicator holds, and how a call on it waits.

use std::pin::pin;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;
use tutti_base::{Class, Error, Instrument, ProcessId, Result, ensure, error};
use tutti_coll::{Call, CollectiveGroup};
use tutti_engine::{ContextId, Group, Membership, Pattern, poll_once};
use tutti_sys::Lock;

use crate::check_state::Shadow;
use crate::directory::Label;
use crate::faults::failure;
use crate::group;
use crate::profile::{self, Awaited};
use crate::resolver::Contacts;
use crate::runtime::Runtime;
use crate::topology::{Neighbors, Topology};

pub struct Comm {
    pub(super) membership: Membership,
    pub(super) collectives: Arc<CollectiveGroup>,
    pub(super) runtime: Arc<Runtime>,
    pub(super) topology: Option<Arc<Topology>>,
    pub(super) neighbors: OnceLock<Box<Neighbors>>,
    pub(crate) contacts: Option<Contacts>,
    /// How many communicators have been made from this one.
    pub(super) children: AtomicU64,
    pub(super) recovery: Recovery,
    /// How many partitioned operations have been made, by direction, peer and tag.
    pub(crate) partitioned: Lock<FxHashMap<(bool, u32, u32), u64>>,
    pub(super) label: Lock<Label>,
    /// `None` if `--check` cannot compare its calls.
    pub(super) shadow: OnceLock<Option<Arc<Shadow>>>,
}

#[derive(Default)]
pub(super) struct Recovery {
    /// How many of the failed members the program has acknowledged.
    pub(super) acknowledged: AtomicU32,
    pub(super) agreements: AtomicU32,
    has_spread_revocation: AtomicBool,
}

/// Whom an operation depends on, and for what.
#[derive(Clone, Copy)]
pub(crate) enum Concern {
    Send {
        to: u32,
        tag: u32,
    },
    Receive(Pattern),
    /// One rank, for something other than a message of the program's.
    Peer(u32),
    Everybody,
    /// Everybody, in a collective that goes on in the background.
    Collective(Call),
    /// Only what no fault can stop.
    Nobody,
}

impl Comm {
    /// A communicator that descends from no other.
    pub(crate) fn root(runtime: &Arc<Runtime>, context: ContextId, group: Group) -> Arc<Comm> {
        Arc::new(Comm::of(runtime, CollectiveGroup::new(runtime.process.clone(), context, group, None), None))
    }

    pub(crate) fn of(runtime: &Arc<Runtime>, collectives: CollectiveGroup, contacts: Option<Contacts>) -> Comm {
        runtime.directory.add(collectives.membership());
        Comm {
            membership: collectives.membership().clone(),
            collectives: Arc::new(collectives),
            runtime: runtime.clone(),
            topology: None,
            neighbors: OnceLock::new(),
            contacts,
            children: 0.into(),
            recovery: Recovery::default(),
            partitioned: Lock::default(),
            label: Lock::default(),
            shadow: OnceLock::new(),
        }
    }

    #[inline(always)]
    pub fn collectives(&self) -> &Arc<CollectiveGroup> {
        &self.collectives
    }

    #[inline(always)]
    pub fn runtime(&self) -> &Arc<Runtime> {
        &self.runtime
    }

    #[inline(always)]
    pub fn rank(&self) -> u32 {
        self.membership.rank
    }

    #[inline(always)]
    pub fn size(&self) -> u32 {
        self.membership.size()
    }

    #[inline]
    pub fn context(&self) -> ContextId {
        self.membership.context
    }

    #[inline]
    pub fn group(&self) -> &Group {
        &self.membership.group
    }

    /// The group that ranks in calls refer to.
    #[inline]
    pub fn peers(&self) -> &Group {
        &self.membership.peers
    }

    #[inline]
    pub fn remote_group(&self) -> Option<&Group> {
        self.membership.remote_group()
    }

    #[inline]
    pub fn is_inter(&self) -> bool {
        self.membership.is_inter
    }

    pub fn is_on_one_host(&self) -> bool {
        self.collectives.is_on_one_host()
    }

    pub fn topology(&self) -> Option<&Topology> {
        self.topology.as_deref()
    }

    /// The one that it was given.
    pub fn name(&self) -> String {
        if let Label::Named(name) = &*self.label.lock() { name.clone() } else { String::new() }
    }

    pub fn set_name(&self, name: &str) {
        self.set_label(if name.is_empty() { Label::Unnamed } else { Label::Named(name.into()) });
    }

    /// Marks it as the library's own, for such a thing as "a window". One that is made from another such serves the same.
    pub fn set_purpose(&self, what: &str, parent: &Comm) {
        let inherited = parent.label.lock().clone();
        self.set_label(if let Label::Serving(_) = inherited { inherited } else { Label::Serving(what.into()) });
    }

    pub(super) fn is_serving(&self) -> bool {
        matches!(*self.label.lock(), Label::Serving(_))
    }

    fn set_label(&self, label: Label) {
        self.runtime.directory.relabel(self.context(), &label);
        *self.label.lock() = label;
    }

    /// What a report calls it.
    pub fn title(&self) -> String {
        let label = self.label.lock().clone();
        self.runtime.directory.title(self.context(), &label, self.size())
    }

    /// What a report calls one of its peers, such as "rank 3".
    pub fn name_of(&self, peer: u32) -> String {
        self.runtime.directory.name_of(self.peers().process(peer))
    }

    /// Runs a future in which all members take part, unless one fails or the communicator is revoked.
    #[inline(always)]
    pub fn block_on<T>(&self, future: impl Future<Output = Result<T>>) -> Result<T> {
        self.block_on_described(|| self.describe(Concern::Everybody), future)
    }

    #[inline(always)]
    pub(super) fn block_on_described<T>(
        &self,
        describe: impl Fn() -> String,
        future: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        self.check(Concern::Everybody)?;
        let mut future = pin!(future);
        let poll = || poll_once(future.as_mut()).or_else(|| self.check(Concern::Everybody).err().map(Err));
        self.runtime.wait(describe, poll)
    }

    /// Polls until there is a result, unless `rank` fails or the communicator is revoked.
    #[inline(always)]
    pub fn wait_for_peer<T>(&self, rank: u32, mut poll: impl FnMut() -> Option<T>) -> Result<T> {
        let poll = || poll().map(Ok).or_else(|| self.check_peer(rank).err().map(Err));
        self.runtime.wait(|| self.describe(Concern::Peer(rank)), poll)
    }

    #[cold]
    pub(crate) fn describe(&self, concern: Concern) -> String {
        let peer = |rank| self.name_of(rank);
        let name = self.title();
        match concern {
            Concern::Send { to, tag } => format!("to {} with tag {tag} on {name}", peer(to)),
            Concern::Receive(pattern) => {
                let tag = pattern.tag().map_or("any tag".into(), |tag| format!("tag {tag}"));
                format!("from {} with {tag} on {name}", pattern.source().map_or("any rank".into(), peer))
            }
            Concern::Peer(rank) => format!("for {} on {name}", peer(rank)),
            Concern::Collective(call) => format!("for {call} on {name}"),
            Concern::Everybody | Concern::Nobody => format!("on {name}"),
        }
    }
}

/// What is known of faults.
impl Comm {
    /// Fails if a known fault keeps an operation from completing.
    #[inline(always)]
    pub(crate) fn check(&self, concern: Concern) -> Result {
        if self.runtime.faults.needs_look() { self.look_closely(concern) } else { Ok(()) }
    }

    #[cold]
    fn look_closely(&self, concern: Concern) -> Result {
        if Instrument::Profile.is_on() {
            let process = |rank| self.peers().process(rank);
            match concern {
                Concern::Send { to, .. } => profile::note_pending(Some(process(to))),
                Concern::Receive(pattern) => profile::note_pending(pattern.source().map(process)),
                Concern::Collective(_) => profile::note_pending(None),
                Concern::Peer(_) | Concern::Everybody | Concern::Nobody => {}
            }
        }
        self.check_faults(concern)
    }

    /// As [`Comm::check`], before a send starts.
    #[cold]
    pub(super) fn check_send(&self, to: u32, tag: u32, len: usize) -> Result {
        if Instrument::Profile.is_on() {
            profile::note_send(self.peers().process(to), len);
        }
        self.check_faults(Concern::Send { to, tag })
    }

    /// Tells a profile that an operation has ended. `source` is that of its outcome.
    #[inline(always)]
    pub(super) fn note_completion(&self, concern: &Concern, source: u32) {
        if Instrument::Profile.is_on() {
            self.blame(*concern, source);
        }
    }

    #[cold]
    fn blame(&self, concern: Concern, source: u32) {
        let peer = match concern {
            Concern::Send { to: rank, .. } | Concern::Peer(rank) => Some(rank),
            Concern::Receive(_) => Some(source).filter(|rank| *rank < self.peers().size()),
            Concern::Collective(call) => {
                let awaited =
                    call.immediate_number().map(|number| Awaited::Collective(self.collectives.context(), number));
                return profile::note_completion(awaited.unwrap_or(Awaited::Unknown));
            }
            Concern::Everybody | Concern::Nobody => None,
        };
        profile::note_completion(peer.map_or(Awaited::Unknown, |rank| Awaited::Process(self.peers().process(rank))));
    }

    /// Fails if `rank` is known to have died, or the communicator is revoked.
    #[inline(always)]
    pub fn check_peer(&self, rank: u32) -> Result {
        self.check(Concern::Peer(rank))
    }

    /// As [`Comm::check`], for a call that leaves nothing pending.
    #[inline(always)]
    pub(crate) fn check_blocking(&self, concern: Concern) -> Result {
        self.check(concern).map_err(|error| match error.class() {
            Class::ProcFailedPending => Error::new(Class::ProcFailed, error.message()),
            _ => error,
        })
    }

    #[cold]
    fn check_faults(&self, concern: Concern) -> Result {
        let faults = &self.runtime.faults;
        let if_failed = |rank| Some(self.peers().process(rank)).filter(|process| faults.has_failed(*process));
        let failed = match concern {
            Concern::Nobody => return Ok(()),
            _ if !faults.any() => return Ok(()),
            _ if self.is_revoked() => return Err(error!(Revoked, "the communicator has been revoked")),
            Concern::Send { to: rank, .. } | Concern::Peer(rank) => if_failed(rank),
            Concern::Receive(pattern) if pattern.source().is_some() => pattern.source().and_then(if_failed),
            Concern::Receive(_) => {
                let is_clear = self.failed().size() == self.recovery.acknowledged.load(Relaxed);
                ensure!(is_clear, ProcFailedPending, "a possible sender has failed; see MPIX_Comm_ack_failed");
                None
            }
            Concern::Everybody | Concern::Collective(_) => {
                faults.failed().into_iter().find(|process| self.includes(*process))
            }
        };
        failed.map_or(Ok(()), |process| Err(failure(process)))
    }

    /// Whether a rank of the own group is known to have died.
    pub fn has_failed(&self, rank: u32) -> bool {
        self.runtime.faults.has_failed(self.group().process(rank))
    }

    /// The members that are known to have failed. Later ones are added at the end.
    pub fn failed(&self) -> Group {
        self.runtime.faults.failed().into_iter().filter(|process| self.includes(*process)).collect()
    }

    /// Whoever notices a revocation tells all others, since its author may have died half way.
    pub fn is_revoked(&self) -> bool {
        let faults = &self.runtime.faults;
        let is_revoked = faults.is_revoked(self.context());
        if is_revoked && !self.recovery.has_spread_revocation.swap(true, Relaxed) {
            for process in self.everybody().processes() {
                if process != self.runtime.process.me() && !faults.has_failed(process) {
                    self.runtime.engine().revoke(process, self.context());
                }
            }
        }
        is_revoked
    }

    /// Both groups, in an order on which they agree.
    pub fn everybody(&self) -> Group {
        match self.remote_group() {
            None => self.group().clone(),
            Some(remote) if self.group().process(0) < remote.process(0) => group::union(self.group(), remote),
            Some(remote) => group::union(remote, self.group()),
        }
    }

    fn includes(&self, process: ProcessId) -> bool {
        self.group().rank_of(process).is_some() || self.peers().rank_of(process).is_some()
    }
}

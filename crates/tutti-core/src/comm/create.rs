//! Making communicators. Members compute a new context from what they share.
//!
//! No rank leaves a blocking constructor before all have entered it. The standard does not ask for that, but programs
//! such as DOLFINx rely on it, as it holds in Open MPI and MPICH.

use std::hash::{BuildHasher, Hash};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxBuildHasher;
use tutti_base::{Result, ensure};
use tutti_coll::{CollectiveGroup, Occasion};
use tutti_datatype::Op;
use tutti_engine::{ContextId, Group};

use super::state::{Comm, Concern};
use crate::environment::random_bytes;
use crate::meeting::{compare_networks, needs_network};
use crate::resolver::Contacts;
use crate::runtime::Runtime;
use crate::topology::Topology;
use crate::{group, internal_messages};

impl Comm {
    /// Successive children get different lanes, so that threads on them share nothing.
    pub fn next_context(&self) -> ContextId {
        let count = self.children.load(Relaxed) + 1;
        self.children.store(count, Relaxed);
        self.context().derive(count).on_lane(self.context().lane() + count as usize)
    }

    pub(super) fn child(&self, context: ContextId, group: Group, remote: Option<Group>) -> Comm {
        let collectives = CollectiveGroup::new(self.runtime.process.clone(), context, group, remote);
        Comm::of(&self.runtime, collectives, self.contacts.clone())
    }

    pub fn duplicate(self: &Arc<Self>) -> Result<Arc<Comm>> {
        let copy = self.duplicate_locally()?;
        self.synchronize(Occasion::Duplicate)?;
        Ok(copy)
    }

    /// A duplicate that is made without waiting. All members must still ask for it, in the same order.
    pub fn duplicate_locally(&self) -> Result<Arc<Comm>> {
        self.check(Concern::Everybody)?;
        let copy = Comm::of(&self.runtime, self.collectives.duplicate(self.next_context()), self.contacts.clone());
        Ok(Arc::new(Comm { topology: self.topology.clone(), ..copy }))
    }

    /// Every member calls this, with a part of the group. Parts that differ share no process.
    pub fn subset(self: &Arc<Self>, group: Group, topology: Option<Topology>) -> Result<Option<Arc<Comm>>> {
        let context = self.next_context();
        self.synchronize(Occasion::Constructor)?;
        if group.rank_of(self.runtime.process.me()).is_none() {
            return Ok(None);
        }
        Ok(Some(Arc::new(Comm { topology: topology.map(Arc::new), ..self.child(context, group, None) })))
    }

    pub fn create(self: &Arc<Self>, group: &Group) -> Result<Option<Arc<Comm>>> {
        self.check_includes(group)?;
        self.check_call("MPI_Comm_create", || vec![self.group_argument(group)]);
        if !self.is_inter() {
            return self.subset(group.clone(), None);
        }
        let rank = group.rank_of(self.runtime.process.me());
        self.split(rank.map(|_| 0), rank.unwrap_or_default().into())
    }

    /// Members of one colour form a communicator, ordered by key and then by rank.
    pub fn split(&self, colour: Option<u64>, key: i64) -> Result<Option<Arc<Comm>>> {
        self.check_call("MPI_Comm_split", Vec::new);
        let context = self.next_context();
        let own_colour = colour.map_or(0, |colour| colour + 1);
        let of_own_colour = |among: &CollectiveGroup| -> Result<Group> {
            let all = self.block_on(internal_messages::allgather(among, [own_colour, key as u64]))?;
            let mut members: Vec<(i64, u32)> = (0..)
                .zip(all)
                .filter(|(_, [colour, _])| *colour == own_colour)
                .map(|(rank, [_, key])| (key as i64, rank))
                .collect();
            members.sort_unstable();
            Ok(members.into_iter().map(|(_, rank)| among.peers().process(rank)).collect())
        };
        let group = of_own_colour(self.collectives.local().unwrap_or(&self.collectives))?;
        let remote = self.is_inter().then(|| of_own_colour(&self.collectives)).transpose()?;
        let exists = colour.is_some() && remote.as_ref().is_none_or(|remote| remote.size() > 0);
        Ok(exists.then(|| Arc::new(self.child(context, group, remote))))
    }

    /// Only the members of `group` call this.
    pub fn create_group(&self, group: &Group, tag: u32) -> Result<Option<Arc<Comm>>> {
        self.check_includes(group)?;
        Comm::convene(&self.runtime, meeting_context(self.context(), tag, group), group, self.contacts.clone(), false)
    }

    pub fn from_group(runtime: &Arc<Runtime>, group: &Group, tag: &str) -> Result<Option<Arc<Comm>>> {
        Comm::convene(runtime, meeting_context(ContextId::from_seed(0), tag, group), group, None, true)
    }

    /// The same group may meet in the same context again, so its members draw a new one together.
    fn convene(
        runtime: &Arc<Runtime>,
        context: ContextId,
        group: &Group,
        contacts: Option<Contacts>,
        is_new: bool,
    ) -> Result<Option<Arc<Comm>>> {
        if group.rank_of(runtime.process.me()).is_none() {
            return Ok(None);
        }
        let members = CollectiveGroup::for_first_contact(runtime.process.clone(), context, group.clone());
        let meeting = Comm::of(runtime, members, contacts);
        let [seed] = meeting.block_on(internal_messages::allreduce(&meeting.collectives, Op::Bxor, [random_seed()]))?;
        // A group from a communicator has been compared as part of that.
        let has_network_lanes = if is_new && needs_network(runtime, &meeting.collectives) {
            meeting.block_on(compare_networks(runtime, &meeting.collectives))?
        } else {
            context.has_network_lanes()
        };
        Ok(Some(Arc::new(meeting.child(
            seeded_context(seed).with_network_lanes(has_network_lanes),
            group.clone(),
            None,
        ))))
    }

    fn check_includes(&self, group: &Group) -> Result {
        ensure!(group::includes(self.group(), group), Group, "the group has processes that the communicator lacks");
        Ok(())
    }
}

pub(super) fn random_seed() -> u64 {
    u64::from_ne_bytes(random_bytes())
}

/// A context with its lane as random as the rest.
pub(super) fn seeded_context(seed: u64) -> ContextId {
    ContextId::from_seed(seed).on_lane(seed as usize)
}

/// The context in which a group that has no communicator yet can talk.
pub(super) fn meeting_context(base: ContextId, tag: impl Hash, group: &Group) -> ContextId {
    let tagged = base.derive(FxBuildHasher.hash_one(tag));
    group.processes().fold(tagged, |context, process| context.derive(process.to_bits())).on_lane(0)
}

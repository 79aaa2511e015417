//! The processes that make collective calls together, and the state that their components keep.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, OnceLock};

use tutti_engine::{ContextId, Group, Membership};
use tutti_shm::Locality;
use tutti_vendor::UccTeam;

use crate::area::Area;
use crate::args::Form;
use crate::chunking::MAX_MEMBERS;
use crate::layout::Layout;
use crate::process::ProcessContext;
use crate::rules::Component;
use crate::sequencer::Sequencer;

/// A group of up to so many ranks of one host gains too little from levels to pay for their rounds.
pub const FLAT_ON_HOST: u32 = 16;

/// One process's view of a communicator. Only one thread at a time may start a collective on it.
///
/// It owns its components' state, and no component refers to another, so they can be dropped in any order.
pub struct CollectiveGroup {
    membership: Membership,
    process: Arc<ProcessContext>,
    /// In an intercommunicator, this group alone.
    local: Option<Box<CollectiveGroup>>,
    is_on_one_host: bool,
    /// All members have started MPI, and so have published where on their hosts they run.
    have_all_started: bool,
    /// How many calls of each form have been made.
    calls: [AtomicU32; 3],
    /// Duplicates share it.
    layout: Arc<OnceLock<Option<Arc<Layout>>>>,
    subgroups: OnceLock<Option<Box<Subgroups>>>,
    pub(crate) components: Components,
}

/// What the members set up together, after their first calls.
#[derive(Default)]
pub(crate) struct Components {
    /// The program's blocking calls, until that has been done.
    pub(crate) early_calls: AtomicU32,
    pub(crate) areas: OnceLock<Box<Areas>>,
    /// This group or one of its subgroups has areas.
    pub(crate) uses_areas: AtomicBool,
    pub(crate) sequencer: Sequencer,
    pub(crate) ucc: OnceLock<UccTeam>,
}

/// Persistent calls may start in any order, so they have none.
pub(crate) struct Areas {
    pub(crate) blocking: Area,
    pub(crate) immediate: Area,
    /// Selection would choose them for every short call, and nobody wants to hear of that.
    pub(crate) are_preferred: bool,
}

/// Every member derives the same ones, with no talk.
pub(crate) struct Subgroups {
    pub(crate) layout: Arc<Layout>,
    pub(crate) inner: CollectiveGroup,
    pub(crate) leaders: Option<CollectiveGroup>,
}

impl CollectiveGroup {
    /// This process must be in `group`, and all members must have started MPI.
    pub fn new(
        process: Arc<ProcessContext>,
        context: ContextId,
        group: Group,
        remote: Option<Group>,
    ) -> CollectiveGroup {
        let is_on_one_host = process.hosts(&group) && remote.as_ref().is_none_or(|remote| process.hosts(remote));
        let membership = Membership::new(process.me(), context, group, remote);
        CollectiveGroup::assemble(process, membership, is_on_one_host, Arc::default())
    }

    /// For members that meet for the first time, so that some may not have started MPI yet.
    pub fn for_first_contact(process: Arc<ProcessContext>, context: ContextId, group: Group) -> CollectiveGroup {
        CollectiveGroup { have_all_started: false, ..CollectiveGroup::new(process, context, group, None) }
    }

    /// The same processes in another context.
    pub fn duplicate(&self, context: ContextId) -> CollectiveGroup {
        let membership = Membership { context, ..self.membership.clone() };
        CollectiveGroup::assemble(self.process.clone(), membership, self.is_on_one_host, self.layout.clone())
    }

    fn assemble(
        process: Arc<ProcessContext>,
        mut membership: Membership,
        is_on_one_host: bool,
        layout: Arc<OnceLock<Option<Arc<Layout>>>>,
    ) -> CollectiveGroup {
        if !(is_on_one_host && process.settings().btl.allows("sm") || membership.context.has_network_lanes()) {
            membership.context = membership.context.on_lane(0);
        }
        let local = membership.is_inter.then(|| {
            let context = membership.context.derive(membership.group.process(0).to_bits());
            Box::new(CollectiveGroup::new(process.clone(), context, membership.group.clone(), None))
        });
        CollectiveGroup {
            membership,
            process,
            local,
            is_on_one_host,
            have_all_started: true,
            calls: Default::default(),
            layout,
            subgroups: OnceLock::new(),
            components: Components::default(),
        }
    }

    /// Gives the number of earlier calls of this form.
    #[inline(always)]
    pub(crate) fn count_call(&self, form: Form) -> u32 {
        let count = self.calls[form as usize].load(Relaxed);
        self.calls[form as usize].store(count.wrapping_add(1), Relaxed);
        count
    }

    pub(crate) fn calls_made(&self, form: Form) -> u32 {
        self.calls[form as usize].load(Relaxed)
    }

    #[inline(always)]
    pub(crate) fn preferred_area(&self) -> Option<&Area> {
        self.components.areas.get().filter(|areas| areas.are_preferred).map(|areas| &areas.blocking)
    }

    #[inline]
    pub(crate) fn subgroups(&self) -> Option<&Subgroups> {
        self.subgroups.get_or_init(|| self.make_subgroups()).as_deref()
    }

    fn make_subgroups(&self) -> Option<Box<Subgroups>> {
        let layout = self.layout.get_or_init(|| self.find_layout().map(Arc::new)).clone()?;
        let subgroup = |salt: u64, ranks: &mut dyn Iterator<Item = u32>| {
            let members = ranks.map(|rank| self.group().process(rank)).collect();
            let group = CollectiveGroup::new(self.process.clone(), self.context().derive(!salt), members, None);
            CollectiveGroup { have_all_started: self.have_all_started, ..group }
        };
        let place = layout.place(self.rank());
        let inner = subgroup(1 + u64::from(place.node), &mut layout.members(place.node));
        let leaders = (place.index == 0).then(|| subgroup(0, &mut (0..layout.nodes()).map(|node| layout.leader(node))));
        Some(Box::new(Subgroups { layout, inner, leaders }))
    }

    /// Divides the group by hosts, or else by NUMA domains, by caches, or into parts that an area can serve.
    fn find_layout(&self) -> Option<Layout> {
        let process = &self.process;
        let size = self.size();
        let member = |rank: u32| self.group().process(rank);
        if self.is_inter() || !process.rules.uses(Component::Han) {
            return None;
        }
        if !self.is_on_one_host {
            let is_one_job = self.group().processes().all(|member| member.job() == process.me().job());
            return is_one_job.then(|| Layout::by_key(size, true, |rank| process.node_of(member(rank)))).flatten();
        }
        if size <= FLAT_ON_HOST || !self.shares_memory() {
            return None;
        }
        let locality = |rank: u32| {
            let published = process.engine.config().segment.locality(process.map.local_index(member(rank).rank()));
            if self.have_all_started { published.unwrap_or_default() } else { Locality::default() }
        };
        let areas = if process.rules.uses(Component::Sm) { size.div_ceil(MAX_MEMBERS) } else { 1 };
        Layout::by_key(size, false, |rank| locality(rank).numa_node)
            .or_else(|| Layout::by_key(size, false, |rank| locality(rank).cache))
            .or_else(|| Layout::by_key(size, false, |rank| rank / size.div_ceil(areas)))
    }

    /// Whether all its messages go through shared memory.
    pub fn shares_memory(&self) -> bool {
        self.is_on_one_host && self.process.settings().btl.allows("sm")
    }

    #[inline]
    pub fn process(&self) -> &Arc<ProcessContext> {
        &self.process
    }

    #[inline]
    pub fn membership(&self) -> &Membership {
        &self.membership
    }

    #[inline]
    pub fn context(&self) -> ContextId {
        self.membership.context
    }

    #[inline]
    pub fn group(&self) -> &Group {
        &self.membership.group
    }

    #[inline]
    pub fn rank(&self) -> u32 {
        self.membership.rank
    }

    #[inline]
    pub fn size(&self) -> u32 {
        self.membership.size()
    }

    /// The group that ranks in calls refer to.
    #[inline]
    pub fn peers(&self) -> &Group {
        &self.membership.peers
    }

    #[inline]
    pub fn is_inter(&self) -> bool {
        self.membership.is_inter
    }

    /// This group of an intercommunicator.
    #[inline]
    pub fn local(&self) -> Option<&CollectiveGroup> {
        self.local.as_deref()
    }

    pub fn is_on_one_host(&self) -> bool {
        self.is_on_one_host
    }
}

//! The processes that make collective calls together, and the state that their components keep.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use tutti_base::Result;
use tutti_datatype::{Basic, Op, Reducer};
use tutti_engine::{Channel, ContextId, Group, MAX_TAG, Pattern};
use tutti_mem::Region;
use tutti_vendor::UccTeam;

use crate::board::SharedBoard;
use crate::call::{Call, Form};
use crate::collective::{Collective, Reduction};
use crate::hierarchy::Hierarchy;
use crate::plan::Planner;
use crate::port::{Label, Task};
use crate::select::Component;
use crate::signature::Signature;
use crate::sink::{Sink, Wait};
use crate::site::ProcessContext;

/// A board is made at this blocking call, so that a short-lived communicator never pays for one.
const CALLS_BEFORE_BOARD: u32 = 8;

/// One process's view of a communicator. Only one thread at a time may start a collective on it.
///
/// A team owns its components' state, and no component refers to another, so they can be dropped in any order.
pub struct CollectiveGroup {
    process: Arc<ProcessContext>,
    context: ContextId,
    group: Group,
    rank: u32,
    /// The other group of an intercommunicator, or else this one.
    peers: Group,
    /// In an intercommunicator, the team of this group alone.
    local: Option<Arc<CollectiveGroup>>,
    on_one_host: bool,
    /// How many calls of each form have been made.
    calls: [AtomicU32; 3],
    blocking_calls: AtomicU32,
    pub(crate) boards: OnceLock<Box<[SharedBoard; 2]>>,
    pub(crate) offload: OnceLock<UccTeam>,
    hierarchy: OnceLock<Option<Box<Hierarchy>>>,
}

impl CollectiveGroup {
    /// This process must be in `group`.
    pub fn new(site: Arc<ProcessContext>, context: ContextId, group: Group, remote: Option<Group>) -> CollectiveGroup {
        let rank = group.rank_of(site.me()).expect("a team includes its process");
        let on_one_host = site.hosts(&group) && remote.as_ref().is_none_or(|remote| site.hosts(remote));
        CollectiveGroup::assemble(site, context, group, rank, remote, on_one_host)
    }

    /// The same processes in another context.
    pub fn duplicate(&self, context: ContextId) -> CollectiveGroup {
        let remote = self.remote().cloned();
        CollectiveGroup::assemble(
            self.process.clone(),
            context,
            self.group.clone(),
            self.rank,
            remote,
            self.on_one_host,
        )
    }

    fn assemble(
        site: Arc<ProcessContext>,
        context: ContextId,
        group: Group,
        rank: u32,
        remote: Option<Group>,
        on_one_host: bool,
    ) -> CollectiveGroup {
        let context = if on_one_host && site.settings().btl.allows("sm") { context } else { context.on_lane(0) };
        let local =
            || CollectiveGroup::new(site.clone(), context.derive(group.process(0).to_bits()), group.clone(), None);
        let (local, peers) = (remote.is_some().then(|| Arc::new(local())), remote.unwrap_or_else(|| group.clone()));
        let (calls, blocking_calls, boards, offload, hierarchy) = Default::default();
        CollectiveGroup {
            process: site,
            context,
            group,
            rank,
            peers,
            local,
            on_one_host,
            calls,
            blocking_calls,
            boards,
            offload,
            hierarchy,
        }
    }

    /// Whether to run [`CollectiveGroup::equip`] first. Each blocking call asks this once.
    #[inline(always)]
    pub fn needs_equipping(&self) -> bool {
        let calls = self.blocking_calls.load(Relaxed);
        if calls <= CALLS_BEFORE_BOARD {
            self.blocking_calls.store(calls + 1, Relaxed);
        }
        calls <= CALLS_BEFORE_BOARD
            && calls == if self.process.stack.contains(&Component::Ucc) { 0 } else { CALLS_BEFORE_BOARD }
    }

    /// Starts the components that must talk to start, on this team and on its parts. Each is kept only if it has started
    /// on all members.
    pub async fn equip(&self) -> Result {
        let parts = self.hierarchy().into_iter().flat_map(|it| [Some(&it.island), it.leaders.as_ref()]).flatten();
        for team in parts.map(|part| &**part).chain([self]).filter(|team| !team.is_inter() && team.size() > 1) {
            if team.on_one_host && self.process.stack.contains(&Component::Sm) {
                SharedBoard::negotiate(team).await?.into_iter().for_each(|boards| _ = team.boards.set(boards));
            }
            if self.process.stack.contains(&Component::Ucc) {
                crate::offload::negotiate(team).await?.into_iter().for_each(|offload| _ = team.offload.set(offload));
            }
        }
        Ok(())
    }

    /// Whether all members say yes.
    pub(crate) async fn vote(&self, yes: bool) -> Result<bool> {
        let (vote, reducer) = (Region::copy_of(&[u8::from(yes)][..]), Reducer::new(Op::Band, &Basic::Byte.into())?);
        self.perform(Collective::Allreduce(Reduction { send: None, receive: vote.clone().into(), reducer })).await?;
        Ok(vote.view().to_vec() == [1])
    }

    /// Decides how a collective will run. Its place in the order of calls is fixed here.
    #[inline(always)]
    pub fn prepare(&self, collective: Collective, form: Form) -> Call {
        let mut call = Call::new(self.next_label(&collective, form), collective.reducer());
        Planner::new(self, Sink::Later(&mut call), form).plan(collective);
        call
    }

    /// Runs a blocking collective, each step as it is planned. `wait` polls until there is a result, or gives up.
    #[inline(always)]
    pub fn execute(&self, collective: Collective, wait: Wait) -> Result {
        let mut result = Ok(());
        let sink = Sink::Now(self.next_label(&collective, Form::Blocking), wait, &mut result);
        Planner::new(self, sink, Form::Blocking).plan(collective);
        result
    }

    #[inline(always)]
    fn next_label(&self, collective: &Collective, form: Form) -> Label {
        Label { signature: Signature::of(collective, self), tag: self.next_tag(form) }
    }

    /// Counts a call.
    #[inline(always)]
    pub(crate) fn next_tag(&self, form: Form) -> u32 {
        let count = self.calls[form as usize].load(Relaxed);
        self.calls[form as usize].store(count.wrapping_add(1), Relaxed);
        (count << 2 | form as u32) & MAX_TAG
    }

    /// Plans and runs one of the library's own collectives.
    #[inline(never)]
    pub fn perform(&self, collective: Collective) -> Task<'_> {
        Box::pin(async { self.run(&self.prepare(collective, Form::Blocking)).await })
    }

    /// Reports a message of a collective that this process never joined. All calls must have ended everywhere.
    pub fn check_for_strays(&self) -> Result {
        let stray = self.process.engine.take_message(Pattern::new(self.collective_context(), None, None));
        stray.map_or(Ok(()), |stray| Signature(stray.describe().note).mismatch(None, stray.describe().source, self))
    }

    pub(crate) fn hierarchy(&self) -> Option<&Hierarchy> {
        let wanted = || !self.is_inter() && self.process.stack.contains(&Component::Han);
        self.hierarchy.get_or_init(|| wanted().then(|| Hierarchy::of(self)).flatten()).as_deref()
    }

    /// A part of this team, which is never divided further.
    pub(crate) fn subteam(&self, salt: u64, group: Group) -> Arc<CollectiveGroup> {
        let team = CollectiveGroup::new(self.process.clone(), self.context.derive(!salt), group, None);
        Arc::new(CollectiveGroup { hierarchy: None.into(), ..team })
    }

    #[inline]
    pub fn process(&self) -> &Arc<ProcessContext> {
        &self.process
    }

    #[inline]
    pub fn context(&self) -> ContextId {
        self.context
    }

    #[inline]
    pub(crate) fn collective_context(&self) -> ContextId {
        self.context.on_channel(Channel::Collective)
    }

    #[inline]
    pub fn group(&self) -> &Group {
        &self.group
    }

    #[inline]
    pub fn rank(&self) -> u32 {
        self.rank
    }

    #[inline]
    pub fn size(&self) -> u32 {
        self.group.size()
    }

    #[inline]
    pub fn remote(&self) -> Option<&Group> {
        self.is_inter().then_some(&self.peers)
    }

    /// The team of this group of an intercommunicator.
    pub fn local(&self) -> Option<&Arc<CollectiveGroup>> {
        self.local.as_ref()
    }

    #[inline]
    pub fn is_inter(&self) -> bool {
        self.local.is_some()
    }

    /// The group that ranks in calls refer to.
    #[inline]
    pub fn peers(&self) -> &Group {
        &self.peers
    }

    pub fn is_on_one_host(&self) -> bool {
        self.on_one_host
    }
}

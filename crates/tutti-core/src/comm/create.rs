//! Making communicators. Members compute a new context from what they share.
//!
//! No rank leaves a blocking constructor before all have entered it. The standard does not ask for that, but programs
//! such as DOLFINx rely on it, as it holds in Open MPI and MPICH.

use std::hash::{BuildHasher, Hash};
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxBuildHasher;
use tutti_base::{ProcessId, Result, ensure, error};
use tutti_coll::{Collective, CollectiveGroup, poll_once, until};
use tutti_engine::{Channel, ContextId, Envelope, Group, Pattern, TcpAddress};

use super::{Comm, Concern};
use crate::directory::Contacts;
use crate::faults::failure;
use crate::topology::Topology;
use crate::{Runtime, group, internal_messages, random_bytes};

fn random() -> u64 {
    u64::from_ne_bytes(random_bytes())
}

/// A context with its lane as random as the rest.
fn seeded(seed: u64) -> ContextId {
    ContextId::from_seed(seed).on_lane(seed as usize)
}

/// The context in which a group that has no communicator yet can talk.
fn meeting_place(base: ContextId, tag: impl Hash, group: &Group) -> ContextId {
    group
        .processes()
        .fold(base.derive(FxBuildHasher.hash_one(tag)), |context, it| context.derive(it.to_bits()))
        .on_lane(0)
}

impl Comm {
    /// Successive children get different lanes, so that threads on them share nothing.
    pub fn next_context(&self) -> ContextId {
        let (count, context) = (self.children.load(Relaxed) + 1, self.team.context());
        self.children.store(count, Relaxed);
        context.derive(count).on_lane(context.lane() + count as usize)
    }

    pub(crate) fn child(&self, context: ContextId, group: Group, remote: Option<Group>) -> Comm {
        Comm::of(
            &self.runtime,
            CollectiveGroup::new(self.runtime.process.clone(), context, group, remote),
            self.contacts.clone(),
        )
    }

    pub fn duplicate(self: &Arc<Self>) -> Result<Arc<Comm>> {
        let copy = self.duplicate_locally()?;
        self.synchronize()?;
        Ok(copy)
    }

    /// A duplicate that is made without waiting. All members must still ask for it, in the same order.
    pub fn duplicate_locally(&self) -> Result<Arc<Comm>> {
        self.check(Concern::Everybody)?;
        let copy = Comm::of(&self.runtime, self.team.duplicate(self.next_context()), self.contacts.clone());
        Ok(Arc::new(Comm { topology: self.topology.clone(), ..copy }))
    }

    /// Every member calls this, with a part of the group. Parts that differ share no process.
    pub fn subset(self: &Arc<Self>, group: Group, topology: Option<Topology>) -> Result<Option<Arc<Comm>>> {
        let context = self.next_context();
        self.synchronize()?;
        if group.rank_of(self.runtime.process.me()).is_none() {
            return Ok(None);
        }
        Ok(Some(Arc::new(Comm { topology: topology.map(Arc::new), ..self.child(context, group, None) })))
    }

    pub fn create(self: &Arc<Self>, group: &Group) -> Result<Option<Arc<Comm>>> {
        ensure!(
            group::includes(self.team.group(), group),
            Group,
            "the group has processes that the communicator lacks"
        );
        match (self.team.is_inter(), group.rank_of(self.runtime.process.me())) {
            (false, _) => self.subset(group.clone(), None),
            (true, rank) => self.split(rank.map(|_| 0), rank.unwrap_or_default().into()),
        }
    }

    /// Members of one colour form a communicator, ordered by key and then by rank.
    pub fn split(&self, colour: Option<u64>, key: i64) -> Result<Option<Arc<Comm>>> {
        let (context, mine) = (self.next_context(), [colour.map_or(0, |colour| colour + 1), key as u64]);
        let like_me = |team: &CollectiveGroup| {
            let all = self.block_on(internal_messages::allgather(team, mine))?;
            let mut ranks: Vec<u32> =
                (0..team.peers().size()).filter(|rank| all[*rank as usize][0] == mine[0]).collect();
            ranks.sort_by_key(|rank| all[*rank as usize][1] as i64);
            Ok::<Group, tutti_base::Error>(ranks.into_iter().map(|rank| team.peers().process(rank)).collect())
        };
        let group = like_me(self.team.local().unwrap_or(&self.team))?;
        let remote = self.team.is_inter().then(|| like_me(&self.team)).transpose()?;
        let exists = colour.is_some() && remote.as_ref().is_none_or(|remote| remote.size() > 0);
        Ok(exists.then(|| Arc::new(self.child(context, group, remote))))
    }

    /// Only the members of `group` call this.
    pub fn create_group(&self, group: &Group, tag: u32) -> Result<Option<Arc<Comm>>> {
        ensure!(
            group::includes(self.team.group(), group),
            Group,
            "the group has processes that the communicator lacks"
        );
        Comm::convene(&self.runtime, meeting_place(self.team.context(), tag, group), group, self.contacts.clone())
    }

    pub fn from_group(runtime: &Arc<Runtime>, group: &Group, tag: &str) -> Result<Option<Arc<Comm>>> {
        Comm::convene(runtime, meeting_place(ContextId::from_seed(0), tag, group), group, None)
    }

    /// The same group may meet in the same place again, so its first rank names a new context.
    fn convene(
        runtime: &Arc<Runtime>,
        place: ContextId,
        group: &Group,
        contacts: Option<Contacts>,
    ) -> Result<Option<Arc<Comm>>> {
        if group.rank_of(runtime.process.me()).is_none() {
            return Ok(None);
        }
        let meeting =
            Comm::of(runtime, CollectiveGroup::new(runtime.process.clone(), place, group.clone(), None), contacts);
        let [seed] =
            meeting.block_on(internal_messages::allreduce(&meeting.team, tutti_datatype::Op::Bxor, [random()]))?;
        Ok(Some(Arc::new(meeting.child(seeded(seed), group.clone(), None))))
    }

    /// `peer` is where the leader finds the other one, or why it cannot. Other ranks' is ignored.
    pub fn intercomm(&self, leader: u32, peer: Result<(&Comm, u32)>, tag: u32) -> Result<Arc<Comm>> {
        let place =
            |(comm, rank): (&Comm, u32)| (comm.team.context().derive(tag.into()), comm.team.peers().process(rank));
        let check = || peer.clone().and_then(|(comm, rank)| comm.check(Concern::Send { to: rank, tag }));
        self.bridge(leader, peer.clone().map(place), check)
    }

    pub fn intercomm_from_groups(
        runtime: &Arc<Runtime>,
        local: (&Group, u32),
        remote_leader: Result<ProcessId>,
        tag: &str,
    ) -> Result<Arc<Comm>> {
        let comm = Comm::from_group(runtime, local.0, tag)?;
        let comm = comm.ok_or_else(|| error!(Group, "the local group does not include this process"))?;
        let place = meeting_place(ContextId::from_seed(1), tag, &Group::EMPTY);
        let check = || match remote_leader {
            Ok(other) if runtime.faults.has_failed(other) => Err(failure(other)),
            _ => Ok(()),
        };
        comm.bridge(local.1, remote_leader.clone().map(|other| (place, other)), check)
    }

    /// Joins this group to another, whose leader the leader meets in the given context. `check` fails once that one
    /// cannot come.
    fn bridge(
        &self,
        leader: u32,
        meeting: Result<(ContextId, ProcessId)>,
        check: impl Fn() -> Result,
    ) -> Result<Arc<Comm>> {
        let (engine, me) = (self.runtime.engine(), self.runtime.process.me());
        let swap = async |ours: Vec<u8>| {
            let talk = async {
                let (place, other) = meeting.clone()?;
                let from = |sender: ProcessId| place.derive(sender.to_bits()).on_lane(0).on_channel(Channel::Library);
                let data = tutti_mem::Region::copy_of(&ours[..]).into();
                let sent =
                    engine.send(other, Envelope::new(from(me), 0, 0), 0, &data, tutti_engine::Delivery::Standard)?;
                let sent = tutti_engine::Pending::new(engine, sent);
                let theirs = internal_messages::receive(engine, Pattern::new(from(other), None, None)).await?.1;
                sent.await.error.map_or(
                    Ok([internal_messages::to_bytes(&[ours.len() as u64]), ours, theirs.view().to_vec()].concat()),
                    Err,
                )
            };
            let mut talk = pin!(talk);
            let talk = until(|| poll_once(talk.as_mut()).or_else(|| check().err().map(Err)));
            let both = internal_messages::share(
                &self.team,
                leader,
                if self.rank() == leader { talk.await } else { Ok(Vec::new()) },
            )
            .await?;
            let (ours, theirs) = both[8..].split_at(internal_messages::to_words(&both[..8])[0] as usize);
            Ok::<_, tutti_base::Error>((ours.to_vec(), theirs.to_vec()))
        };
        self.block_on(async {
            self.team.perform(Collective::Synchronize).await?;
            let ours: Vec<u64> =
                [random()].into_iter().chain(self.team.group().processes().map(ProcessId::to_bits)).collect();
            let (ours, theirs) = swap(internal_messages::to_bytes(&ours))
                .await
                .map(|it| (internal_messages::to_words(&it.0), internal_messages::to_words(&it.1)))?;
            let remote: Group = theirs.iter().skip(1).map(|bits| ProcessId::from_bits(*bits)).collect();
            ensure!(
                group::intersection(self.team.group(), &remote).size() == 0,
                Comm,
                "the two groups share a process"
            );
            let mut cards = String::new();
            if self.team.group().processes().chain(remote.processes()).any(|process| process.job() != me.job()) {
                let (ours, theirs) = swap(self.cards().await?.into()).await?;
                cards = String::from_utf8_lossy(&[ours, theirs].concat()).into();
            }
            Ok(self.connected(seeded(ours[0] ^ theirs[0]), remote, &cards))
        })
    }

    /// The cards of all members, a line each.
    pub(crate) async fn cards(&self) -> Result<String> {
        let card = internal_messages::all_succeed(&self.team, self.runtime.engine().listen()).await?;
        Ok(String::from_utf8_lossy(&internal_messages::concatenate(&self.team, format!("{card}\n").as_bytes()).await?)
            .into())
    }

    /// The intercommunicator to a group whose cards, if it needs any, are in `cards`.
    pub(crate) fn connected(&self, context: ContextId, remote: Group, cards: &str) -> Arc<Comm> {
        let contacts = Some(self.runtime.addresses.learn(cards.lines().filter_map(TcpAddress::parse).collect()));
        if !cards.is_empty() {
            self.runtime.addresses.report_connections(None);
        }
        Arc::new(Comm { contacts, ..self.child(context, self.team.group().clone(), Some(remote)) })
    }

    /// Both groups of an intercommunicator as one. The group that says `high` comes second.
    pub fn merge(self: &Arc<Self>, high: bool) -> Result<Arc<Comm>> {
        self.synchronize()?;
        let (context, ours, theirs) = (self.next_context(), self.team.group(), self.team.peers());
        let [they_are_high] =
            self.block_on(internal_messages::allreduce(&self.team, tutti_datatype::Op::Max, [high.into()]))?;
        let we_lead = (u64::from(high), ours.process(0)) < (they_are_high, theirs.process(0));
        let group = if we_lead { group::union(ours, theirs) } else { group::union(theirs, ours) };
        Ok(Arc::new(self.child(context, group, None)))
    }
}

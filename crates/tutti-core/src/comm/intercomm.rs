//! Making and merging intercommunicators.

use std::pin::pin;
use std::sync::Arc;

use tutti_base::{ProcessId, Result, ensure, error};
use tutti_check::collective::Argument;
use tutti_coll::{Collective, Occasion};
use tutti_datatype::Op;
use tutti_engine::{Channel, ContextId, Delivery, Envelope, Group, Pattern, Pending, TcpAddress, poll_once, until};
use tutti_mem::Region;

use super::create::{meeting_context, random_seed, seeded_context};
use super::state::{Comm, Concern};
use crate::faults::failure;
use crate::group;
use crate::internal_messages::{self, to_bytes, to_words};
use crate::runtime::Runtime;

/// The way from one group to another, through their leaders.
struct Bridge<'a> {
    comm: &'a Comm,
    leader: u32,
    /// Where the leader meets the other one, or why it cannot. On other ranks it is ignored.
    meeting: Result<(ContextId, ProcessId)>,
    /// Fails once the other leader cannot come.
    check: &'a dyn Fn() -> Result,
}

impl Comm {
    /// `peer` is where the leader finds the other one, or why it cannot. Other ranks' is ignored.
    pub fn intercomm(&self, leader: u32, peer: Result<(&Comm, u32)>, tag: u32) -> Result<Arc<Comm>> {
        self.check_call("MPI_Intercomm_create", || vec![Argument::new("local_leader", leader)]);
        let meeting = peer.clone().map(|(comm, rank)| (comm.context().derive(tag.into()), comm.peers().process(rank)));
        let check = || peer.clone().and_then(|(comm, rank)| comm.check(Concern::Send { to: rank, tag }));
        self.block_on(Bridge { comm: self, leader, meeting, check: &check }.connect())
    }

    pub fn intercomm_from_groups(
        runtime: &Arc<Runtime>,
        (group, leader): (&Group, u32),
        remote_leader: Result<ProcessId>,
        tag: &str,
    ) -> Result<Arc<Comm>> {
        let comm = Comm::from_group(runtime, group, tag)?
            .ok_or_else(|| error!(Group, "the local group does not include this process"))?;
        let context = meeting_context(ContextId::from_seed(1), tag, &Group::EMPTY);
        let meeting = remote_leader.clone().map(|other| (context, other));
        let check = || match remote_leader {
            Ok(other) if runtime.faults.has_failed(other) => Err(failure(other)),
            _ => Ok(()),
        };
        comm.block_on(Bridge { comm: &comm, leader, meeting, check: &check }.connect())
    }

    /// The addresses of all members, a line each.
    pub(crate) async fn addresses(&self) -> Result<String> {
        let own = internal_messages::all_succeed(&self.collectives, self.runtime.engine().listen()).await?;
        let all = internal_messages::concatenate(&self.collectives, format!("{own}\n").as_bytes()).await?;
        Ok(String::from_utf8_lossy(&all).into())
    }

    /// The intercommunicator to a group whose addresses, if it needs any, are among these.
    pub(crate) fn connected(&self, context: ContextId, remote: Group, addresses: &str) -> Arc<Comm> {
        let contacts = Some(self.runtime.resolver.learn(addresses.lines().filter_map(TcpAddress::parse).collect()));
        if !addresses.is_empty() {
            self.runtime.resolver.report_connections(None);
        }
        Arc::new(Comm { contacts, ..self.child(context, self.group().clone(), Some(remote)) })
    }

    /// Both groups of an intercommunicator as one. The group that says `high` comes second.
    pub fn merge(self: &Arc<Self>, high: bool) -> Result<Arc<Comm>> {
        self.check_call("MPI_Intercomm_merge", || vec![self.argument_among(self.group(), "high", high)]);
        self.synchronize(Occasion::Constructor)?;
        let context = self.next_context();
        let ours = self.group();
        let theirs = self.peers();
        let [they_are_high] = self.block_on(internal_messages::allreduce(&self.collectives, Op::Max, [high.into()]))?;
        let we_lead = (u64::from(high), ours.process(0)) < (they_are_high, theirs.process(0));
        let group = if we_lead { group::union(ours, theirs) } else { group::union(theirs, ours) };
        Ok(Arc::new(self.child(context, group, None)))
    }
}

impl Bridge<'_> {
    async fn connect(self) -> Result<Arc<Comm>> {
        let comm = self.comm;
        comm.collectives.perform(Collective::Synchronize(Occasion::Constructor)).await?;
        let mut words = vec![random_seed()];
        words.extend(comm.group().processes().map(ProcessId::to_bits));
        let [ours, theirs] = self.swap(to_bytes(&words)).await?.map(|bytes| to_words(&bytes));
        let remote: Group = theirs.iter().skip(1).map(|bits| ProcessId::from_bits(*bits)).collect();
        ensure!(remote.size() > 0, Comm, "the other leader has named no processes");
        ensure!(group::intersection(comm.group(), &remote).size() == 0, Comm, "the two groups share a process");
        let mut addresses = String::new();
        let job = comm.runtime.launch.job();
        if comm.group().processes().chain(remote.processes()).any(|process| process.job() != job) {
            addresses = String::from_utf8_lossy(&self.swap(comm.addresses().await?.into()).await?.concat()).into();
        }
        Ok(comm.connected(seeded_context(ours[0] ^ theirs[0]), remote, &addresses))
    }

    /// Gives all ranks the bytes of their own leader, and then those of the other.
    async fn swap(&self, ours: Vec<u8>) -> Result<[Vec<u8>; 2]> {
        let mut both = Ok(Vec::new());
        if self.comm.rank() == self.leader {
            let mut exchange = pin!(self.exchange(&ours));
            let theirs = until(|| poll_once(exchange.as_mut()).or_else(|| (self.check)().err().map(Err))).await;
            both = theirs.map(|theirs| [&to_bytes(&[ours.len() as u64])[..], &ours, &theirs].concat());
        }
        let both = internal_messages::share(&self.comm.collectives, self.leader, both).await?;
        let (len, bodies) = both.split_at(size_of::<u64>());
        let (ours, theirs) = bodies.split_at(to_words(len)[0] as usize);
        Ok([ours.to_vec(), theirs.to_vec()])
    }

    async fn exchange(&self, ours: &[u8]) -> Result<Vec<u8>> {
        let (context, other) = self.meeting.clone()?;
        let engine = self.comm.runtime.engine();
        let context_of = |sender: ProcessId| context.derive(sender.to_bits()).on_lane(0).on_channel(Channel::Library);
        let envelope = Envelope::new(context_of(engine.config().me), 0, 0);
        let sent =
            Pending::new(engine, engine.send(other, envelope, 0, &Region::copy_of(ours).into(), Delivery::Standard)?);
        let (_, theirs) = internal_messages::receive(engine, Pattern::new(context_of(other), None, None)).await?;
        sent.await.error.map_or(Ok(theirs.view().to_vec()), Err)
    }
}

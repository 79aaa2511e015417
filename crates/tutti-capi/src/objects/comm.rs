//! Communicators and groups.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;

use tutti_boot::Launch;
use tutti_core::{Comm, Group, ReceiveFilter, Root};
use tutti_sys::Lock;

use crate::codes;
use crate::prelude::*;

pub struct CommObject {
    comm: Arc<Comm>,
    pub name: Name,
    pub handler: HandlerSlot,
    attributes: Attributes,
    pub hints: Lock<Info>,
    pub buffer: BufferSlot,
    /// The session that it descends from, or the null handle.
    pub session: Handle<kind::Session>,
}

impl Object for CommObject {
    table_of!(CommObject, Comm);
}

impl Deref for CommObject {
    type Target = Arc<Comm>;

    #[inline(always)]
    fn deref(&self) -> &Arc<Comm> {
        &self.comm
    }
}

impl CommObject {
    pub fn new(comm: Arc<Comm>, handler: HandlerSlot, session: Handle<kind::Session>) -> CommObject {
        let (attributes, hints, buffer) = Default::default();
        CommObject { name: Name::new(&comm.name()), comm, handler, attributes, hints, buffer, session }
    }

    /// The object for a communicator that was made from this one.
    pub fn child(&self, comm: Arc<Comm>) -> CommObject {
        CommObject::new(comm, self.handler.clone(), self.session)
    }

    /// Keeps the hints that have a meaning. They are promises that Tutti has no use for, but must report.
    pub fn set_hints(&self, info: &Info) {
        let mut hints = self.hints.lock();
        for (key, value) in info.iter() {
            if ASSERTIONS.contains(&key) {
                hints.set(key, value);
            }
        }
        accept_memory_assertion(info, &mut hints);
    }

    pub fn hints(&self) -> Info {
        let hints = self.hints.lock().clone();
        ASSERTIONS.map(|key| (key, "false")).into_iter().chain([MEMORY_KINDS]).chain(hints.iter()).collect()
    }

    pub fn intra(&self) -> Result<&Arc<Comm>> {
        ensure!(!self.is_inter(), Comm, "this call needs an intracommunicator");
        Ok(self)
    }

    pub fn remote(&self) -> Result<&Group> {
        self.remote_group().ok_or_else(|| error!(Comm, "this call needs an intercommunicator"))
    }

    /// A rank of the group that ranks refer to, or `None` for `MPI_PROC_NULL`.
    #[inline(always)]
    pub fn peer(&self, rank: i32) -> Result<Option<u32>> {
        let peer = peer_of(self.peers().size(), rank)?;
        // A call with a real peer finds this out when it starts.
        ensure!(peer.is_some() || !self.is_revoked(), Revoked, "the communicator has been revoked");
        Ok(peer)
    }

    /// `None` for `MPI_PROC_NULL`.
    #[inline(always)]
    pub fn source(&self, rank: i32, tag: i32) -> Result<Option<ReceiveFilter>> {
        let tag = (tag != constant::ANY_TAG.get()).then(|| Tag::new(tag)).transpose()?.map(|tag| tag.0);
        if rank == constant::ANY_SOURCE.get() {
            return Ok(Some(ReceiveFilter { rank: None, tag }));
        }
        Ok(self.peer(rank)?.map(|rank| ReceiveFilter { rank: Some(rank), tag }))
    }

    #[inline(always)]
    pub fn root(&self, root: i32) -> Result<Root> {
        match (self.peers().size(), self.is_inter()) {
            (size, _) if (root as u32) < size => Ok(Root::Rank(root as u32)),
            (_, true) if root == constant::ROOT.get() => Ok(Root::Here),
            (_, true) if root == constant::PROC_NULL.get() => Ok(Root::Beside),
            (size, _) => Err(error!(Root, "the root is {root}, but the ranks are 0 to {}", size - 1)),
        }
    }

    /// The root of a call that needs an intracommunicator.
    pub fn leader(&self, root: i32) -> Result<u32> {
        self.intra()?;
        self.root(root).map(|_| root as u32)
    }
}

/// One of `size` ranks, or `None` for `MPI_PROC_NULL`.
#[inline(always)]
pub fn peer_of(size: u32, rank: i32) -> Result<Option<u32>> {
    #[cold]
    fn no_rank(size: u32, rank: i32) -> Result<Option<u32>> {
        ensure!(rank == constant::PROC_NULL.get(), Rank, "there is no rank {rank} among {size}");
        Ok(None)
    }
    if (rank as u32) < size { Ok(Some(rank as u32)) } else { no_rank(size, rank) }
}

const ASSERTIONS: [&str; 5] = [
    "mpi_assert_no_any_tag",
    "mpi_assert_no_any_source",
    "mpi_assert_exact_length",
    "mpi_assert_allow_overtaking",
    "mpi_assert_strict_persistent_collective_ordering",
];

/// The tag of a message.
#[derive(Clone, Copy)]
pub struct Tag(pub u32);

impl Tag {
    #[inline(always)]
    pub fn new(tag: i32) -> Result<Tag> {
        u32::try_from(tag).map(Tag).map_err(|_| error!(Tag, "the tag is {tag}, but cannot be negative"))
    }
}

checked! {
    |raw: i32, _| -> Tag { Tag::new(raw) }
}

impl Attributed for CommObject {
    fn attributes(&self) -> &Attributes {
        &self.attributes
    }

    /// Every communicator has those of `MPI_COMM_WORLD`, since a program that uses sessions has no world.
    fn predefined_attribute(&self, key: i32) -> Option<Option<Value>> {
        static VALUES: [AtomicI32; 6] = [const { AtomicI32::new(0) }; 6];
        if key == constant::LASTUSEDCODE.get() {
            return Some(Some(Value::Predefined(
                Pointer::to(codes::last_class()),
                codes::last_class().load(Relaxed).into(),
            )));
        }
        let launch = Launch::get().ok()?;
        let attributes = [
            (constant::TAG_UB, Some(i32::MAX)),
            (constant::HOST, Some(constant::PROC_NULL.get())),
            (constant::IO, Some(constant::ANY_SOURCE.get())),
            (constant::WTIME_IS_GLOBAL, Some(0)),
            (constant::APPNUM, launch.appnum().map(|number| number as i32)),
            (constant::UNIVERSE_SIZE, launch.universe_size().map(|size| size as i32)),
        ];
        let ((_, value), variable) = attributes.iter().zip(&VALUES).find(|((name, _), _)| name.get() == key)?;
        Some(
            value
                .inspect(|value| variable.store(*value, Relaxed))
                .map(|it| Value::Predefined(Pointer::to(variable), it.into())),
        )
    }
}

pub struct GroupObject {
    pub group: Group,
    pub session: Handle<kind::Session>,
}

impl Object for GroupObject {
    table_of!(GroupObject, Group);

    fn predefined(handle: Handle<kind::Group>) -> Option<GroupObject> {
        (handle == constant::GROUP_EMPTY).then_some(GroupObject { group: Group::EMPTY, session: Handle::NULL })
    }
}

/// A group as a result, with the session that it descends from. An empty one is `MPI_GROUP_EMPTY`.
pub struct NewGroup(pub Group, pub Handle<kind::Session>);

impl ToC<Raw<kind::Group>> for NewGroup {
    fn to_c(self) -> Result<Raw<kind::Group>> {
        let NewGroup(group, session) = self;
        if group.size() == 0 { constant::GROUP_EMPTY.to_c() } else { GroupObject { group, session }.to_c() }
    }
}

checked! {
    |raw: Raw<kind::Group>, _| -> &Group { Ok(&raw.handle().object::<GroupObject>()?.group) }
}

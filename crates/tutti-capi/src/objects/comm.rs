//! Communicators.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;

use tutti_base::{Result, ensure, error};
use tutti_boot::Launch;
use tutti_core::{Comm, Group, Info, ReceiveFilter, Root};
use tutti_sys::Lock;

use super::attributes::{Attributed, Attributes, Value};
use super::buffer_slot::BufferSlot;
use super::errhandler::HandlerSlot;
use super::group::rank_or_null;
use super::memory_kinds::{MEMORY_KINDS_KEY, accept_memory_assertion, usual_memory_kinds};
use super::name::Name;
use crate::abi::Abi;
use crate::argument::{Pointer, Rank, checked};
use crate::handle::{Handle, Object, kind, table_of};
use crate::{codes, constant};

const ASSERTIONS: [&str; 5] = [
    "mpi_assert_no_any_tag",
    "mpi_assert_no_any_source",
    "mpi_assert_exact_length",
    "mpi_assert_allow_overtaking",
    "mpi_assert_strict_persistent_collective_ordering",
];

pub struct CommObject {
    comm: Arc<Comm>,
    pub name: Name,
    pub handler: HandlerSlot,
    attributes: Attributes,
    hints: Lock<Info>,
    pub buffer: BufferSlot,
    /// The session that it descends from, or the null handle.
    pub session: Handle<kind::Session>,
}

impl Object for CommObject {
    table_of!(CommObject, Comm);
}

impl Deref for CommObject {
    type Target = Arc<Comm>;

    fn deref(&self) -> &Arc<Comm> {
        &self.comm
    }
}

impl CommObject {
    pub fn new(comm: Arc<Comm>, handler: HandlerSlot, session: Handle<kind::Session>) -> CommObject {
        CommObject {
            name: Name::new(&comm.name()),
            comm,
            handler,
            attributes: Attributes::default(),
            hints: Lock::default(),
            buffer: BufferSlot::default(),
            session,
        }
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
        let mut hints = Info::default();
        for key in ASSERTIONS {
            hints.set(key, false);
        }
        hints.set(MEMORY_KINDS_KEY, usual_memory_kinds());
        for (key, value) in self.hints.lock().iter() {
            hints.set(key, value);
        }
        hints
    }

    pub fn checked_remote_group(&self) -> Result<&Group> {
        self.remote_group().ok_or_else(|| error!(Comm, "this call needs an intercommunicator"))
    }

    pub fn check_intra(&self) -> Result {
        ensure!(!self.is_inter(), Comm, "this call needs an intracommunicator");
        Ok(())
    }

    /// One of the peers, or `None` for `MPI_PROC_NULL`.
    #[inline(always)]
    pub fn peer(&self, rank: Rank) -> Result<Option<u32>> {
        let peer = rank_or_null(self.peers().size(), rank)?;
        // A call with a real peer finds this out when it starts.
        ensure!(peer.is_some() || !self.is_revoked(), Revoked, "the communicator has been revoked");
        Ok(peer)
    }

    /// What a receive matches, or `None` for `MPI_PROC_NULL`.
    #[inline(always)]
    pub fn source(&self, rank: Rank, tag: i32) -> Result<Option<ReceiveFilter>> {
        let tag = if tag == constant::ANY_TAG.get(rank.abi) { None } else { Some(Tag::new(tag)?.0) };
        if rank.is(constant::ANY_SOURCE) {
            return Ok(Some(ReceiveFilter { rank: None, tag }));
        }
        Ok(self.peer(rank)?.map(|rank| ReceiveFilter { rank: Some(rank), tag }))
    }

    #[inline(always)]
    pub fn root(&self, root: Rank) -> Result<Root> {
        let size = self.peers().size();
        if let Some(root) = root.among(size) {
            Ok(Root::Rank(root))
        } else if self.is_inter() && root.is(constant::ROOT) {
            Ok(Root::Here)
        } else if self.is_inter() && root.is(constant::PROC_NULL) {
            Ok(Root::Beside)
        } else {
            Err(error!(Root, "the root is {}, but the ranks are 0 to {}", root.number, size - 1))
        }
    }

    /// The root of a call that needs an intracommunicator.
    pub fn intra_root(&self, root: Rank) -> Result<u32> {
        self.check_intra()?;
        self.root(root)?;
        Ok(root.number as u32)
    }
}

impl Attributed for CommObject {
    fn attributes(&self) -> &Attributes {
        &self.attributes
    }

    /// Every communicator has those of `MPI_COMM_WORLD`, since a program that uses sessions has no world.
    fn predefined_attribute(&self, key: i32, abi: Abi) -> Option<Value> {
        static VARIABLES: [[AtomicI32; 6]; 3] = [const { [const { AtomicI32::new(0) }; 6] }; 3];
        if key == constant::LASTUSEDCODE.get(abi) {
            return Some(value_in(codes::added::last_class(abi)));
        }
        let launch = Launch::get().ok()?;
        let attributes = [
            (constant::TAG_UB, Some(i32::MAX)),
            (constant::HOST, Some(constant::PROC_NULL.get(abi))),
            (constant::IO, Some(constant::ANY_SOURCE.get(abi))),
            (constant::WTIME_IS_GLOBAL, Some(0)),
            (constant::APPNUM, launch.appnum().map(|number| number as i32)),
            (constant::UNIVERSE_SIZE, launch.universe_size().map(|size| size as i32)),
        ];
        for ((known, number), variable) in attributes.into_iter().zip(&VARIABLES[abi as usize]) {
            if known.get(abi) == key {
                let Some(number) = number else { return Some(Value::Unset) };
                variable.store(number, Relaxed);
                return Some(value_in(variable));
            }
        }
        None
    }
}

fn value_in(variable: &'static AtomicI32) -> Value {
    Value::Predefined { address: Pointer::to(variable), number: variable.load(Relaxed).into() }
}

/// The tag of a message.
#[derive(Clone, Copy)]
pub struct Tag(pub u32);

impl Tag {
    #[inline]
    fn new(tag: i32) -> Result<Tag> {
        ensure!(tag >= 0, Tag, "the tag is {tag}, but cannot be negative");
        Ok(Tag(tag as u32))
    }
}

checked! {
    |raw: i32, _| -> Tag { Tag::new(raw) }
}

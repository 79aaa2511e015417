//! Communicators.

use std::ops::Deref;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex, MutexGuard};

use tutti_base::{Result, ensure, error};
use tutti_core::profile::ProfiledCall;

use crate::mutex::lock;

/// Communicators can outlive MPI, and then refuse every call.
pub(crate) static HAS_ENDED: AtomicBool = AtomicBool::new(false);

#[inline]
pub(crate) fn has_ended() -> bool {
    HAS_ENDED.load(SeqCst)
}

#[inline]
pub(crate) fn ensure_running() -> Result {
    ensure!(!has_ended(), Comm, "MPI has ended: the Universe has been dropped");
    Ok(())
}

/// A group of processes that talk to each other, or two groups that talk across. Any thread may use it.
///
/// Calls that are described as collective must be made by all members, in the same order. Dropping is local.
pub struct Comm {
    core: Arc<tutti_core::Comm>,
    /// MPI lets one thread at a time be in a collective call.
    collective_lock: Mutex<()>,
}

/// The core of a communicator, on which no other thread makes a collective call while this lives.
pub(crate) struct CollectiveGuard<'a> {
    core: &'a Arc<tutti_core::Comm>,
    _lock: MutexGuard<'a, ()>,
    _call: ProfiledCall,
}

impl Deref for CollectiveGuard<'_> {
    type Target = Arc<tutti_core::Comm>;

    #[inline]
    fn deref(&self) -> &Arc<tutti_core::Comm> {
        self.core
    }
}

impl Comm {
    pub(crate) fn new(core: Arc<tutti_core::Comm>) -> Comm {
        Comm { core, collective_lock: Mutex::new(()) }
    }

    #[inline]
    pub(crate) fn core(&self) -> Result<&Arc<tutti_core::Comm>> {
        ensure_running()?;
        Ok(&self.core)
    }

    /// For what needs no communication.
    #[inline]
    pub(crate) fn core_even_if_ended(&self) -> &Arc<tutti_core::Comm> {
        &self.core
    }

    #[inline]
    pub(crate) fn lock_for_collective(&self) -> Result<CollectiveGuard<'_>> {
        Ok(CollectiveGuard { core: self.core()?, _lock: lock(&self.collective_lock), _call: ProfiledCall::begin(None) })
    }

    /// Checks a rank of the group that ranks refer to.
    #[inline]
    pub(crate) fn peer(&self, rank: usize) -> Result<u32> {
        let peers = self.peers();
        ensure!(rank < peers, Rank, "there is no rank {rank} among {peers}");
        Ok(rank as u32)
    }

    /// This process's number in its group, from 0.
    pub fn rank(&self) -> usize {
        self.core.rank() as usize
    }

    /// The number of processes in this one's group.
    pub fn size(&self) -> usize {
        self.core.size() as usize
    }

    /// The number of processes that this one can send to: those of the other group, if there are two.
    pub fn peers(&self) -> usize {
        self.core.peers().size() as usize
    }

    /// The same processes, whose messages never mix with this communicator's. It is collective.
    pub fn duplicate(&self) -> Result<Comm> {
        self.lock_for_collective()?.duplicate().map(Comm::new)
    }

    /// The ranks that pass the same colour, in their present order. It is collective.
    ///
    /// ```
    /// # tutti::run(4, |world| {
    /// let half = world.split(world.rank() % 2)?;
    /// assert_eq!(half.allgather(&world.rank())?, [world.rank() % 2, world.rank() % 2 + 2]);
    /// # Ok(()) }).unwrap();
    /// ```
    pub fn split(&self, colour: usize) -> Result<Comm> {
        self.split_by_key(Some(colour), 0)?.ok_or_else(|| error!(Comm, "the other group has no rank of this colour"))
    }

    /// As [`Comm::split`], in the order of the keys. A rank with no colour gets no communicator.
    pub fn split_by_key(&self, colour: Option<usize>, key: i64) -> Result<Option<Comm>> {
        ensure!(colour != Some(usize::MAX), Arg, "the colour is too large");
        let part = self.lock_for_collective()?.split(colour.map(|colour| colour as u64), key)?;
        Ok(part.map(Comm::new))
    }

    /// The ranks of this host. It is collective.
    pub fn split_by_host(&self) -> Result<Comm> {
        let part = self.lock_for_collective()?.split_by(Some(tutti_boot::Resource::Machine), 0)?;
        part.map(Comm::new).ok_or_else(|| error!(Comm, "the other group has no rank on this host"))
    }

    /// This process alone.
    pub fn myself(&self) -> Result<Comm> {
        let runtime = self.core()?.runtime();
        let alone = tutti_core::Comm::from_group(runtime, &runtime.own_group(), "")?;
        Ok(Comm::new(alone.expect("a process is in its own group")))
    }

    /// Ends the whole job, with a message and an exit status.
    pub fn abort(&self, status: i32, message: &str) -> ! {
        self.core.runtime().launch.abort(status, message)
    }
}

//! Starting MPI, and communicators.

use std::ops::Deref;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tutti_base::{Result, ensure, error};
use tutti_core::{Runtime, World};
use tutti_settings::Settings;

static HAS_STARTED: AtomicBool = AtomicBool::new(false);
static HAS_ENDED: AtomicBool = AtomicBool::new(false);

/// MPI, for as long as this lives. It dereferences to the communicator of the whole job.
///
/// Dropping it waits for the other ranks, as `MPI_Finalize` does. After that, calls on any communicator fail.
pub struct Universe {
    world: Comm,
    parent: Option<Comm>,
    core: Option<World>,
}

/// Starts MPI, which a process can do once. Without a launcher, the job has one rank.
///
/// ```
/// let world = tutti::init()?;
/// assert_eq!((world.rank(), world.size()), (0, 1));
/// # Ok::<(), tutti::Error>(())
/// ```
pub fn init() -> Result<Universe> {
    ensure!(!HAS_STARTED.swap(true, SeqCst), Other, "MPI has been started before in this process");
    let mut core = World::start(&Runtime::acquire(Settings::load, true)?)?;
    let (launch, describe, main) = (core.all.runtime().launch, std::panic::take_hook(), std::thread::current().id());
    // Unwinding would wait for ranks that wait for this one. Another thread's panic is its joiner's business.
    std::panic::set_hook(Box::new(move |panic| {
        describe(panic);
        if std::thread::current().id() == main && launch.size() > 1 && !HAS_ENDED.load(SeqCst) {
            launch.abort(101, &panic.to_string().replace('\n', " "));
        }
    }));
    Ok(Universe { world: Comm::new(core.all.clone()), parent: core.parent.take().map(Comm::new), core: Some(core) })
}

impl Universe {
    /// The way to the job that spawned this one, which can be taken once.
    pub fn take_parent(&mut self) -> Option<Comm> {
        self.parent.take()
    }

    /// Ends MPI, and reports what dropping would only print.
    pub fn finalize(mut self) -> Result {
        self.finish()
    }

    fn finish(&mut self) -> Result {
        let Some(core) = self.core.take() else { return Ok(()) };
        let (runtime, finished) = (core.all.runtime().clone(), core.finish(|| ()));
        HAS_ENDED.store(true, SeqCst);
        runtime.release(|_| ());
        finished
    }
}

impl Deref for Universe {
    type Target = Comm;

    fn deref(&self) -> &Comm {
        &self.world
    }
}

impl Drop for Universe {
    fn drop(&mut self) {
        if let Err(error) = self.finish() {
            eprintln!("tutti: {error}");
        }
    }
}

/// A group of processes that talk to each other, or two groups that talk across. Any thread may use it.
///
/// Calls that are described as collective must be made by all members, in the same order. Dropping is local.
pub struct Comm {
    core: Arc<tutti_core::Comm>,
    /// MPI lets one thread at a time be in a collective call.
    turn: Mutex<()>,
}

impl Comm {
    pub(crate) fn new(core: Arc<tutti_core::Comm>) -> Comm {
        Comm { core, turn: Mutex::new(()) }
    }

    #[inline(always)]
    pub(crate) fn core(&self) -> Result<&Arc<tutti_core::Comm>> {
        ensure!(!HAS_ENDED.load(SeqCst), Comm, "MPI has ended: the Universe has been dropped");
        Ok(&self.core)
    }

    /// The core, for one collective call.
    #[inline(always)]
    pub(crate) fn together(&self) -> Result<(&Arc<tutti_core::Comm>, MutexGuard<'_, ()>)> {
        Ok((self.core()?, self.turn.lock().unwrap_or_else(PoisonError::into_inner)))
    }

    /// Checks a rank of the group that ranks refer to.
    #[inline(always)]
    pub(crate) fn peer(&self, rank: usize) -> Result<u32> {
        let peers = self.peers();
        if rank < peers { Ok(rank as u32) } else { Err(error!(Rank, "there is no rank {rank} among {peers}")) }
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
        self.together()?.0.duplicate().map(Comm::new)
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
        Ok(self.together()?.0.split(colour.map(|it| it as u64), key)?.map(Comm::new))
    }

    /// The ranks of this host. It is collective.
    pub fn split_by_host(&self) -> Result<Comm> {
        let part = self.together()?.0.split_by(Some(tutti_boot::Resource::Machine), 0)?;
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

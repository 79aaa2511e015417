//! Starting and ending MPI.

use std::ops::Deref;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use tutti_base::{Result, ensure};
#[cfg(feature = "c")]
use tutti_capi::for_rust::{Started, finish, is_used_by_c, start};

use crate::comm::{Comm, HAS_ENDED};
#[cfg(not(feature = "c"))]
use crate::world::{Started, finish, is_used_by_c, start};
use crate::{detached, panics};

static HAS_STARTED: AtomicBool = AtomicBool::new(false);

/// MPI, for as long as this lives. It dereferences to the communicator of the whole job.
///
/// Dropping it waits for the other ranks, as `MPI_Finalize` does. After that, calls on any communicator fail.
///
/// A rank that leaves `main` with an error drops it first. Once Tutti's launcher has proved that the others wait for this
/// rank, it lets the drop return, and the error is printed. There is no such proof under other launchers, or while a waiting
/// rank has threads outside MPI. [`run`](crate::run) shows an error at once in any case.
pub struct Universe {
    world: Comm,
    parent: Option<Comm>,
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
    #[cfg(feature = "encrypt")]
    tutti_tls::FUNCTIONS.install();
    #[cfg(feature = "launcher")]
    crate::embedded_launcher::offer();
    let Started { world, parent } = start(before_release)?;
    panics::watch(world.runtime().launch);
    Ok(Universe { world: Comm::new(world), parent: parent.map(Comm::new) })
}

/// It runs once all ranks are ending MPI, which a C library may do after the [`Universe`] has gone.
fn before_release() {
    HAS_ENDED.store(true, SeqCst);
    detached::abort_all();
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
        let Ok(world) = self.world.core() else { return Ok(()) };
        if detached::any() {
            world.runtime().allow_unreceived_sends();
        }
        let finished = finish();
        HAS_ENDED.store(true, SeqCst);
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
        let runtime = self.world.core_even_if_ended().runtime();
        panics::abort_job_if_unwinding(runtime.launch);
        if !is_used_by_c() {
            runtime.leave_on_deadlock();
        }
        if let Err(error) = self.finish() {
            eprintln!("tutti: {error}");
        }
    }
}

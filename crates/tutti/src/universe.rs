//! Starting and ending MPI.

use std::ops::Deref;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::{panic, thread};

use tutti_base::{Result, ensure};
use tutti_core::{Runtime, World};
use tutti_settings::Settings;

use crate::comm::{Comm, HAS_ENDED};

static HAS_STARTED: AtomicBool = AtomicBool::new(false);

/// What Rust exits with after a panic.
const PANIC_STATUS: i32 = 101;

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
    #[cfg(feature = "encrypt")]
    tutti_tls::FUNCTIONS.install();
    let mut core = World::start(&Runtime::acquire(Settings::load, true)?)?;
    abort_job_on_panic(core.all.runtime());
    Ok(Universe { world: Comm::new(core.all.clone()), parent: core.parent.take().map(Comm::new), core: Some(core) })
}

/// Unwinding this thread would wait for ranks that wait for this one. Another thread's panic is its joiner's business.
fn abort_job_on_panic(runtime: &Runtime) {
    let launch = runtime.launch;
    let main_thread = thread::current().id();
    let earlier_hook = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        earlier_hook(panic);
        if thread::current().id() == main_thread && launch.size() > 1 && !HAS_ENDED.load(SeqCst) {
            launch.abort(PANIC_STATUS, &panic.to_string().replace('\n', " "));
        }
    }));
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
        let runtime = core.all.runtime().clone();
        let finished = core.finish(|| ());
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

//! What `MPI_Init` sets up, and sessions do not.

use std::sync::OnceLock;

use rustix::thread::{Pid, gettid};
pub use tutti_check::threads::Level as ThreadLevel;
use tutti_core::World;
use tutti_sys::Lock;

use crate::argument::choices;
use crate::handle::{Handle, kind};

/// It is there between `MPI_Init` and `MPI_Finalize`.
pub static WORLD: Lock<Option<World>> = Lock::new(None);
/// What `MPI_Comm_get_parent` gives until the program frees it.
pub static PARENT: Lock<Handle<kind::Comm>> = Lock::new(Handle::NULL);
static INITIALIZATION: OnceLock<Initialization> = OnceLock::new();

choices!(ThreadLevel, Arg, {
    ThreadLevel::Single => THREAD_SINGLE,
    ThreadLevel::Funneled => THREAD_FUNNELED,
    ThreadLevel::Serialized => THREAD_SERIALIZED,
    ThreadLevel::Multiple => THREAD_MULTIPLE,
});

pub struct Initialization {
    level: ThreadLevel,
    pub main_thread: Pid,
}

/// It is there from the end of `MPI_Init` on.
pub fn initialization() -> Option<&'static Initialization> {
    INITIALIZATION.get()
}

pub fn record_initialization(level: ThreadLevel) {
    INITIALIZATION.get_or_init(|| Initialization { level, main_thread: gettid() });
}

/// Without `MPI_Init`, it is the highest.
pub fn thread_level() -> ThreadLevel {
    initialization().map_or(ThreadLevel::Multiple, |initialization| initialization.level)
}

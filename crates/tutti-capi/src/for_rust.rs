//! What the crate `tutti` shares MPI with C libraries by.

use std::sync::{Arc, RwLock};

use tutti_base::{Result, ensure, error};
use tutti_core::Comm;

use crate::abi::Abi;
use crate::constant;
use crate::failure::Failure;
use crate::handle::{Handle, Object, RawHandle, WithHandle, from_integer, kind, to_integer};
use crate::host::Host;
pub use crate::objects::is_used_by_c;
use crate::objects::{BEFORE_RELEASE, CommObject, HandlerSlot, PARENT, ThreadLevel, User, enter_world, leave_world};

/// It keeps MPI from ending while another thread drops a handle.
static ENDING: RwLock<()> = RwLock::new(());

/// The communicators that a process starts with.
pub struct Started {
    pub world: Arc<Comm>,
    pub parent: Option<Arc<Comm>>,
}

/// Starts MPI, unless a C library has. `before_release` runs when all ranks are ending it, in whichever language.
pub fn start(before_release: fn()) -> Result<Started> {
    Host::own();
    enter_world(User::Rust, ThreadLevel::Multiple)?;
    BEFORE_RELEASE.get_or_init(|| before_release);
    let world = core_of(constant::COMM_WORLD)?;
    world.runtime().expect_other_threads();
    let parent = *PARENT.lock();
    Ok(Started { world, parent: core_of(parent).ok() })
}

/// Ends MPI, unless a C library has called `MPI_Init` and not yet `MPI_Finalize`.
pub fn finish() -> Result {
    let _ending = ENDING.write();
    // SAFETY: only C code can now be in a call on an object, and it must have left before MPI ends.
    unsafe { leave_world(User::Rust) }.map_err(Failure::into_error)
}

fn core_of(handle: Handle<kind::Comm>) -> Result<Arc<Comm>> {
    handle.inspect(|object: &CommObject| Arc::clone(object))
}

/// Without the library, a C library would be calling some other MPI.
fn check_loaded(abi: Abi) -> Result {
    ensure!(
        abi.library().is_some(),
        Other,
        "this program serves no library of the {} ABI; start it with mpiexec or with Tutti's lib in LD_LIBRARY_PATH, \
         from the version of Tutti that it was built with",
        abi.description().name
    );
    Ok(())
}

pub fn info_null(abi: Abi) -> Result<usize> {
    check_loaded(abi)?;
    Ok(constant::INFO_NULL.raw(abi).bits())
}

/// The communicator that a C handle stands for.
pub fn comm_from_raw(bits: usize, abi: Abi) -> Result<Arc<Comm>> {
    check_loaded(abi)?;
    let raw = RawHandle::<kind::Comm>::new(bits);
    raw.check_abi::<CommObject>(abi)?;
    core_of(raw.handle(abi))
}

/// The communicator that Fortran's integer stands for, in any ABI of the process.
pub fn comm_from_integer(integer: i32) -> Result<Arc<Comm>> {
    let abi = Abi::loaded().next().ok_or_else(|| error!(Other, "none of Tutti's C libraries is in this process"))?;
    core_of(from_integer(integer, abi))
}

/// A handle for a communicator, until it is dropped.
pub struct CommHandle {
    handle: Handle<kind::Comm>,
    abi: Abi,
}

impl CommHandle {
    pub fn new(comm: &Arc<Comm>, abi: Abi) -> Result<CommHandle> {
        check_loaded(abi)?;
        for handle in [constant::COMM_WORLD, constant::COMM_SELF] {
            if Arc::ptr_eq(&core_of(handle)?, comm) {
                return Ok(CommHandle { handle, abi });
            }
        }
        let object = CommObject::new(comm.clone(), HandlerSlot::initial(), Handle::NULL);
        Ok(CommHandle { handle: CommObject::table().insert(object)?, abi })
    }

    pub fn raw(&self) -> usize {
        self.handle.raw(self.abi).bits()
    }

    pub fn integer(&self) -> i32 {
        to_integer(self.handle, self.abi)
    }
}

impl Drop for CommHandle {
    /// As `MPI_Comm_free`, unless that has been called or MPI has ended.
    fn drop(&mut self) {
        if self.handle.is_predefined() {
            return;
        }
        let Ok(_not_ending) = ENDING.try_read() else { return };
        // SAFETY: whoever has passed the handle to C keeps this alive for as long as C uses it.
        unsafe {
            if let Ok(comm) = WithHandle::<CommObject>::new(self.handle) {
                // A callback's failure cannot keep the handle alive.
                let _ = comm.delete_attributes();
                let _ = comm.buffer.detach();
                drop(CommObject::table().remove(self.handle));
            }
        }
    }
}

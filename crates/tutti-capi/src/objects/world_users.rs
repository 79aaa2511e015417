//! Starts and ends the world. In a Rust program both languages may ask for it, and it lasts until both have left.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use tutti_base::{Result, ensure};
use tutti_core::World;

use super::buffer_slot::BufferSlot;
use super::comm::CommObject;
use super::datatype::DatatypeObject;
use super::errhandler::HandlerSlot;
use super::startup::{acquire_runtime, release_runtime};
use super::world::{PARENT, ThreadLevel, WORLD, initialization, record_initialization};
use crate::constant;
use crate::failure::Failure;
use crate::handle::{Handle, Object, WithHandle};

static USERS: Mutex<Vec<User>> = Mutex::new(Vec::new());
static FINALIZED: AtomicBool = AtomicBool::new(false);
/// With this, Rust lets go of what it still holds.
pub static BEFORE_RELEASE: OnceLock<fn()> = OnceLock::new();

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum User {
    /// Whatever calls `MPI_Init`, in any ABI and any language.
    C,
    Rust,
}

fn users() -> MutexGuard<'static, Vec<User>> {
    USERS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Whether a C library has called `MPI_Init`, and not yet `MPI_Finalize`.
pub fn is_used_by_c() -> bool {
    users().contains(&User::C)
}

pub fn is_finalized() -> bool {
    FINALIZED.load(Acquire)
}

pub fn enter_world(user: User, level: ThreadLevel) -> Result {
    let mut users = users();
    let is_over = users.is_empty() && initialization().is_some();
    ensure!(
        !users.contains(&user) && !is_over,
        Other,
        "MPI_Init can be called only once; sessions can start MPI again"
    );
    if users.is_empty() {
        start(level)?;
    }
    users.push(user);
    Ok(())
}

fn start(level: ThreadLevel) -> Result {
    let runtime = acquire_runtime(level)?;
    let mut world = World::start(&runtime)?;
    let object = |comm| CommObject::new(comm, HandlerSlot::initial(), Handle::NULL);
    CommObject::table().define(constant::COMM_WORLD, object(world.all.clone()));
    CommObject::table().define(constant::COMM_SELF, object(world.myself.clone()));
    if let Some(parent) = world.parent.take() {
        parent.set_name("MPI_COMM_PARENT");
        *PARENT.lock() = CommObject::table().insert(object(parent))?;
    }
    *WORLD.lock() = Some(world);
    record_initialization(level);
    Ok(())
}

/// The last user ends the world. After an error, C keeps its objects, since it needs their error handlers.
///
/// # Safety
/// As for [`release_runtime`].
pub unsafe fn leave_world(user: User) -> Result<(), Failure> {
    let mut users = users();
    if users.iter().any(|other| *other != user) {
        users.retain(|other| *other != user);
        return Ok(());
    }
    drop(users);
    ensure!(WORLD.lock().is_some(), Other, "MPI_Init has not been called, or MPI_Finalize has");
    // SAFETY: the caller's promise.
    let prepared = unsafe { prepare_to_finish() };
    if user == User::C && prepared.is_err() {
        return prepared;
    }

    let Some(world) = WORLD.lock().take() else { return Ok(()) };
    self::users().clear();
    let runtime = world.all.runtime().clone();
    let finished = world.finish();
    if user == User::Rust || finished.is_ok() {
        if let Some(before_release) = BEFORE_RELEASE.get() {
            before_release();
        }
        // SAFETY: the caller's promise.
        unsafe {
            drop(CommObject::table().remove(constant::COMM_SELF));
            drop(CommObject::table().remove(constant::COMM_WORLD));
            release_runtime(runtime);
        }
        FINALIZED.store(true, Release);
    }
    prepared.and(finished.map_err(Failure::from))
}

/// The standard wants the attributes of `MPI_COMM_SELF` deleted first, while all of MPI still works.
///
/// # Safety
/// No other thread frees a communicator.
unsafe fn prepare_to_finish() -> Result<(), Failure> {
    // SAFETY: the caller's promise. Predefined objects cannot be freed.
    unsafe {
        for comm in [constant::COMM_SELF, constant::COMM_WORLD] {
            WithHandle::<CommObject>::new(comm)?.delete_attributes()?;
        }
        for datatype in DatatypeObject::table().handles() {
            if datatype.is_predefined() {
                WithHandle::<DatatypeObject>::new(datatype)?.delete_attributes()?;
            }
        }
        for comm in all_comms() {
            if comm.session.is_null() {
                comm.buffer.detach()?;
            }
        }
    }
    BufferSlot::of_process().detach()?;
    Ok(())
}

/// # Safety
/// None is freed while it is in use.
unsafe fn all_comms() -> impl Iterator<Item = &'static CommObject> {
    // SAFETY: the caller's promise.
    CommObject::table().handles().into_iter().filter_map(|handle| unsafe { CommObject::table().get(handle) })
}

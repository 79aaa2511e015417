//! Starting and ending MPI without sessions.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};

use rustix::thread::gettid;
use tutti_base::{Result, ensure};
use tutti_core::World;

use crate::argument::{Out, Unused};
use crate::constant;
use crate::failure::Failure;
use crate::handle::{Handle, Object, WithHandle, kind};
use crate::instrument::{findings, is_checking};
use crate::objects::{
    BufferSlot, CommObject, DatatypeObject, HandlerSlot, PARENT, ThreadLevel, WORLD, abort_job, acquire_runtime,
    initialization, record_initialization, release_runtime, thread_level,
};

static FINALIZED: AtomicBool = AtomicBool::new(false);

pub fn init(_argc: Unused, _argv: Unused) -> Result {
    start(ThreadLevel::Single)
}

pub fn init_thread(_argc: Unused, _argv: Unused, required: ThreadLevel, provided: Out<ThreadLevel>) -> Result {
    provided.set(required)?;
    start(required)
}

fn start(level: ThreadLevel) -> Result {
    ensure!(initialization().is_none(), Other, "MPI_Init can be called only once; sessions can start MPI again");
    let runtime = acquire_runtime(level == ThreadLevel::Multiple)?;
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

pub unsafe fn finalize() -> Result<(), Failure> {
    ensure!(WORLD.lock().is_some(), Other, "MPI_Init has not been called, or MPI_Finalize has");
    delete_attributes_of_predefined()?;
    for comm in all_comms() {
        if comm.session.is_null() {
            comm.buffer.detach()?;
        }
    }
    BufferSlot::of_process().detach()?;

    let Some(world) = WORLD.lock().take() else { return Ok(()) };
    let runtime = world.all.runtime().clone();
    world.finish(|| {
        if is_checking() {
            for comm in all_comms() {
                findings::report_unreceived(comm);
            }
        }
    })?;
    drop(CommObject::table().remove(constant::COMM_SELF));
    drop(CommObject::table().remove(constant::COMM_WORLD));
    release_runtime(runtime);
    FINALIZED.store(true, Release);
    Ok(())
}

/// The standard wants those of `MPI_COMM_SELF` deleted first, while all of MPI still works.
unsafe fn delete_attributes_of_predefined() -> Result<(), Failure> {
    for comm in [constant::COMM_SELF, constant::COMM_WORLD] {
        WithHandle::<CommObject>::new(comm)?.delete_attributes()?;
    }
    for datatype in DatatypeObject::table().handles() {
        if datatype.is_predefined() {
            WithHandle::<DatatypeObject>::new(datatype)?.delete_attributes()?;
        }
    }
    Ok(())
}

unsafe fn all_comms() -> impl Iterator<Item = &'static CommObject> {
    CommObject::table().handles().into_iter().filter_map(|handle| CommObject::table().get(handle))
}

pub fn initialized(flag: Out<bool>) -> Result {
    flag.set(initialization().is_some())
}

pub fn finalized(flag: Out<bool>) -> Result {
    flag.set(FINALIZED.load(Acquire))
}

pub fn query_thread(provided: Out<ThreadLevel>) -> Result {
    provided.set(thread_level())
}

pub fn is_thread_main(flag: Out<bool>) -> Result {
    flag.set(initialization().is_none_or(|initialization| initialization.main_thread == gettid()))
}

pub fn abort(_comm: Handle<kind::Comm>, code: i32) -> Result {
    abort_job(code, &format!("MPI_Abort was called with error code {code}"))
}

//! Starting and ending MPI, by `MPI_Init` or by sessions.

use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};

use rustix::thread::{Pid, gettid};
use tutti_core::World;
use tutti_sys::Lock;

use crate::instrument::{check, is_checking};
use crate::prelude::*;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ThreadLevel {
    Single,
    Funneled,
    Serialized,
    Multiple,
}

choices!(ThreadLevel, Arg, {
    ThreadLevel::Single => THREAD_SINGLE,
    ThreadLevel::Funneled => THREAD_FUNNELED,
    ThreadLevel::Serialized => THREAD_SERIALIZED,
    ThreadLevel::Multiple => THREAD_MULTIPLE,
});

/// The level that `MPI_Init` gave, and the thread that called it. Every level runs the same code.
static STARTED: OnceLock<(ThreadLevel, Pid)> = OnceLock::new();
static FINALIZED: AtomicBool = AtomicBool::new(false);
static WORLD: Lock<Option<World>> = Lock::new(None);
pub(crate) static PARENT: Lock<Handle<kind::Comm>> = Lock::new(Handle::NULL);

pub fn init(_: Unused, _: Unused) -> Result {
    start(ThreadLevel::Single)
}

pub fn init_thread(_: Unused, _: Unused, required: ThreadLevel, provided: Out<ThreadLevel>) -> Result {
    start(required).and(provided.set(required))
}

fn start(level: ThreadLevel) -> Result {
    ensure!(STARTED.get().is_none(), Other, "MPI_Init can be called only once; sessions can start MPI again");
    let mut world = World::start(&acquire_runtime(level == ThreadLevel::Multiple)?)?;
    let object = |comm| CommObject::new(comm, HandlerSlot::initial(), Handle::NULL);
    CommObject::table().define(constant::COMM_WORLD, object(world.all.clone()));
    CommObject::table().define(constant::COMM_SELF, object(world.myself.clone()));
    if let Some(parent) = world.parent.take() {
        parent.set_name("MPI_COMM_PARENT");
        *PARENT.lock() = CommObject::table().insert(object(parent))?;
    }
    *WORLD.lock() = Some(world);
    STARTED.get_or_init(|| (level, gettid()));
    Ok(())
}

pub fn finalize() -> Result<(), Failure> {
    ensure!(WORLD.lock().is_some(), Other, "MPI_Init has not been called, or MPI_Finalize has");
    let predefined = [constant::COMM_SELF, constant::COMM_WORLD];
    for comm in predefined {
        Live::<CommObject>::new(comm)?.delete_attributes()?;
    }
    super::datatypes::delete_predefined_attributes()?;
    for comm in CommObject::table().handles() {
        comm.object::<CommObject>()
            .ok()
            .filter(|comm| comm.session.is_null())
            .map(|it| it.buffer.detach())
            .transpose()?;
    }
    BufferSlot::of_process().detach()?;
    let Some(world) = WORLD.lock().take() else { return Ok(()) };
    let runtime = world.all.runtime().clone();
    world.finish(|| {
        let comms = CommObject::table().handles().into_iter().filter(|_| is_checking()).flat_map(Handle::object);
        comms.for_each(|comm: &CommObject| check::unreceived(comm));
    })?;
    predefined.into_iter().for_each(|comm| drop(CommObject::table().remove(comm.id())));
    release_runtime(runtime);
    FINALIZED.store(true, Release);
    Ok(())
}

pub fn initialized(flag: Out<bool>) -> Result {
    flag.set(STARTED.get().is_some())
}

pub fn finalized(flag: Out<bool>) -> Result {
    flag.set(FINALIZED.load(Acquire))
}

pub fn query_thread(provided: Out<ThreadLevel>) -> Result {
    provided.set(STARTED.get().map_or(ThreadLevel::Multiple, |started| started.0))
}

pub(crate) fn is_threaded() -> bool {
    STARTED.get().is_none_or(|started| started.0 == ThreadLevel::Multiple)
}

pub fn is_thread_main(flag: Out<bool>) -> Result {
    flag.set(STARTED.get().is_none_or(|started| started.1 == gettid()))
}

pub fn abort(_: Handle<kind::Comm>, code: i32) -> Result {
    crate::objects::abort(code, &format!("MPI_Abort was called with error code {code}"))
}

pub fn session_init(info: Info, handler: Live<Errhandler>, session: Out<SessionObject>) -> Result {
    let level = info.get("thread_level").unwrap_or("MPI_THREAD_MULTIPLE");
    let known = ["SINGLE", "FUNNELED", "SERIALIZED", "MULTIPLE"].map(Some).contains(&level.strip_prefix("MPI_THREAD_"));
    ensure!(known, Arg, "thread_level is {level:?}, which is no level of thread support");
    let handler = HandlerSlot::with::<kind::Session>(handler)?;
    let hints = Info::from_iter([("thread_level", level), (MEMORY_KINDS.0, &granted_memory_kinds(&info))]);
    let runtime = acquire_runtime(level == "MPI_THREAD_MULTIPLE")?;
    session.set(SessionObject { runtime, handler, buffer: BufferSlot::default(), hints })
}

pub fn session_finalize(variable: InOut<Handle<kind::Session>>) -> Result {
    let session = Live::<SessionObject>::new(variable.get()?)?;
    session.buffer.detach()?;
    if SessionObject::table().handles().len() == 1 && WORLD.lock().is_none() {
        BufferSlot::of_process().detach()?;
    }
    release_runtime(variable.take::<SessionObject>()?.runtime);
    Ok(())
}

const PROCESS_SETS: [&str; 3] = ["mpi://WORLD", "mpi://SELF", "tutti://HOST"];

pub(crate) fn process_set(runtime: &tutti_core::Runtime, name: &str) -> Result<tutti_core::Group> {
    let site = &runtime.process;
    match PROCESS_SETS.iter().position(|known| known.eq_ignore_ascii_case(name)) {
        Some(0) => Ok(runtime.job_group()),
        Some(1) => Ok(runtime.own_group()),
        Some(_) => {
            Ok(site.map.ranks_on(site.map.node_of(site.me().rank())).map(|it| site.me().job().process(it)).collect())
        }
        None => Err(error!(Arg, "there is no process set {name:?}, only {}", PROCESS_SETS.join(", "))),
    }
}

pub fn session_get_num_psets(_: &SessionObject, _: Info, count: Out<usize>) -> Result {
    count.set(PROCESS_SETS.len())
}

pub fn session_get_nth_pset(_: &SessionObject, _: Info, index: usize, room: InOut<usize>, text: OutString) -> Result {
    let name = PROCESS_SETS.get(index).ok_or_else(|| error!(Arg, "n is {index}, but there are fewer process sets"))?;
    text.write(name, room.get()?)?;
    room.set(name.len() + 1)
}

pub fn session_get_pset_info(session: &SessionObject, name: &str, info: Out<Info>) -> Result {
    info.set(Info::from_iter([("mpi_size", process_set(&session.runtime, name)?.size())]))
}

pub fn group_from_session_pset(session: Live<SessionObject>, name: &str, group: Out<NewGroup>) -> Result {
    group.set(NewGroup(process_set(&session.runtime, name)?, session.handle))
}

pub fn session_get_info(session: &SessionObject, info: Out<Info>) -> Result {
    info.set(session.hints.clone())
}

pub fn session_set_errhandler(session: &SessionObject, handler: Live<Errhandler>) -> Result {
    session.handler.set::<kind::Session>(handler)
}

pub fn session_get_errhandler(session: &SessionObject, handler: Out<Handle<kind::Errhandler>>) -> Result {
    session.handler.get(handler)
}

pub fn session_call_errhandler(session: Live<SessionObject>, code: i32) -> Result {
    Owner::Session(session.handle).call_handler(code)
}

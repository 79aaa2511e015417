//! Sessions.

use tutti_base::{Result, error};
use tutti_core::Info;

use crate::argument::{HandleVariable, InOut, Out, OutString};
use crate::codes::Code;
use crate::failure::Owner;
use crate::handle::{Handle, Object, WithHandle, kind};
use crate::objects::{
    BufferSlot, Errhandler, HandlerSlot, MEMORY_KINDS_KEY, NewGroup, PROCESS_SETS, SessionObject, ThreadLevel, WORLD,
    acquire_runtime, call_handler, granted_memory_kinds, process_set, release_runtime,
};

pub fn session_init(info: Info, handler: WithHandle<Errhandler>, session: Out<SessionObject>) -> Result {
    let name = info.get("thread_level").unwrap_or("MPI_THREAD_MULTIPLE");
    let level = ThreadLevel::from_name(name);
    let level = level.ok_or_else(|| error!(Arg, "thread_level is {name:?}, which is no level of thread support"))?;
    let handler = HandlerSlot::with::<kind::Session>(handler)?;
    let hints = Info::from_iter([("thread_level", name), (MEMORY_KINDS_KEY, &granted_memory_kinds(&info))]);
    let runtime = acquire_runtime(level)?;
    session.set(SessionObject { runtime, handler, buffer: BufferSlot::default(), hints })
}

pub unsafe fn session_finalize(session: HandleVariable<SessionObject>) -> Result {
    session.get()?.buffer.detach()?;
    let is_last = SessionObject::table().handles().len() == 1 && WORLD.lock().is_none();
    if is_last {
        BufferSlot::of_process().detach()?;
    }
    release_runtime(session.take()?.runtime);
    Ok(())
}

pub fn session_get_num_psets(_: &SessionObject, _: Info, count: Out<usize>) -> Result {
    count.set(PROCESS_SETS.len())
}

pub fn session_get_nth_pset(_: &SessionObject, _: Info, n: usize, capacity: InOut<usize>, name: OutString) -> Result {
    let set = PROCESS_SETS.get(n).ok_or_else(|| error!(Arg, "n is {n}, but there are fewer process sets"))?;
    name.write_and_measure(set, capacity)
}

pub fn session_get_pset_info(session: &SessionObject, name: &str, info: Out<Info>) -> Result {
    let set = process_set(&session.runtime, name)?;
    info.set(Info::from_iter([("mpi_size", set.size())]))
}

pub fn group_from_session_pset(session: WithHandle<SessionObject>, name: &str, group: Out<NewGroup>) -> Result {
    group.set(NewGroup::new(process_set(&session.runtime, name)?, session.handle()))
}

pub fn session_get_info(session: &SessionObject, info: Out<Info>) -> Result {
    info.set(session.hints.clone())
}

pub fn session_set_errhandler(session: &SessionObject, handler: WithHandle<Errhandler>) -> Result {
    session.handler.set::<kind::Session>(handler)
}

pub fn session_get_errhandler(session: &SessionObject, handler: Out<Handle<kind::Errhandler>>) -> Result {
    session.handler.get(handler)
}

pub fn session_call_errhandler(session: WithHandle<SessionObject>, code: Code) -> Result {
    call_handler(Owner::Session(session.handle()), code)
}

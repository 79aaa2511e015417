//! Asking about, making and freeing communicators.

use std::sync::Arc;

use tutti_base::{Result, ensure};
use tutti_boot::Resource;
use tutti_core::group::{self, Likeness};
use tutti_core::{Collective, Comm, Group, Info, Occasion};

use crate::abi::Abi;
use crate::argument::{HandleVariable, Out};
use crate::constant;
use crate::failure::Failure;
use crate::handle::{Handle, WithHandle, kind};
use crate::objects::{
    CommObject, Errhandler, GroupObject, HandlerSlot, InfoObject, NewGroup, RequestObject, Tag, process_set, runtime,
};

pub(super) type NewComm<'a> = Out<'a, Option<CommObject>>;
type NewHandle<'a> = Out<'a, Handle<kind::Comm>>;

const RESOURCE_KEY: &str = "mpi_hw_resource_type";

/// Gives the program what `make` makes from `parent`. The handle is null after an error too.
pub(super) fn give_child(
    parent: &CommObject,
    new: NewComm,
    make: impl FnOnce() -> Result<Option<Arc<Comm>>>,
) -> Result {
    new.set(None)?;
    new.set(make()?.map(|comm| parent.child(comm)))
}

/// Gives the program a communicator that was made from a group, and so has no parent.
pub(super) fn give_from_group(
    comm: Option<Arc<Comm>>,
    group: &GroupObject,
    info: &Info,
    handler: WithHandle<Errhandler>,
    new: NewComm,
) -> Result {
    let handler = HandlerSlot::with::<kind::Comm>(handler)?;
    let Some(comm) = comm else { return new.set(None) };
    let object = CommObject::new(comm, handler, group.session);
    object.set_hints(info);
    new.set(Some(object))
}

pub fn comm_rank(comm: &CommObject, rank: Out<u32>) -> Result {
    rank.set(comm.rank())
}

pub fn comm_size(comm: &CommObject, size: Out<u32>) -> Result {
    size.set(comm.size())
}

pub fn comm_group(comm: &CommObject, group: Out<NewGroup>) -> Result {
    group.set(NewGroup::new(comm.group().clone(), comm.session))
}

pub fn comm_compare(left: &CommObject, right: &CommObject, result: Out<Likeness>) -> Result {
    if Arc::ptr_eq(left.collectives(), right.collectives()) {
        return result.set(Likeness::Identical);
    }
    let local = group::compare(left.group(), right.group());
    let remote = group::compare(left.peers(), right.peers());
    // The least alike decides.
    result.set(Likeness::Congruent.max(local).max(remote))
}

pub fn comm_set_info(comm: &CommObject, info: Info) -> Result {
    comm.set_hints(&info);
    Ok(())
}

pub fn comm_get_info(comm: &CommObject, info: Out<Info>) -> Result {
    info.set(comm.hints())
}

pub fn comm_dup(comm: WithHandle<CommObject>, new: NewHandle) -> Result<(), Failure> {
    comm_dup_with_info(comm, Info::default(), new)
}

pub fn comm_dup_with_info(comm: WithHandle<CommObject>, info: Info, new: NewHandle) -> Result<(), Failure> {
    new.set(Handle::NULL)?;
    give_duplicate(comm, comm.duplicate()?, &info, new)
}

pub fn comm_idup(comm: WithHandle<CommObject>, new: NewHandle, request: Out<RequestObject>) -> Result<(), Failure> {
    comm_idup_with_info(comm, Info::default(), new, request)
}

pub fn comm_idup_with_info(
    comm: WithHandle<CommObject>,
    info: Info,
    new: NewHandle,
    request: Out<RequestObject>,
) -> Result<(), Failure> {
    new.set(Handle::NULL)?;
    let duplicate = comm.duplicate_locally()?;
    let all_have_entered = comm.start_collective(Collective::Synchronize(Occasion::Duplicate))?;
    give_duplicate(comm, duplicate, &info, new)?;
    Ok(request.set(RequestObject::new(all_have_entered, comm.handle()).uncancellable())?)
}

fn give_duplicate(
    comm: WithHandle<CommObject>,
    duplicate: Arc<Comm>,
    info: &Info,
    new: NewHandle,
) -> Result<(), Failure> {
    let object = comm.child(duplicate);
    object.set_hints(info);
    Ok(new.set(comm.insert_duplicate(object)?)?)
}

pub fn comm_create(comm: &CommObject, group: &Group, new: NewComm) -> Result {
    give_child(comm, new, || comm.create(group))
}

pub fn comm_create_group(comm: &CommObject, group: &Group, tag: Tag, new: NewComm) -> Result {
    give_child(comm, new, || {
        comm.check_intra()?;
        comm.create_group(group, tag.0)
    })
}

pub fn comm_create_from_group(
    group: &GroupObject,
    tag: &str,
    info: Info,
    handler: WithHandle<Errhandler>,
    new: NewComm,
) -> Result {
    let comm = Comm::from_group(&runtime()?, &group.group, tag)?;
    give_from_group(comm, group, &info, handler, new)
}

pub fn comm_split(comm: &CommObject, color: i32, key: i64, new: NewComm, abi: Abi) -> Result {
    ensure!(color >= 0 || color == constant::UNDEFINED.get(abi), Arg, "color is {color}, but cannot be negative");
    give_child(comm, new, || comm.split(color.try_into().ok(), key))
}

pub fn comm_split_type(
    comm: &CommObject,
    kind: i32,
    key: i64,
    info: Option<&InfoObject>,
    new: NewComm,
    abi: Abi,
) -> Result {
    give_child(comm, new, || split_by_type(comm, kind, key, info, abi))
}

fn split_by_type(
    comm: &CommObject,
    kind: i32,
    key: i64,
    info: Option<&InfoObject>,
    abi: Abi,
) -> Result<Option<Arc<Comm>>> {
    let hints = info.map(InfoObject::hints).unwrap_or_default();
    let is_shared = kind == constant::COMM_TYPE_SHARED.get(abi);
    let is_unguided = kind == constant::COMM_TYPE_HW_UNGUIDED.get(abi);
    let takes_process_set = kind == constant::COMM_TYPE_RESOURCE_GUIDED.get(abi);
    let is_guided = takes_process_set || kind == constant::COMM_TYPE_HW_GUIDED.get(abi);
    ensure!(
        is_shared || is_unguided || is_guided || kind == constant::UNDEFINED.get(abi),
        Arg,
        "split_type is {kind}, which is no MPI_COMM_TYPE_ constant"
    );
    // A rank that passes MPI_UNDEFINED cannot know the others' kind, so all kinds take the same collective steps.
    let dividing = comm.dividing_resource(is_unguided)?;
    if takes_process_set && let Some(name) = hints.get("mpi_pset_name") {
        let set = if comm.session.is_null() { None } else { process_set(comm.runtime(), name).ok() };
        return comm.split_by_set(set, key);
    }
    let resource = if is_shared {
        Some(Resource::Machine)
    } else if is_unguided {
        dividing
    } else if is_guided {
        hints.get(RESOURCE_KEY).and_then(Resource::parse)
    } else {
        None
    };
    let part = comm.split_by(resource, key)?;
    if is_unguided
        && part.is_some()
        && let (Some(info), Some(resource)) = (info, resource)
    {
        info.set(RESOURCE_KEY.as_bytes(), uri_of(resource).as_bytes());
    }
    Ok(part)
}

fn uri_of(resource: Resource) -> String {
    format!("hwloc://{}", resource.names()[0])
}

pub fn get_hw_resource_info(info: Out<Info>) -> Result {
    let mut resources = Info::default();
    for resource in Resource::ALL {
        resources.set(&uri_of(resource), resource.own_instance().is_some());
    }
    info.set(resources)
}

pub fn comm_free(variable: HandleVariable<CommObject>) -> Result<(), Failure> {
    prepare_to_free(variable.get()?)?;
    variable.take()?;
    Ok(())
}

pub fn comm_disconnect(variable: HandleVariable<CommObject>) -> Result<(), Failure> {
    let comm = variable.get()?;
    prepare_to_free(comm)?;
    comm.disconnect()?;
    variable.take()?;
    Ok(())
}

fn prepare_to_free(comm: WithHandle<CommObject>) -> Result<(), Failure> {
    comm.handle().check_freeable()?;
    comm.delete_attributes()?;
    comm.buffer.detach()?;
    Ok(())
}

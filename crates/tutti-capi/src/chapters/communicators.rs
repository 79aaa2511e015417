//! Asking about, making and freeing communicators.

use std::sync::Arc;

use tutti_boot::Resource;
use tutti_core::group::{self, Likeness};
use tutti_core::{Collective, Comm, Group};

use crate::prelude::*;

type NewComm = Out<Option<CommObject>>;

/// The handle is null after an error too.
fn give(parent: &CommObject, new: NewComm, made: impl FnOnce() -> Result<Option<Arc<Comm>>>) -> Result {
    new.set(None)?;
    new.set(made()?.map(|comm| parent.child(comm)))
}

pub fn comm_rank(comm: &CommObject, rank: Out<u32>) -> Result {
    rank.set(comm.rank())
}

pub fn comm_size(comm: &CommObject, size: Out<u32>) -> Result {
    size.set(comm.size())
}

pub fn comm_group(comm: &CommObject, group: Out<NewGroup>) -> Result {
    group.set(NewGroup(comm.group().clone(), comm.session))
}

pub fn comm_test_inter(comm: &CommObject, flag: Out<bool>) -> Result {
    flag.set(comm.is_inter())
}

pub fn comm_remote_size(comm: &CommObject, size: Out<u32>) -> Result {
    size.set(comm.remote()?.size())
}

pub fn comm_remote_group(comm: &CommObject, group: Out<NewGroup>) -> Result {
    group.set(NewGroup(comm.remote()?.clone(), comm.session))
}

pub fn comm_compare(left: &CommObject, right: &CommObject, likeness: Out<Likeness>) -> Result {
    let (a, b) = (left.collectives(), right.collectives());
    let groups = group::compare(a.group(), b.group()).max(group::compare(a.peers(), b.peers()));
    likeness.set(if Arc::ptr_eq(a, b) { Likeness::Identical } else { groups.max(Likeness::Congruent) })
}

pub fn comm_set_info(comm: &CommObject, info: Info) -> Result {
    comm.set_hints(&info);
    Ok(())
}

pub fn comm_get_info(comm: &CommObject, info: Out<Info>) -> Result {
    info.set(comm.hints())
}

pub fn comm_dup(comm: Live<CommObject>, new: Out<Handle<kind::Comm>>) -> Result<(), Failure> {
    comm_dup_with_info(comm, Info::default(), new)
}

pub fn comm_dup_with_info(comm: Live<CommObject>, info: Info, new: Out<Handle<kind::Comm>>) -> Result<(), Failure> {
    new.set(Handle::NULL)?;
    give_duplicate(comm, comm.object.duplicate()?, &info, new)
}

fn give_duplicate(
    comm: Live<CommObject>,
    duplicate: Arc<Comm>,
    info: &Info,
    new: Out<Handle<kind::Comm>>,
) -> Result<(), Failure> {
    let copy = comm.child(duplicate);
    copy.set_hints(info);
    Ok(new.set(comm.duplicate(copy)?)?)
}

pub fn comm_idup(
    comm: Live<CommObject>,
    new: Out<Handle<kind::Comm>>,
    request: Out<RequestObject>,
) -> Result<(), Failure> {
    comm_idup_with_info(comm, Info::default(), new, request)
}

pub fn comm_idup_with_info(
    comm: Live<CommObject>,
    info: Info,
    new: Out<Handle<kind::Comm>>,
    request: Out<RequestObject>,
) -> Result<(), Failure> {
    new.set(Handle::NULL)?;
    let duplicate = comm.object.duplicate_locally()?;
    let all_have_entered = comm.object.start_collective(Collective::Synchronize)?;
    give_duplicate(comm, duplicate, &info, new)?;
    Ok(request.set(RequestObject::new(all_have_entered, comm.handle).collective())?)
}

pub fn comm_create(comm: &CommObject, group: &Group, new: NewComm) -> Result {
    give(comm, new, || comm.create(group))
}

pub fn comm_create_group(comm: &CommObject, group: &Group, tag: Tag, new: NewComm) -> Result {
    give(comm, new, || comm.intra()?.create_group(group, tag.0))
}

pub fn comm_split(comm: &CommObject, colour: i32, key: i64, new: NewComm) -> Result {
    ensure!(colour >= 0 || colour == constant::UNDEFINED.get(), Arg, "color is {colour}, but cannot be negative");
    give(comm, new, || comm.split(colour.try_into().ok(), key))
}

pub fn comm_split_type(comm: &CommObject, kind: i32, key: i64, info: Option<&InfoObject>, new: NewComm) -> Result {
    give(comm, new, || split_by_type(comm, kind, key, info))
}

fn split_by_type(comm: &CommObject, kind: i32, key: i64, info: Option<&InfoObject>) -> Result<Option<Arc<Comm>>> {
    const RESOURCE: &str = "mpi_hw_resource_type";
    let hints = info.map(InfoObject::hints).unwrap_or_default();
    let is_shared = kind == constant::COMM_TYPE_SHARED.get();
    let is_unguided = kind == constant::COMM_TYPE_HW_UNGUIDED.get();
    let takes_process_set = kind == constant::COMM_TYPE_RESOURCE_GUIDED.get();
    let is_guided = takes_process_set || kind == constant::COMM_TYPE_HW_GUIDED.get();
    ensure!(
        is_shared || is_unguided || is_guided || kind == constant::UNDEFINED.get(),
        Arg,
        "split_type is {kind}, which is no MPI_COMM_TYPE_ constant"
    );
    // A rank that passes MPI_UNDEFINED cannot know the others' kind, so all kinds take the same collective steps.
    let dividing = comm.dividing_resource(is_unguided)?;
    if takes_process_set && let Some(name) = hints.get("mpi_pset_name") {
        let set = if comm.session.is_null() { None } else { super::lifecycle::process_set(comm.runtime(), name).ok() };
        return comm.split_by_set(set, key);
    }
    let resource = if is_shared {
        Some(Resource::Machine)
    } else if is_unguided {
        dividing
    } else if is_guided {
        hints.get(RESOURCE).and_then(Resource::parse)
    } else {
        None
    };
    let part = comm.split_by(resource, key)?;
    if is_unguided
        && part.is_some()
        && let (Some(info), Some(resource)) = (info, resource)
    {
        info.set(RESOURCE.as_bytes(), format!("hwloc://{}", resource.names()[0]).as_bytes());
    }
    Ok(part)
}

pub fn get_hw_resource_info(info: Out<Info>) -> Result {
    let mut resources = Info::default();
    Resource::ALL
        .into_iter()
        .for_each(|it| resources.set(&format!("hwloc://{}", it.names()[0]), it.own_instance().is_some()));
    info.set(resources)
}

fn adopt(comm: Option<Arc<Comm>>, group: &GroupObject, info: &Info, handler: Live<Errhandler>, new: NewComm) -> Result {
    let handler = HandlerSlot::with::<kind::Comm>(handler)?;
    new.set(comm.map(|comm| CommObject::new(comm, handler, group.session)).inspect(|comm| comm.set_hints(info)))
}

pub fn comm_create_from_group(
    group: &GroupObject,
    tag: &str,
    info: Info,
    handler: Live<Errhandler>,
    new: NewComm,
) -> Result {
    adopt(Comm::from_group(&runtime()?, &group.group, tag)?, group, &info, handler, new)
}

fn leader_of(group: &Group, rank: i32) -> Result<u32> {
    peer_of(group.size(), rank)?.ok_or_else(|| error!(Rank, "a leader cannot be MPI_PROC_NULL"))
}

pub fn intercomm_create(
    comm: &CommObject,
    leader: i32,
    peer: Lazy<&CommObject>,
    other: i32,
    tag: Tag,
    new: NewComm,
) -> Result {
    let peer = peer.get().and_then(|peer| Ok((&***peer, leader_of(peer.peers(), other)?)));
    give(comm, new, || comm.intra()?.intercomm(leader_of(comm.group(), leader)?, peer, tag.0).map(Some))
}

pub fn intercomm_create_from_groups(
    local: &GroupObject,
    leader: i32,
    remote: Lazy<&Group>,
    other: i32,
    tag: &str,
    info: Info,
    handler: Live<Errhandler>,
    new: NewComm,
) -> Result {
    if local.group.size() == 0 {
        return new.set(None);
    }
    let leader = leader_of(&local.group, leader)?;
    // Only the leader knows the other group. If that is empty, it tells its own group by an error that means no more.
    let empty = error!(Group, "the remote group is empty");
    let other = remote.get().and_then(|remote| match remote.size() {
        0 => Err(empty.clone()),
        _ => Ok(remote.process(leader_of(remote, other)?)),
    });
    match Comm::intercomm_from_groups(&runtime()?, (&local.group, leader), other, tag) {
        Err(error) if error == empty => new.set(None),
        made => adopt(Some(made?), local, &info, handler, new),
    }
}

pub fn intercomm_merge(comm: &CommObject, high: bool, new: NewComm) -> Result {
    give(comm, new, || comm.remote().and_then(|_| comm.merge(high)).map(Some))
}

pub fn comm_free(variable: InOut<Handle<kind::Comm>>) -> Result<(), Failure> {
    release(variable, |_| Ok(()))
}

pub fn comm_disconnect(variable: InOut<Handle<kind::Comm>>) -> Result<(), Failure> {
    release(variable, Comm::disconnect)
}

fn release(variable: InOut<Handle<kind::Comm>>, farewell: fn(&Arc<Comm>) -> Result) -> Result<(), Failure> {
    let comm = Live::<CommObject>::new(variable.get()?)?;
    comm.handle.check_freeable()?;
    comm.delete_attributes()?;
    comm.buffer.detach()?;
    farewell(&comm)?;
    Ok(variable.take::<CommObject>().map(drop)?)
}

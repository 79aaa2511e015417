//! Intercommunicators.

use tutti_base::{Result, error};
use tutti_core::{Comm, Group, Info};

use super::communicators::{NewComm, give_child, give_from_group};
use crate::argument::Rank;
use crate::argument::{Deferrable, Lazy, Out};
use crate::handle::WithHandle;
use crate::objects::{CommObject, Errhandler, GroupObject, NewGroup, Tag, rank_or_null, runtime};

pub fn comm_test_inter(comm: &CommObject, flag: Out<bool>) -> Result {
    flag.set(comm.is_inter())
}

pub fn comm_remote_size(comm: &CommObject, size: Out<u32>) -> Result {
    size.set(comm.checked_remote_group()?.size())
}

pub fn comm_remote_group(comm: &CommObject, group: Out<NewGroup>) -> Result {
    group.set(NewGroup::new(comm.checked_remote_group()?.clone(), comm.session))
}

fn leader_of(group: &Group, rank: Rank) -> Result<u32> {
    rank_or_null(group.size(), rank)?.ok_or_else(|| error!(Rank, "a leader cannot be MPI_PROC_NULL"))
}

/// Fails on any process but the leader. Only the leader's result is used.
unsafe fn at_leader<T: Deferrable>(argument: Lazy<T>, is_leader: bool) -> Result<T> {
    if is_leader { argument.get() } else { Err(error!(Other, "only the leader knows the remote group")) }
}

pub unsafe fn intercomm_create(
    comm: &CommObject,
    local_leader: Rank,
    peer_comm: Lazy<&CommObject>,
    remote_leader: Rank,
    tag: Tag,
    new: NewComm,
) -> Result {
    give_child(comm, new, || {
        comm.check_intra()?;
        let local_leader = leader_of(comm.group(), local_leader)?;
        let bridge = at_leader(peer_comm, comm.rank() == local_leader).and_then(|peer_comm| {
            let bridge: &Comm = peer_comm;
            Ok((bridge, leader_of(peer_comm.peers(), remote_leader)?))
        });
        Ok(Some(comm.intercomm(local_leader, bridge, tag.0)?))
    })
}

pub unsafe fn intercomm_create_from_groups(
    local: &GroupObject,
    local_leader: Rank,
    remote: Lazy<&Group>,
    remote_leader: Rank,
    tag: &str,
    info: Info,
    handler: WithHandle<Errhandler>,
    new: NewComm,
) -> Result {
    if local.group.size() == 0 {
        return new.set(None);
    }
    let local_leader = leader_of(&local.group, local_leader)?;
    let runtime = runtime()?;
    let is_leader = local.group.process(local_leader) == runtime.process.me();
    // If the remote group is empty, the leader tells its own group by an error that means no more.
    let empty = error!(Group, "the remote group is empty");
    let remote_leader = at_leader(remote, is_leader).and_then(|remote| match remote.size() {
        0 => Err(empty.clone()),
        _ => Ok(remote.process(leader_of(remote, remote_leader)?)),
    });
    match Comm::intercomm_from_groups(&runtime, (&local.group, local_leader), remote_leader, tag) {
        Err(error) if error == empty => new.set(None),
        made => give_from_group(Some(made?), local, &info, handler, new),
    }
}

pub fn intercomm_merge(comm: &CommObject, is_high: bool, new: NewComm) -> Result {
    give_child(comm, new, || {
        comm.checked_remote_group()?;
        Ok(Some(comm.merge(is_high)?))
    })
}

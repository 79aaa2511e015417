//! What all kinds of topology share.

use tutti_base::{Result, ensure};
use tutti_core::topology::Topology;

use crate::abi::Constant;
use crate::argument::Out;
use crate::constant;
use crate::functions::communicators::{NewComm, give_child};
use crate::objects::CommObject;

pub fn topo_test(comm: &CommObject, kind: Out<Option<Constant>>) -> Result {
    kind.set(comm.topology().map(|topology| match topology {
        Topology::Cartesian(_) => constant::CART,
        Topology::Graph(_) => constant::GRAPH,
        Topology::Distributed(_) => constant::DIST_GRAPH,
    }))
}

/// Makes a communicator of the first `size` ranks.
pub(super) fn create(comm: &CommObject, size: u64, topology: Topology, new: NewComm) -> Result {
    give_child(comm, new, || comm.arrange(size, topology))
}

/// The rank that this process would have in a topology of `size` ranks.
pub(super) fn mapped_rank(comm: &CommObject, size: u64) -> Result<Option<u32>> {
    comm.check_intra()?;
    let available = comm.size();
    ensure!(size <= available.into(), Arg, "the topology has {size} ranks, but the communicator only {available}");
    Ok(if u64::from(comm.rank()) < size { Some(comm.rank()) } else { None })
}

pub(super) fn checked_rank(size: u32, rank: i32) -> Result<u32> {
    ensure!((rank as u32) < size, Rank, "there is no rank {rank} among {size}");
    Ok(rank as u32)
}

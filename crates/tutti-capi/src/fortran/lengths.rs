//! How many elements of an array must be converted, where that depends on the communicator. With a bad communicator
//! there are none, and the C function reports the error.

use super::handles::handle;
use super::memory::load;
use crate::abi::Abi;
use crate::argument::Pointer;
use crate::constant;
use crate::handle::kind;
use crate::objects::CommObject;

unsafe fn comm_at<'a>(address: usize, abi: Abi) -> Option<&'a CommObject> {
    handle::<kind::Comm>(address, abi).handle(abi).object().ok()
}

pub unsafe fn is_root(root: usize, comm: usize, abi: Abi) -> bool {
    comm_at(comm, abi).is_some_and(|comm| comm.rank() as i32 == load(root))
}

/// For a count that is significant only at the root.
pub unsafe fn count_at_root(root: usize, comm: usize, count: usize, abi: Abi) -> usize {
    if is_root(root, comm, abi) { load::<i32>(count).max(0) as usize } else { 0 }
}

/// The length of `sendtypes` in `MPI_Alltoallw` and `MPI_Neighbor_alltoallw`.
pub unsafe fn send_type_count(comm: usize, has_neighbors: bool, sendbuf: Pointer, abi: Abi) -> usize {
    match comm_at(comm, abi) {
        _ if sendbuf.0 == constant::IN_PLACE.unsigned(abi) => 0,
        Some(comm) if has_neighbors => comm.neighbors().map_or(0, |[_sources, destinations]| destinations.len()),
        Some(comm) => comm.peers().size() as usize,
        None => 0,
    }
}

/// The same for `recvtypes`.
pub unsafe fn receive_type_count(comm: usize, has_neighbors: bool, abi: Abi) -> usize {
    match comm_at(comm, abi) {
        Some(comm) if has_neighbors => comm.neighbors().map_or(0, |[sources, _destinations]| sources.len()),
        Some(comm) => comm.peers().size() as usize,
        None => 0,
    }
}

//! The structures that the ranks of one host share.

mod collective_area;
mod control_block;
mod cooperative_copy;
mod doorbell;
mod failed_processes;
mod fork;
mod heap;
#[cfg(test)]
mod model;
mod peer_memory;
mod ring;
mod segment;

pub use collective_area::CollectiveArea;
pub use control_block::{ControlBlock, LANES, Notifications, ReceiveQueues};
pub use cooperative_copy::CooperativeCopy;
pub use doorbell::{Armed, Doorbell, WakeSocket};
pub use failed_processes::FailedProcesses;
pub use heap::Heap;
pub use peer_memory::{Identity, PeerMemory, allow_peer_copies};
pub use ring::{Header, Ring};
pub use segment::{Block, Segment};
// Tests run the protocols of shared memory on loom's model of it.
#[cfg(test)]
use {loom::sync::atomic, model::futex};
#[cfg(not(test))]
use {rustix::thread::futex, std::sync::atomic};

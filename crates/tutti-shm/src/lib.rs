//! The structures that the ranks of one host share. The flag and the reference count also serve among threads.

mod atomic;
mod block;
mod collective_area;
mod control_block;
mod cooperative_copy;
mod doorbell;
mod failed_processes;
mod flag;
mod fork;
mod free_list;
mod heap;
#[cfg(test)]
mod model;
#[cfg_attr(test, path = "named_socket_model.rs")]
mod named_socket;
mod peer_heap;
mod peer_memory;
mod published_word;
mod receive_queues;
mod reference_count;
mod ring;
mod segment;

pub use block::Block;
pub use collective_area::CollectiveArea;
pub use control_block::{ControlBlock, LANES, Notification};
pub use cooperative_copy::CooperativeCopy;
pub use doorbell::{Armed, Doorbell, WakeSocket};
pub use failed_processes::FailedProcesses;
pub use flag::Flag;
pub use heap::Heap;
pub use peer_heap::PeerHeap;
pub use peer_memory::{PeerMemory, PeerRun, allow_copies_within_process, allow_peer_copies};
pub use published_word::PublishedWord;
pub use receive_queues::{PRIVATE_RINGS, ReceiveQueues, SHARED_RINGS};
pub use reference_count::ReferenceCount;
pub use ring::{Header, INLINE_BODY, Ring};
pub use segment::{Locality, Segment};

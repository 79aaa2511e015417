//! Shared memory, locks and other system services, behind safe types.

mod bell;
mod board;
mod courier;
mod deaths;
mod fabric;
mod file_system;
mod fork;
mod heap;
mod huge_page;
mod library;
mod lines;
mod lock;
pub mod lustre;
mod mapped_write;
mod mapping;
#[cfg(test)]
mod model;
mod peer_copy;
mod pool;
mod process;
mod region;
mod ring;
mod scratch;
mod segment;
mod shared_copy;
mod station;
mod thread;
mod transfer;
mod ucc;

pub use bell::{Armed, Bell, Door};
pub use board::Board;
pub use courier::Courier;
pub use deaths::Deaths;
pub use fabric::Endpoint;
pub use file_system::{file_system_type, try_lock_range, unlock_range};
pub use heap::Heap;
pub use huge_page::{HUGE_PAGE, make_huge_page};
pub use library::Library;
pub use lines::{copy_lines, copy_past_caches, copy_shared};
pub use lock::{Guard, Lock};
pub use mapped_write::write_mapped;
pub use mapping::{Padded, Shareable, Shared, overlay};
pub use peer_copy::{Identity, PeerMemory, allow_peer_copies};
pub use process::{JobId, ProcessId, random_bytes};
pub use region::{Region, Span, View};
pub use ring::{Header, Ring};
pub use scratch::SpareScratch;
pub use segment::{Block, Segment};
pub use shared_copy::SharedCopy;
pub use station::{Inbox, Knocks, LANES, Station};
pub use thread::spawn_without_signals;
pub use transfer::{MOST_PARTS, close, interfaces, read_at, receive, send, unacknowledged, write_at};
pub use ucc::{Ucc, UccCall, UccTeam};
// Tests run the protocols of shared memory on loom's model of it.
#[cfg(test)]
use {loom::sync::atomic, model::futex};
#[cfg(not(test))]
use {rustix::thread::futex, std::sync::atomic};

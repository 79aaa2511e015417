//! Shared memory, locks and other system services, behind safe types.

mod bell;
mod board;
mod deaths;
mod fabric;
mod heap;
mod library;
mod lock;
mod mapping;
mod peer_copy;
mod pool;
mod process;
mod region;
mod ring;
mod segment;
mod station;
mod transfer;
mod ucc;

pub use bell::{Armed, Bell, Door};
pub use board::Board;
pub use deaths::Deaths;
pub use fabric::Endpoint;
pub use heap::Heap;
pub use library::Library;
pub use lock::{Guard, Lock};
pub use mapping::{Padded, Shareable, Shared, overlay};
pub use peer_copy::{Identity, PeerMemory, SharedCopy};
pub use process::{JobId, ProcessId, random_bytes};
pub use region::{Region, Span, View};
pub use ring::{Header, Ring};
pub use segment::{Block, Segment};
pub use station::{Inbox, LANES, Station};
pub use transfer::{close, interfaces, read_at, receive, send, unacknowledged, write_at};
pub use ucc::{Ucc, UccCall, UccTeam};

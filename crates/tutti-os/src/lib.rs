//! Shared memory, locks and other system services, behind safe types.

mod bell;
mod board;
mod lock;
mod mapping;
mod peer_copy;
mod process;
mod region;
mod ring;
mod segment;
mod station;

pub use bell::{Armed, Bell};
pub use board::Board;
pub use lock::{Guard, Lock};
pub use mapping::{Padded, Shareable, Shared, overlay};
pub use peer_copy::{Identity, PeerMemory, SharedCopy};
pub use process::{JobId, ProcessId, random_bytes};
pub use region::{Region, Span, View};
pub use ring::{Header, Ring};
pub use segment::{Block, Segment};
pub use station::{Inbox, LANES, Station};

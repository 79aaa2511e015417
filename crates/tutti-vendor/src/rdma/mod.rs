//! What Tutti needs of a library for RDMA networks, and what the bindings of such libraries share.

mod adapters;
mod interface;
mod locked_memory;
mod loopback;
mod packets;

pub use adapters::Adapter;
pub(crate) use adapters::nearest;
pub use interface::{
    Access, Description, Endpoint, Event, Exported, Limits, Link, Posted, Provider, Registration, RemoteKey, Usage,
    Wishes,
};
pub use locked_memory::check_locked_memory;
pub use loopback::{check_atomics, check_loopback};
pub(crate) use packets::Packets;

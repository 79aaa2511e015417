//! Moves messages between processes: matching, protocols, links and waiting.
//!
//! The [`Engine`] knows contexts and processes, never communicators. It has no thread: whoever waits drives it.
#![forbid(unsafe_code)]

mod copier;
mod engine;
mod envelope;
mod frame;
mod group;
mod lane;
mod link;
mod matcher;
mod operation;
mod protocol;
mod race;
mod statistics;
mod wait;
mod wear;

pub use engine::{Config, Delivery, Engine, Leftovers, Pending, Ticket};
pub use envelope::{Channel, ContextId, Envelope, MAX_TAG, Pattern};
pub use group::Group;
pub use link::{Address, Directory, Medium, TcpAddress, has_fabric_hardware};
pub use operation::Outcome;
pub use protocol::Message;
pub use statistics::Statistics;
pub use wait::{Stall, Waiter};

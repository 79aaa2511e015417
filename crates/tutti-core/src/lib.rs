//! Communicators, requests and the life of an MPI process. Nothing here knows a language or an ABI.
//!
//! Owning edges point one way: [`Comm`] → [`Runtime`] → tasks → team → engine. So nothing is freed before its user.
#![forbid(unsafe_code)]

mod comm;
mod directory;
mod dynamic;
mod dynamic_state;
mod faults;
pub mod group;
mod hardware;
mod info;
pub mod internal_messages;
mod partitioned;
mod polling_thread;
mod porters;
mod progress_thread;
mod request;
mod runtime;
mod send_buffer;
#[cfg(test)]
mod simulation;
mod tasks;
pub mod topology;
mod watch;
mod world;

pub use comm::{Comm, ReceiveFilter};
pub use dynamic::Command;
pub use info::Info;
pub use partitioned::{PartitionedReceive, PartitionedSend};
pub use polling_thread::PollingThread;
pub use porters::{Duty, Porter};
pub use request::Request;
pub use runtime::Runtime;
pub use send_buffer::SendBuffer;
pub use tutti_coll::{Blocks, Collective, CollectiveGroup, Reduction, Root, until};
pub use tutti_engine::{Delivery, Group, Message, Outcome, Statistics};
pub use world::World;
// Waiting and chance are all that the simulation replaces.
#[cfg(not(test))]
use {tutti_base::random_bytes, tutti_engine::Waiter};

#[cfg(test)]
use crate::simulation::{Waiter, random_bytes};

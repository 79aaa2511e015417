//! Communicators, requests and the life of an MPI process. Nothing here knows a language or an ABI.
//!
//! Owning edges point one way: [`Comm`] → [`Runtime`] → tasks → collective groups → engine. So nothing is freed before
//! its user.
#![forbid(unsafe_code)]

mod check_state;
mod choices;
mod comm;
mod dimensions;
mod directory;
mod dynamic;
mod dynamic_state;
mod encryption;
mod environment;
mod faults;
pub mod group;
mod hooks;
mod idle_tests;
mod info;
mod instruments;
pub mod internal_messages;
mod meeting;
mod partitioned;
mod polling_thread;
pub mod profile;
mod progress_thread;
mod resolver;
mod runtime;
mod send_buffer;
#[cfg(test)]
mod simulation;
mod startup;
mod tasks;
mod tickets;
pub mod topology;
mod watch;
mod world;

pub use choices::Choice;
pub use comm::{Comm, CustomOperation, ReceiveFilter, Request};
pub use directory::Unmatched;
pub use dynamic::{Command, offer_launcher};
pub use hooks::{HookGuard, ProgressHook};
pub use info::Info;
pub use partitioned::{PartitionedReceive, PartitionedSend};
pub use polling_thread::PollingGuard;
pub use runtime::Runtime;
pub use send_buffer::SendBuffer;
pub use tutti_coll::{Blocks, Collective, CollectiveGroup, Form, Occasion, Reduction, Root};
pub use tutti_engine::{Delivery, Group, Message, Outcome, Statistics, until};
pub use watch::Releases;
pub use world::World;

//! Moves messages between processes: matching, protocols, transports and waiting.
//!
//! The [`Engine`] knows contexts and processes, never communicators. It has no thread: whoever waits drives it.
#![forbid(unsafe_code)]

mod config;
mod device_copies;
mod engine;
mod envelope;
mod frame;
mod future;
#[cfg(any(test, fuzzing))]
mod fuzz_input;
mod group;
mod idle_clock;
mod lane;
mod mail;
mod matcher;
mod membership;
mod networks;
mod operation;
mod protocol;
mod rdma_network;
mod remote_access;
mod resolver;
mod select;
mod statistics;
mod trace;
mod transport;
mod wait_policy;
mod waiter;

pub use config::{Config, Setup};
pub use engine::{Engine, OperationHandle};
pub use envelope::{Channel, ContextId, Envelope, MAX_TAG, Pattern};
pub use future::{Pending, next_message, poll_once, until};
pub use group::Group;
pub use idle_clock::take_idle_time;
pub use membership::Membership;
pub use networks::{Needs, Networks, OpenedRdma};
pub use operation::Outcome;
pub use protocol::Message;
pub use remote_access::{Attached, Attempt, Registered, RemoteSupport};
pub use resolver::{AddressResolver, EventHandler, Route, TransportKind};
pub use select::{Delivery, ROOMY_EAGER_FACTOR};
pub use statistics::{Statistics, Traffic};
pub use trace::{Topic, Tracer, say};
#[cfg(fuzzing)]
pub use transport::fuzz;
pub use transport::{TcpAddress, encryption_mismatch, tls_functions};
pub use tutti_vendor::rdma::Access as RemoteAccess;
pub use wait_policy::pause_between_polls;
pub use waiter::{Stall, Waiter};

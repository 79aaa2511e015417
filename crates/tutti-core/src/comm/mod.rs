//! Communicators.

mod collective;
mod create;
mod hardware;
mod instrumented;
mod intercomm;
mod p2p;
mod recovery;
mod request;
mod state;
mod topology;

pub use p2p::ReceiveFilter;
pub use request::{CustomOperation, Request};
pub use state::Comm;
pub(crate) use state::Concern;

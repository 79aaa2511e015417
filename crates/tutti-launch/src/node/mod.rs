//! One host's part in a launch: its ranks, and the agents below it. It has one thread, which waits in one place.

mod addresses;
mod attach;
mod binding;
mod command;
mod event_loop;
mod java;
mod leftovers;
mod output;
mod pipe;
mod rank;
mod remote_start;
mod sampling;
mod start;
mod subtree;
mod unwinder;

pub use event_loop::{HEARTBEAT, Node};
pub use pipe::{Reader, Writer};
pub use subtree::GREETING;

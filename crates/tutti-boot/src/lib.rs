//! How a process learns its place in a job, and talks to the launcher that started it.

mod cpus;
mod launch;
mod map;
mod native;
pub mod pmi;
mod sys;
mod ticket;

pub use cpus::usable_cpus;
pub use launch::{Launch, abort_status};
pub use map::RankMap;
pub use ticket::{Descriptor, Ticket};

//! How a process learns its place in a job, and talks to the launcher that started it.
//!
//! [`Launch`] is the way in. Behind it is Tutti's own launcher ([`Native`]), another one that speaks PMI-1 or PMIx, or
//! none. The launcher itself uses [`Ticket`] and [`pmi`] for its side.
#![deny(unsafe_code)]

mod attach;
mod connection;
#[allow(unsafe_code)]
mod copies;
mod cpus;
#[allow(unsafe_code)]
mod crash;
pub mod descriptors;
mod foreign;
#[allow(unsafe_code)]
mod inherited;
mod launch;
mod map;
mod names;
mod native;
#[allow(unsafe_code)]
mod note;
mod place;
pub mod pmi;
pub mod reporter;
pub mod stack;
mod stopwatch;
#[allow(unsafe_code)]
mod streams;
#[allow(unsafe_code)]
mod sys;
mod ticket;

pub use cpus::{start_on_cpu, usable_cpus};
pub use crash::CrashWatch;
pub use launch::{Launch, abort_status};
pub use map::RankMap;
pub use names::Publication;
pub use native::{Blocked, Native, SearchState};
pub use note::NOTE_NAME;
pub use place::ProgramInfo;
pub use stopwatch::Stopwatch;
pub use sys::{at_exit, fail_at_exit};
pub use ticket::{Descriptor, Ticket};
pub use tutti_sys::own_path;
pub use tutti_sys::topology::Resource;

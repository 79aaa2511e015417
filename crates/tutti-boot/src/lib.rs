//! How a process learns its place in a job, and talks to the launcher that started it.

mod attach;
mod cpus;
mod crash;
mod foreign;
mod launch;
mod map;
mod names;
mod native;
mod note;
pub mod pmi;
mod pmix;
mod stopwatch;
mod sys;
mod ticket;

pub use cpus::{Resource, own_cpus, start_on_cpu, usable_cpus};
pub use crash::{CrashWatch, backtrace};
pub use launch::{Launch, abort_status};
pub use map::RankMap;
pub use names::Publication;
pub use native::{Blocked, Native};
pub use note::NOTE_NAME;
pub use stopwatch::Stopwatch;
pub use sys::own_path;
pub use ticket::{Descriptor, ProgramInfo, Ticket};

//! Turns a command line into a job: which rank runs where, and with what environment. It starts nothing.

mod host_table;
mod job;
mod placement;
mod program;

pub use host_table::HostTable;
pub use job::Planner;
pub use program::CLASS_PATH_FLAGS;

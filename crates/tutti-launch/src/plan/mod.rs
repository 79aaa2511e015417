//! Turns a command line into a job: which rank runs where, and with what environment. It starts nothing.

mod distribution;
mod host_choice;
mod host_table;
mod job;
mod program;
#[cfg(test)]
mod tests;

pub use host_table::HostTable;
pub use job::{Planner, Site};
pub use program::CLASS_PATH_FLAGS;

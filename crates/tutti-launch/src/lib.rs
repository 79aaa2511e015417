//! Tutti's launcher. `tutti-cli` makes commands of it, and the `tutti` crate uses it to start a program's own ranks.
//!
//! A launch has one *head*, on the host of `mpiexec`, which makes every decision. Each host has a *node*, which starts
//! and watches its ranks. On other hosts the node runs in an *agent*, and the agents form a tree. Orders go down that
//! tree, and reports come up.
//!
//! | Module | Its job |
//! |---|---|
//! | `options` | Reads the command line. A new flag is a row in `options/flags.rs` |
//! | `hosts` | Reads lists of hosts |
//! | `placement` | Gives the ranks of a host their CPUs and GPUs |
//! | `plan` | Turns those into a job, with no effects |
//! | `protocol` | The orders and the reports |
//! | `head` | Supervises the jobs, and explains how they end |
//! | `diagnosis` | Makes names of addresses, and sums up profiles |
//! | `node`, `agent` | Start ranks and agents, and pass on output and signals |
//! | `redirect` | Makes a prebuilt program load Tutti |
//! | `sys` | Processes and signals. All unsafe code is here |
#![deny(unsafe_code)]

mod agent;
mod commands;
mod diagnosis;
mod environment;
mod error;
mod head;
mod hosts;
pub mod inspect;
pub mod installation;
mod limits;
mod node;
mod options;
mod pattern;
mod placement;
mod plan;
mod protocol;
mod redirect;
mod sys;

pub use agent::run as agent;
pub use commands::{exit_status, mpiexec, print};
pub use diagnosis::report;
pub use error::Result;
pub use options::{flag_names, help};
pub use plan::CLASS_PATH_FLAGS;

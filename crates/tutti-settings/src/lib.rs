//! Run-time parameters. One table serves `--mca`, variables, parameter files, `tutti info` and the manual.
#![forbid(unsafe_code)]

mod components;
mod kind;
mod open_mpi;
mod parameter;
mod source;
mod table;
pub mod text;

pub use components::Components;
pub use parameter::Parameter;
pub use source::{Assignment, FLAG_PREFIX, assignments, read_file};
pub use table::{PARAMETERS, Settings};

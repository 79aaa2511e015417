//! Run-time parameters. One table serves `--mca`, variables, parameter files, `tutti info` and the manual.
#![forbid(unsafe_code)]

mod assignment;
mod components;
mod file;
mod kind;
mod load;
mod open_mpi;
mod row;
mod table;
pub mod text;

pub use assignment::{Assignment, FLAG_PREFIX};
pub use components::Components;
pub use file::read_file;
pub use kind::parse_size;
pub use kind::parse_truth;
pub use load::assignments;
pub use table::{PARAMETERS, Parameter, Settings};

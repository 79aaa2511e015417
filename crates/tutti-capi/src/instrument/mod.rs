//! What `mpiexec --check` and `--profile` switch on. While they are off, each costs a call one predictable branch.

pub mod audit;
pub mod findings;
pub mod signature;
mod switches;

pub use switches::{is_checking, is_instrumented, start, stop_checking};

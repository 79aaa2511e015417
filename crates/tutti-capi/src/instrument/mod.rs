//! What `mpiexec --check` and `--profile` switch on. While they are off, each costs a call one predictable branch.

pub mod audit;
pub mod findings;
pub mod profile;
pub mod signature;
mod switches;

pub use switches::{is_checking, is_instrumented, is_profiling, start, stop_checking, stop_profiling};

//! The tool interface, MPI_T. Its errors are returned, and never go to a handler.

pub mod categories;
pub mod common;
#[allow(unsafe_code)]
pub mod counters;
#[allow(unsafe_code)]
pub mod events;
#[allow(unsafe_code)]
pub mod variables;

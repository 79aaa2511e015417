//! Processes, signals and time, as Linux has them.

#[allow(unsafe_code)]
pub mod child;
#[allow(unsafe_code)]
pub mod guard;
pub mod processes;
#[allow(unsafe_code)]
pub mod signals;
#[allow(unsafe_code)]
pub mod time;
#[allow(unsafe_code)]
pub mod tracing;

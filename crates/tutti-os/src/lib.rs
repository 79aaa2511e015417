//! Shared memory, locks and other system services, behind safe types.

mod process;
mod region;

pub use process::{JobId, ProcessId, random_bytes};
pub use region::{Region, Span, View};

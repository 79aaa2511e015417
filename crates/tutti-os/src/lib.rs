//! Shared memory, locks and other system services, behind safe types.

mod lock;
mod process;
mod region;

pub use lock::{Guard, Lock};
pub use process::{JobId, ProcessId, random_bytes};
pub use region::{Region, Span, View};

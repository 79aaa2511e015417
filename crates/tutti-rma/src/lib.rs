//! One-sided communication.
//!
//! Each module uses only those above it:
//!
//! | Module | Job |
//! |---|---|
//! | `op` | One operation, and what it does to the target's bytes |
//! | `lock` | The words that make locks exclusive and accumulates atomic, whatever path an origin takes |
//! | `memory` | What each rank exposes, and how the ranks learn of it |
//! | `batch` | Operations as bytes, for their target to execute |
//! | `path` | The ways to a target, and the choice among them |
//! | `epoch` | The rules on when a target may be accessed |
//! | `check` | What `--check` is told |
//! | `window`, `synchronization` | The calls of MPI |
#![forbid(unsafe_code)]

mod batch;
mod check;
mod epoch;
mod lock;
mod memory;
mod op;
mod path;
mod synchronization;
mod window;

pub use lock::LockKind;
pub use memory::{Memory, Part};
pub use op::{Access, Action, Target};
pub use window::Window;

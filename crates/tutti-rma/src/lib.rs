//! One-sided communication.
//!
//! On one host, an origin does the work itself, in mapped memory or by peer copies, so the target need not help.
//! Elsewhere, and where peer copies are forbidden, a task at the target serves requests in the order they were sent.
#![forbid(unsafe_code)]

mod access;
mod direct;
mod epochs;
mod errands;
mod ledger;
mod served;
mod tray;
mod window;

pub use access::{Access, Action, Target};
pub use epochs::LockKind;
pub use window::{Memory, Part, Window};

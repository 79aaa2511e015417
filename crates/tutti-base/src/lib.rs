//! The errors and the names of processes that every Tutti crate shares.
#![forbid(unsafe_code)]

mod class;
mod error;
mod instrument;
mod process;
mod random;

pub use class::Class;
pub use error::{Error, Result};
pub use instrument::Instrument;
pub use process::{JobId, ProcessId};
pub use random::random_bytes;

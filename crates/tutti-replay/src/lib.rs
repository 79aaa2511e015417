//! What `mpiexec --record`, `--replay` and `--shuffle` keep. The core asks the [`journal`] at each outcome that timing
//! decides. `docs/races.md` has the format of a record.
#![forbid(unsafe_code)]

mod event;
mod format;
pub mod journal;
mod reader;
pub mod shuffle;
#[cfg(test)]
mod tests;
mod thread_numbers;
mod writer;

pub use event::{Call, Ending, Ticket};
pub use reader::verify;

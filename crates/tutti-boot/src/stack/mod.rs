//! Where a program is. A rank only collects addresses and the lines of scripts, and the launcher makes names of them.

mod backtrace;
mod frames;
mod interpreter;
#[allow(unsafe_code)]
mod java;
mod mappings;
mod mention;
#[allow(unsafe_code)]
mod python;
#[allow(unsafe_code)]
mod script_thread;
#[allow(unsafe_code)]
pub(crate) mod unwind;

pub use backtrace::Backtrace;
pub use frames::{CodeFrame, ScriptFrame, Stack};
pub(crate) use interpreter::{Depth, Interpreter};
pub use interpreter::{has_uncaught_exception, watch_interpreter};
pub use mappings::Mappings;
pub use mention::{Mention, Piece, pieces, printable};
pub use script_thread::{SCRIPT_SIGNAL, ScriptThread};
pub use unwind::{MAX_FRAMES, return_addresses};

//! Lets one copy of the runtime serve all of Tutti's C libraries in a process.
//!
//! Each library has a copy, and so may a Rust program. The copy that was loaded first is the *host*. The others stay
//! unused, and their libraries forward each call to the host's entries, over a C interface.

mod callers;
mod interface;
mod rebind;

pub use interface::Host;

//! Bindings of the outside libraries that Tutti opens at run time.
//!
//! Each library has a module `sys` that repeats its header, under the header's names, and safe types around that.

mod fabric;
mod header;
pub mod memkind;
mod ucc;

pub use fabric::Endpoint;
pub use ucc::{Ucc, UccCall, UccTeam};

//! Bindings of the outside libraries that Tutti opens at run time.

mod fabric;
pub mod memkind;
mod ucc;

pub use fabric::Endpoint;
pub use ucc::{Ucc, UccCall, UccTeam};

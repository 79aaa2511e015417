//! Bindings of the outside libraries that Tutti opens at run time.
//!
//! Each library has a module `sys` that repeats its header, under the header's names, and safe types around that.

mod fabric;
pub mod gpu;
mod header;
pub mod memkind;
mod tls;
mod ucc;

pub use fabric::Endpoint;
pub use tls::{TlsFunctions, TlsImplementation, TlsRole, TlsSession};
pub use ucc::{Ucc, UccCall, UccTeam};

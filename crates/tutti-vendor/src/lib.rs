//! Bindings of the outside libraries that Tutti opens at run time.
//!
//! Each library has a module `sys` that repeats its header, under the header's names, and safe types around that.

mod fabric;
pub mod gpu;
mod header;
mod libraries;
pub mod memkind;
pub mod rdma;
mod tls;
mod ucc;
mod ucx;

pub use libraries::{RDMA_LIBRARIES, RdmaLibrary};
pub use tls::{TlsFunctions, TlsImplementation, TlsRole, TlsSession};
pub use ucc::{Ucc, UccCall, UccTeam};

//! The ways to other processes.

mod backlog;
mod interface;
mod ofi;
mod router;
mod shm;
mod stream;
mod tcp;

pub(crate) use ofi::Ofi;
pub use ofi::{OfiState, has_fabric_hardware};
pub(crate) use router::Router;
pub(crate) use tcp::{Sockets, Tcp, TcpConfig, Tls, listen_queue_len, shortage};
pub use tcp::{TcpAddress, encryption_mismatch, tls_functions};

/// The bodies of the targets in `fuzz/`.
#[cfg(fuzzing)]
pub mod fuzz {
    pub use super::stream::fuzz::frames;
    pub use super::tcp::fuzz::{addresses, handshakes};
}

//! The ways to other processes.

mod backlog;
mod interface;
mod rdma;
mod router;
mod shm;
mod stream;
mod tcp;

pub(crate) use rdma::{PeerMemory, RdmaTransport};
pub(crate) use router::Router;
pub(crate) use tcp::{Sockets, Tcp, TcpConfig, Tls, allows_interface, listen_queue_len, shortage};
pub use tcp::{TcpAddress, encryption_mismatch, tls_functions};

/// The bodies of the targets in `fuzz/`.
#[cfg(fuzzing)]
pub mod fuzz {
    pub use super::rdma::fuzz::{rdma_addresses, rdma_keys, rdma_packets};
    pub use super::stream::fuzz::frames;
    pub use super::tcp::fuzz::{addresses, handshakes};
}

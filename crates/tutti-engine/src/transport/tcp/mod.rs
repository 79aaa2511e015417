//! The TCP transport. A connection is made on first use, and made again if it breaks.
//!
//! Each peer has one stream of bytes in each direction, which outlives connections. A handshake says where each stream
//! goes on, and a reader skips what it already has. So any number of connections can be read at once, and when both
//! ends call at the same time, no byte depends on which connection they keep.

mod address;
mod clock;
mod connection;
mod dial;
mod errors;
#[cfg(any(test, fuzzing))]
pub(super) mod fuzz;
mod gather;
mod handshake;
mod listener;
mod network;
mod peer;
mod setup;
#[cfg(any(test, fuzzing))]
#[cfg_attr(fuzzing, allow(dead_code))]
mod simulation;
mod sockets;
mod state;
#[cfg(test)]
mod tests;
mod tls;
mod transport;

pub use self::address::TcpAddress;
pub use self::errors::encryption_mismatch;
pub(crate) use self::errors::shortage;
pub(crate) use self::listener::allows_interface;
pub(crate) use self::sockets::{Sockets, listen_queue_len};
pub(crate) use self::state::{Tcp, TcpConfig};
pub(crate) use self::tls::Tls;
pub use self::tls::tls_functions;

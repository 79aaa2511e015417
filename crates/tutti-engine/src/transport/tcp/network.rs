//! What the TCP transport needs of the system. Tests put a simulation in its place.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::time::Instant;

use smallvec::SmallVec;
use tutti_mem::{Span, View};

/// Names a connection. Tokens rise, and are never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Token(pub(crate) u64);

impl Token {
    pub(crate) const LISTENER: Token = Token(0);
}

pub(crate) type Tokens = SmallVec<[Token; 8]>;

/// A listening port, the means to call others, and a clock. No call blocks.
pub(crate) trait Network: Send {
    type Stream: Stream;

    fn now(&self) -> Instant;

    /// Starts a connection. `token` becomes ready once that has succeeded or failed.
    fn connect(&mut self, target: SocketAddr, token: Token) -> io::Result<Self::Stream>;

    /// Says how that has ended. From then on, `token` is ready when there is something to read.
    fn finish_connect(&mut self, stream: &mut Self::Stream, token: Token) -> io::Result<()>;

    /// The next caller, and its host.
    fn accept(&mut self, token: Token) -> io::Result<(Self::Stream, IpAddr)>;

    /// Some of the connections that are ready, and perhaps the listener.
    fn ready(&mut self) -> Tokens;
}

/// One end of a connection, which closes when it is dropped.
pub(crate) trait Stream: Send {
    /// Gives zero at the end of the stream.
    fn read(&mut self, into: Span) -> io::Result<usize>;

    fn write(&mut self, parts: &[View]) -> io::Result<usize>;

    /// Ends the direction that this end writes.
    fn shutdown(&mut self);

    /// Whether the peer's host has all that was written before the shutdown, though the peer may not have read it.
    fn is_delivered(&self) -> bool;
}

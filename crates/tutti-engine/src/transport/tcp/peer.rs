//! What is kept for each peer, through any number of connections.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use smallvec::SmallVec;
use tutti_base::ProcessId;

use super::address::Key;
use super::dial::Dial;
use super::network::Token;
use crate::statistics::Traffic;
use crate::transport::stream::{Decoder, SendQueue};

#[derive(Default)]
pub(super) struct Peer {
    pub(super) queue: SendQueue,
    pub(super) decoder: Decoder,
    /// The start of MPI at the other end that the two streams belong to. `None` until a connection has opened.
    pub(super) partner: Option<Endpoint>,
    /// The connection to write to.
    pub(super) current: Option<Current>,
    /// Those that are open or have been answered, oldest first.
    pub(super) connections: SmallVec<[Token; 2]>,
    /// The highest that either end has given a connection.
    pub(super) generation: u64,
    pub(super) dial: Option<Box<Dial>>,
    /// Where the last calls went.
    pub(super) called: Option<Endpoint>,
    /// The number of the poll after which a frame was last written at once, and when that was.
    pub(super) last_direct_write: Option<(u64, Instant)>,
    /// Whether the frames since then wait for the next poll.
    pub(super) is_gathering: bool,
    /// When bytes were last written, in watched time.
    pub(super) written_at: Duration,
    /// Whether it is in the list of those that each poll works on.
    pub(super) is_active: bool,
}

/// Where a peer listens, and with which key.
#[derive(Clone)]
pub(super) struct Endpoint {
    pub(super) key: Key,
    pub(super) is_encrypted: bool,
    pub(super) targets: Vec<SocketAddr>,
}

#[derive(Clone, Copy)]
pub(super) struct Current {
    pub(super) token: Token,
    pub(super) precedence: Precedence,
}

/// Of two connections between the same processes, both ends keep the greater.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Precedence {
    pub(super) generation: u64,
    pub(super) caller: ProcessId,
}

impl Peer {
    pub(super) fn traffic(&self) -> Traffic {
        Traffic { sent: self.queue.frame_bytes(), received: self.decoder.frame_bytes() }
    }

    /// Whether a connection with this key belongs to the streams that are under way, or would start them.
    pub(super) fn accepts(&self, key: Key) -> bool {
        self.partner.as_ref().is_none_or(|partner| partner.key == key)
    }
}

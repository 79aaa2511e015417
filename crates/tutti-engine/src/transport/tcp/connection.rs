//! One connection, and how far its handshake has come.

use std::net::IpAddr;

use tutti_base::ProcessId;

use super::handshake::Signature;
use super::network::Stream;
use super::peer::{Endpoint, Precedence};
use super::tls::MaybeTls;

pub(super) struct Connection<S> {
    pub(super) stream: MaybeTls<S>,
    pub(super) state: State,
    /// The start of the next message of the handshake.
    pub(super) partial: Vec<u8>,
}

#[derive(Clone)]
pub(super) enum State {
    Connecting {
        callee: ProcessId,
        endpoint: Endpoint,
    },
    AwaitingAnswer {
        other: Counterpart,
        hello: Signature,
    },
    /// As far as is known, the caller is a stranger.
    AwaitingHello {
        host: IpAddr,
    },
    /// The caller is to close. Closing here would reset the connection if more is on its way, and lose the refusal.
    Refused,
    AwaitingProof {
        other: Counterpart,
        answer: Signature,
        position: u64,
    },
    /// `position` is the offset in the peer's stream of the next byte that this connection brings.
    Open {
        peer: ProcessId,
        position: u64,
    },
}

/// Who is at the other end of a handshake.
#[derive(Clone)]
pub(super) struct Counterpart {
    pub(super) peer: ProcessId,
    pub(super) endpoint: Endpoint,
    pub(super) precedence: Precedence,
}

impl<S: Stream> Connection<S> {
    pub(super) fn new(socket: S, state: State) -> Connection<S> {
        Connection { stream: MaybeTls::plain(socket), state, partial: Vec::new() }
    }
}

impl State {
    pub(super) fn peer(&self) -> Option<ProcessId> {
        match self {
            State::Connecting { callee: peer, .. } | State::Open { peer, .. } => Some(*peer),
            State::AwaitingAnswer { other, .. } | State::AwaitingProof { other, .. } => Some(other.peer),
            State::AwaitingHello { .. } | State::Refused => None,
        }
    }
}

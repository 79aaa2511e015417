//! What the transport keeps for one peer.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use rustc_hash::{FxHashMap, FxHashSet};
use tutti_base::{Error, ProcessId, random_bytes};
use tutti_mem::Region;
use tutti_shm::Header;
use tutti_vendor::rdma::{Access, Link, Registration, RemoteKey};

use super::wire::{CONGESTED, PacketHeader, RdmaAddress, RemoteRange};
use crate::operation::OperationId;
use crate::protocol::Fetch;
use crate::transport::backlog::Backlog;

/// How much credit a sender has. It bounds what a busy peer can hold of the library's queues, which all peers share.
pub(super) const WINDOW: u64 = 2 << 20;
/// A packet costs this and its length, so that no more than 512 are under way.
const PACKET_COST: u64 = 4 << 10;
/// Credit is returned in portions of this size.
const PORTION: u64 = WINDOW / 4;
/// The low bits of a token are the peer's index. The others are random.
const INDEX_BITS: u32 = 24;
/// A longer gap between two polls is time outside MPI.
const LONGEST_GAP: Duration = Duration::from_millis(100);

pub(super) struct Peer {
    pub(super) process: ProcessId,
    pub(super) state: PeerState,
    pub(super) backlog: Backlog,
    /// How much of the oldest frame's payload has left.
    pub(super) packed: usize,
    pub(super) is_active: bool,
    /// What its packets must show. Each connection has a new one.
    pub(super) token: u64,
    /// The packets that have overtaken others, by their numbers.
    pub(super) early: FxHashMap<u16, Region>,
    /// Its key in the last connection, which has ended.
    pub(super) retired_key: Option<u64>,
}

pub(super) enum PeerState {
    Idle,
    Calling(Box<Call>),
    Open(Box<Connection>),
    Failed(Error),
}

/// The wait for a peer's address, and then for its answer. No frame leaves meanwhile, so TCP can still take over.
#[derive(Default)]
pub(super) struct Call {
    pub(super) attempt: Option<Attempt>,
    pub(super) is_looking_up: bool,
    pub(super) since_lookup: Stopwatch,
    pub(super) pause: Duration,
}

pub(super) struct Attempt {
    pub(super) address: RdmaAddress,
    pub(super) link: Result<Link, String>,
    pub(super) has_sent_hello: bool,
    pub(super) fault: Option<Fault>,
    pub(super) waiting: Stopwatch,
    pub(super) has_warned: bool,
}

/// What the library has reported. If the peer has died, the launcher soon says so, which explains it better.
pub(super) struct Fault {
    pub(super) cause: String,
    pub(super) age: Stopwatch,
}

pub(super) struct Connection {
    pub(super) link: Link,
    pub(super) peer_key: u64,
    pub(super) peer_token: u64,
    pub(super) owes_hello: bool,
    pub(super) owes_status: bool,
    pub(super) is_congested: bool,
    pub(super) next_out: u16,
    pub(super) next_in: u16,
    pub(super) credit: Credit,
    /// The packets that the library has yet to finish with, by their tokens, and the sends that end with them.
    pub(super) sending: FxHashMap<u64, Option<OperationId>>,
    /// The buffers of operations that the peer may reach.
    pub(super) exposures: FxHashMap<OperationId, Exposure>,
    /// Where the peer's announced messages lie, by their sends.
    pub(super) offers: FxHashMap<OperationId, RemoteRange>,
    /// The keys of the peer's windows.
    pub(super) attached: FxHashSet<u64>,
    pub(super) waiting: VecDeque<Transfer>,
    pub(super) running: usize,
    pub(super) farewell: Farewell,
    pub(super) fault: Option<Fault>,
}

/// All four count from the start of the connection.
#[derive(Default)]
pub(super) struct Credit {
    pub(super) spent: u64,
    pub(super) repaid: u64,
    /// The same two, for the peer's packets.
    pub(super) consumed: u64,
    pub(super) returned: u64,
}

/// Each side says that it will send no more, and answers the other's word of that.
#[derive(Default)]
pub(super) struct Farewell {
    pub(super) has_said: bool,
    pub(super) has_heard: bool,
    pub(super) has_answered: bool,
    pub(super) is_answered: bool,
    pub(super) is_flushing: bool,
    pub(super) is_flushed: bool,
    pub(super) lingering: Stopwatch,
}

pub(super) struct Exposure {
    pub(super) registration: Registration,
    pub(super) range: RemoteRange,
    /// For a receive, which the peer writes into.
    pub(super) fetch: Option<Fetch>,
}

/// A remote read or write, which may take several accesses, or a flush, or both.
pub(super) struct Transfer {
    pub(super) peer: usize,
    pub(super) purpose: Purpose,
    pub(super) key: Option<RemoteKey>,
    /// What has not been started, and its remote address.
    pub(super) rest: Option<(Access, u64)>,
    pub(super) needs_flush: bool,
    /// Its connection has ended since it was started.
    pub(super) orphaned: Option<(Error, Stopwatch)>,
}

#[derive(Clone, Copy)]
pub(super) enum Purpose {
    Fetch(Fetch),
    /// Writes a message into the buffer of its receive.
    Deliver {
        send: OperationId,
        receive: OperationId,
    },
    /// It is all of an operation.
    Access(OperationId),
    Farewell,
}

/// Counts only time in which the lane is polled, from its first reading on.
#[derive(Default)]
pub(super) struct Stopwatch {
    last: Option<Instant>,
    elapsed: Duration,
}

impl Peer {
    pub(super) fn new(process: ProcessId, index: usize) -> Peer {
        Peer {
            process,
            state: PeerState::Idle,
            backlog: Backlog::default(),
            packed: 0,
            is_active: false,
            token: new_token(index),
            early: FxHashMap::default(),
            retired_key: None,
        }
    }

    #[inline]
    pub(super) fn connection(&mut self) -> Option<&mut Connection> {
        if let PeerState::Open(connection) = &mut self.state { Some(connection) } else { None }
    }
}

pub(super) fn new_token(index: usize) -> u64 {
    u64::from_ne_bytes(random_bytes()) << INDEX_BITS | index as u64
}

#[inline]
pub(super) fn index_in(token: u64) -> usize {
    (token % (1 << INDEX_BITS)) as usize
}

impl Connection {
    pub(super) fn new(link: Link, peer_key: u64, peer_token: u64) -> Connection {
        Connection {
            link,
            peer_key,
            peer_token,
            owes_hello: false,
            owes_status: false,
            is_congested: false,
            next_out: 0,
            next_in: 0,
            credit: Credit::default(),
            sending: FxHashMap::default(),
            exposures: FxHashMap::default(),
            offers: FxHashMap::default(),
            attached: FxHashSet::default(),
            waiting: VecDeque::new(),
            running: 0,
            farewell: Farewell::default(),
            fault: None,
        }
    }

    #[inline]
    pub(super) fn may_send_frame(&self) -> bool {
        self.credit.spent - self.credit.repaid < WINDOW
            && !self.owes_hello
            && !self.farewell.has_said
            && self.fault.is_none()
    }

    /// That of the next packet.
    #[inline]
    pub(super) fn header(&self, header: Header, is_congested: bool) -> PacketHeader {
        PacketHeader {
            kind: header.kind,
            flags: if is_congested { CONGESTED } else { 0 },
            sequence: self.next_out.into(),
            immediate: header.immediate.into(),
            words: header.words.map(Into::into),
            token: self.peer_token.into(),
        }
    }

    /// A packet of a frame has left.
    #[inline]
    pub(super) fn spend(&mut self, len: usize) {
        self.next_out = self.next_out.wrapping_add(1);
        self.credit.spent += PACKET_COST + len as u64;
    }

    /// A packet of a frame has been taken.
    #[inline]
    pub(super) fn consume(&mut self, len: usize) {
        self.credit.consumed += PACKET_COST + len as u64;
        self.owes_status |= self.credit.consumed - self.credit.returned >= PORTION;
    }

    #[cold]
    pub(super) fn on_fault(&mut self, cause: String) {
        self.fault.get_or_insert(Fault::new(cause));
    }
}

impl Fault {
    pub(super) fn new(cause: String) -> Fault {
        Fault { cause, age: Stopwatch::default() }
    }
}

impl Purpose {
    /// The operation whose buffer it uses.
    pub(super) fn operation(self) -> Option<OperationId> {
        match self {
            Purpose::Fetch(fetch) => Some(fetch.receive),
            Purpose::Deliver { send, .. } => Some(send),
            Purpose::Access(id) => Some(id),
            Purpose::Farewell => None,
        }
    }
}

impl Stopwatch {
    pub(super) fn read(&mut self) -> Duration {
        let now = Instant::now();
        self.elapsed += (now - self.last.replace(now).unwrap_or(now)).min(LONGEST_GAP);
        self.elapsed
    }
}

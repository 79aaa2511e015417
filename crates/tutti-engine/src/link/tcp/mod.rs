//! The TCP link. A connection is made on first use.
//!
//! Each side sends on the first proven connection that it has to a peer, and reads from all. So when both call at
//! once, they need not agree on which connection to keep.

mod card;
mod dial;
mod handshake;

use std::io::{self, ErrorKind};
use std::mem::MaybeUninit;
use std::net::{Shutdown, TcpListener, TcpStream};
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;
use rustix::event::epoll::{self, EventData, EventFlags};
use tutti_error::{Error, Result, error};
use tutti_os::{ProcessId, Region};

pub use self::card::Card;
use self::dial::Dialing;
use self::handshake::Handshake;
use super::Network;
use super::stream::{Decoder, Outbox};
use crate::Config;
use crate::operation::Operations;
use crate::protocol::Protocol;

const LISTENER: u64 = 0;
/// Past this many callers that have proven nothing, the oldest is dropped. A true peer calls again.
const MAX_STRANGERS: usize = 128;
const STRANGER_TIME: Duration = Duration::from_secs(30);
/// A frame that follows a write this closely waits for the next poll, to share a write with those behind it.
const BURST_GAP: Duration = Duration::from_micros(3);
/// The connection that spoke last is read at every poll, and the others are asked about once in so many.
const POLLS_PER_EPOLL: u32 = 8;

pub(crate) struct Tcp {
    config: Arc<Config>,
    pub(crate) card: Card,
    pub(crate) epoll: Arc<OwnedFd>,
    /// It goes when this end hangs up.
    listener: Option<TcpListener>,
    /// Their numbers rise, and are never reused.
    connections: FxHashMap<u64, Connection>,
    last_number: u64,
    peers: FxHashMap<ProcessId, Peer>,
    backlogged: Vec<ProcessId>,
    busiest: Option<u64>,
    polls: u32,
    incoming: Region,
    traffic: [u64; 2],
}

struct Connection {
    socket: TcpStream,
    stage: Stage,
}

enum Stage {
    Connecting(Card),
    /// With the peer that was called, or else the time at which a stranger called.
    Proving(Handshake, Result<ProcessId, Instant>),
    Open(ProcessId, Decoder),
    /// The peer has hung up, and reads what this end still has to write.
    Ending,
}

#[derive(Default)]
struct Peer {
    outbox: Outbox,
    /// The connection to send on.
    line: Option<u64>,
    dialing: Dialing,
    /// When a frame was last posted, unless there has been a poll since.
    burst: Option<(u32, Instant)>,
    listed: bool,
}

impl Tcp {
    pub(crate) fn listen(config: Arc<Config>) -> Result<Tcp> {
        let (card, listener) = Card::listen(config.me, &config.settings)?;
        let epoll = epoll::create(epoll::CreateFlags::CLOEXEC)
            .and_then(|epoll| {
                epoll::add(&epoll, &listener, EventData::new_u64(LISTENER), EventFlags::IN).map(|()| epoll)
            })
            .map_err(|cause| shortage("watch sockets", cause.into()))?;
        let (connections, last_number, peers, backlogged, busiest, polls, traffic) = Default::default();
        let (epoll, listener, incoming) = (Arc::new(epoll), Some(listener), Region::scratch(64 << 10));
        Ok(Tcp {
            config,
            card,
            epoll,
            listener,
            connections,
            last_number,
            peers,
            backlogged,
            busiest,
            polls,
            incoming,
            traffic,
        })
    }

    fn add(&mut self, socket: TcpStream, stage: Stage, events: EventFlags) -> io::Result<u64> {
        self.last_number += 1;
        socket.set_nodelay(true)?;
        epoll::add(&*self.epoll, &socket, EventData::new_u64(self.last_number), events)?;
        self.connections.insert(self.last_number, Connection { socket, stage });
        Ok(self.last_number)
    }

    fn close(&mut self, number: u64) {
        if let Some(connection) = self.connections.remove(&number) {
            // A forked child may hold the socket open, which would keep it in the set.
            let _ = epoll::delete(&*self.epoll, &connection.socket);
            let _ = connection.socket.shutdown(Shutdown::Write);
        }
    }

    fn accept(&mut self) {
        while let Some(accepted) = self.listener.as_ref().map(TcpListener::accept) {
            let since = |(number, it): (&u64, &Connection)| match it.stage {
                Stage::Proving(_, Err(since)) => Some((*number, since)),
                _ => None,
            };
            let strangers: Vec<_> = self.connections.iter().filter_map(since).collect();
            let oldest = strangers.iter().min().copied();
            match accepted {
                Ok((socket, _)) => {
                    let stage = Stage::Proving(Handshake::answer(&self.card), Err(Instant::now()));
                    // If this fails, the caller tries again.
                    let _ = socket.set_nonblocking(true).and_then(|()| self.add(socket, stage, EventFlags::IN));
                    let unwelcome =
                        oldest.filter(|it| strangers.len() >= MAX_STRANGERS || it.1.elapsed() > STRANGER_TIME);
                    unwelcome.into_iter().for_each(|(number, _)| self.close(number));
                }
                Err(cause) if is_out_of_descriptors(&cause) => match oldest {
                    Some((number, since)) if since.elapsed() > Duration::from_secs(1) => self.close(number),
                    Some(_) => return,
                    None => self.config.directory.abort(shortage("accept a TCP connection", cause)),
                },
                Err(_) => return,
            }
        }
    }

    /// Does what a connection is ready for, and says whether there was anything.
    fn serve(&mut self, number: u64, protocol: &mut Protocol) -> bool {
        let Some(Connection { socket, stage }) = self.connections.get_mut(&number) else { return false };
        let (process, decoder) = match stage {
            Stage::Open(process, decoder) => (*process, decoder),
            Stage::Ending => return false,
            _ => return self.shake_hands(number, &mut protocol.operations),
        };
        let into = decoder.destination(protocol);
        let into = into.as_ref().unwrap_or(&self.incoming).span();
        match tutti_os::receive(socket.as_fd(), into) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => return false,
            Ok(len @ 1..) if decoder.feed(into.view().slice(0, len), protocol).is_ok() => {
                (self.traffic[1], self.busiest) = (self.traffic[1] + len as u64, Some(number));
                if let Some(congested) = decoder.congested.take() {
                    self.outbox(process).peer_is_congested = congested;
                }
            }
            _ => match self.peers.get(&process).filter(|peer| peer.line == Some(number)) {
                Some(peer) if !peer.outbox.is_idle() && self.listener.is_some() => {
                    let _ = epoll::delete(&*self.epoll, &*socket);
                    *stage = Stage::Ending;
                }
                Some(_) => self.forget_line(process),
                None => self.close(number),
            },
        }
        true
    }

    fn forget_line(&mut self, process: ProcessId) {
        self.peers.remove(&process).and_then(|peer| peer.line).into_iter().for_each(|number| self.close(number));
    }

    /// Writes what waits for a peer, or works towards a connection. Says whether anything moved.
    fn flush(&mut self, process: ProcessId, operations: &mut Operations) -> bool {
        let Some(peer) = self.peers.get_mut(&process).filter(|_| self.listener.is_some()) else { return false };
        let Some(Connection { socket, stage }) = peer.line.and_then(|number| self.connections.get(&number)) else {
            return self.dial(process, operations);
        };
        match peer.outbox.flush(operations, |parts| tutti_os::send(socket.as_fd(), parts)) {
            Ok(len) => {
                self.traffic[0] += len as u64;
                if matches!(stage, Stage::Ending) && peer.outbox.is_idle() {
                    self.forget_line(process);
                }
                len > 0
            }
            Err(cause) => {
                let (number, torn) = (peer.line.take(), peer.outbox.is_torn());
                peer.dialing.lost(cause, torn);
                number.into_iter().for_each(|number| self.close(number));
                true
            }
        }
    }
}

impl Network for Tcp {
    fn outbox(&mut self, peer: ProcessId) -> &mut Outbox {
        &mut self.peers.entry(peer).or_default().outbox
    }

    fn peers(&self) -> Vec<ProcessId> {
        self.peers.keys().copied().collect()
    }

    fn post(&mut self, process: ProcessId, operations: &mut Operations) {
        let (peer, polls) = (self.peers.entry(process).or_default(), self.polls);
        let gathers =
            peer.burst.is_some_and(|burst| burst.0 == polls && (peer.listed || burst.1.elapsed() < BURST_GAP));
        if !gathers {
            self.flush(process, operations);
        }
        let Some(peer) = self.peers.get_mut(&process) else { return };
        if !gathers {
            peer.burst = Some((polls, Instant::now()));
        }
        if !peer.outbox.is_idle() && !std::mem::replace(&mut peer.listed, true) {
            self.backlogged.push(process);
        }
    }

    fn poll(&mut self, protocol: &mut Protocol) -> bool {
        self.polls = self.polls.wrapping_add(1);
        let (mut moved, mut backlogged) = (false, std::mem::take(&mut self.backlogged));
        backlogged.retain(|process| {
            moved |= self.flush(*process, &mut protocol.operations);
            self.peers.get_mut(process).is_some_and(|peer| {
                peer.listed = !peer.outbox.is_idle();
                peer.listed
            })
        });
        self.backlogged = backlogged;
        // With many peers, the one that spoke last says little about the next.
        let guess = self.busiest.filter(|_| self.peers.len() <= 2 && !self.polls.is_multiple_of(POLLS_PER_EPOLL));
        if let Some(number) = guess.filter(|number| self.connections.contains_key(number)) {
            return self.serve(number, protocol) | moved;
        }
        let mut events = [MaybeUninit::uninit(); 64];
        let Ok((events, _)) = epoll::wait(&*self.epoll, &mut events, Some(&Default::default())) else { return moved };
        for event in events {
            match event.data.u64() {
                LISTENER => self.accept(),
                number => moved |= self.serve(number, protocol),
            }
        }
        moved
    }

    fn is_backlogged(&self) -> bool {
        !self.backlogged.is_empty()
    }

    fn forget(&mut self, peer: ProcessId) {
        self.forget_line(peer);
    }

    fn traffic(&self) -> [u64; 2] {
        self.traffic
    }

    /// A peer of this job may go on to its next session, so its last bytes are awaited. Any other may be busy for
    /// ever, and need only have received everything.
    fn hang_up(&mut self) -> bool {
        if let Some(listener) = self.listener.take() {
            let _ = epoll::delete(&*self.epoll, listener);
            let is_open = |it: &Connection| matches!(it.stage, Stage::Open(..));
            // A caller that has had its answer may already have sent frames.
            let is_due =
                |it: &Connection| matches!(&it.stage, Stage::Proving(shake, _) if shake.has_answered(self.config.me));
            self.connections.retain(|_, it| (is_open(it) || is_due(it)) && it.socket.shutdown(Shutdown::Write).is_ok());
        }
        let job = self.config.me.job();
        self.connections.values().all(|it| match it.stage {
            Stage::Open(peer, _) if peer.job() != job => {
                tutti_os::unacknowledged(it.socket.as_fd()) <= 1 || it.socket.peer_addr().is_err()
            }
            Stage::Proving(_, Err(since)) => since.elapsed() > STRANGER_TIME,
            _ => false,
        })
    }
}

fn is_out_of_descriptors(cause: &io::Error) -> bool {
    matches!(rustix::io::Errno::from_io_error(cause), Some(rustix::io::Errno::MFILE | rustix::io::Errno::NFILE))
}

pub(crate) fn shortage(action: &str, cause: io::Error) -> Error {
    let advice = if is_out_of_descriptors(&cause) { "; raise the limit on open files with `ulimit -n`" } else { "" };
    error!(Other, "cannot {action}: {cause}{advice}")
}

//! A network and a clock in memory. Bytes move only when a test says so, and a test can break anything at any time.

use std::collections::{BTreeMap, VecDeque};
use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use tutti_mem::{Span, View};

use super::network::{Network, Stream, Token, Tokens};

/// What each direction of a connection holds.
const BUFFER_BYTES: usize = 150_000;

#[derive(Clone)]
pub(super) struct Internet(Arc<Mutex<Wires>>);

pub(super) struct Wires {
    pub(super) now: Instant,
    random: fastrand::Rng,
    /// The two ends of a connection are neighbours, and the caller's comes first.
    ends: Vec<End>,
    /// By port, the ends that wait to be accepted.
    listeners: BTreeMap<u16, VecDeque<usize>>,
    last_port: u16,
    /// How many callers may wait at a listener. More meet with silence.
    pub(super) listen_queue_len: usize,
    /// While it is set, all calls over IPv4 fail with this, or meet with silence if it is `TimedOut`.
    pub(super) outage: Option<ErrorKind>,
    pub(super) ipv6_calls: usize,
    /// While it is there, it gets all bytes that are written.
    pub(super) tap: Option<Vec<u8>>,
}

#[derive(Default)]
struct End {
    /// The port of its process, and its token there.
    owner: Option<(u16, Token)>,
    /// The port that it calls, until that has succeeded or failed.
    calling: Option<u16>,
    is_connecting: bool,
    is_ipv6: bool,
    in_flight: VecDeque<u8>,
    arrived: VecDeque<u8>,
    is_shut_down: bool,
    sees_end: bool,
    is_closed: bool,
    error: Option<ErrorKind>,
}

pub(super) struct Host {
    internet: Internet,
    pub(super) port: u16,
}

pub(super) struct Socket {
    internet: Internet,
    end: usize,
}

impl Internet {
    pub(super) fn new(seed: u64) -> Internet {
        Internet(Arc::new(Mutex::new(Wires {
            now: Instant::now(),
            random: fastrand::Rng::with_seed(seed),
            ends: Vec::new(),
            listeners: BTreeMap::new(),
            last_port: 0,
            listen_queue_len: usize::MAX,
            outage: None,
            ipv6_calls: 0,
            tap: None,
        })))
    }

    pub(super) fn wires(&self) -> MutexGuard<'_, Wires> {
        self.0.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    pub(super) fn listen(&self) -> Host {
        let mut wires = self.wires();
        wires.last_port += 1;
        let port = wires.last_port;
        wires.listeners.insert(port, VecDeque::new());
        Host { internet: self.clone(), port }
    }
}

impl Wires {
    /// Lets time pass, in which each connection may carry some of its bytes.
    pub(super) fn step(&mut self, time: Duration) {
        self.now += time;
        for index in 0..self.ends.len() {
            let end = &self.ends[index];
            let has_work = end.calling.is_some() || !end.in_flight.is_empty() || end.is_shut_down;
            if has_work && end.error.is_none() && !self.ends[index ^ 1].sees_end && self.random.bool() {
                self.carry(index);
            }
        }
    }

    fn carry(&mut self, index: usize) {
        if let Some(port) = self.ends[index].calling {
            return self.answer_call(index, port);
        }
        let [from, to] = self.ends.get_disjoint_mut([index, index ^ 1]).expect("they differ");
        if !from.in_flight.is_empty() && (to.is_closed || to.error.is_some()) {
            from.error = Some(ErrorKind::ConnectionReset);
            return;
        }
        let most = 1 + (self.random.usize(..BUFFER_BYTES) >> self.random.u32(..12));
        to.arrived.extend(from.in_flight.drain(..most.min(from.in_flight.len())));
        to.sees_end = from.is_shut_down && from.in_flight.is_empty();
    }

    fn answer_call(&mut self, index: usize, port: u16) {
        match (self.outage.filter(|_| !self.ends[index].is_ipv6), self.listeners.get_mut(&port)) {
            _ if self.ends[index].is_closed => self.ends[index].error = Some(ErrorKind::ConnectionAborted),
            (Some(ErrorKind::TimedOut), _) => return,
            (Some(error), _) => self.ends[index].error = Some(error),
            (None, None) => self.ends[index].error = Some(ErrorKind::ConnectionRefused),
            (None, Some(waiting)) if waiting.len() >= self.listen_queue_len => return,
            (None, Some(waiting)) => waiting.push_back(index ^ 1),
        }
        self.ends[index].calling = None;
    }

    /// Breaks a connection, which loses what it holds. One end may learn of that only when it next writes.
    pub(super) fn reset_any(&mut self) {
        let is_open = |index: &usize| {
            [index, &(index ^ 1)].iter().all(|end| !self.ends[**end].is_closed && self.ends[**end].calling.is_none())
        };
        let open: Vec<usize> = (0..self.ends.len()).filter(is_open).collect();
        let Some(index) = self.random.choice(open) else { return };
        self.reset(index);
        // A caller that waits for its answer writes nothing, and relies on the kernel's keepalive probes.
        if self.random.bool() || self.ends[index].owner.is_none() {
            self.reset(index ^ 1);
        }
    }

    /// Changes a bit that is on its way, and says whether there was one.
    pub(super) fn corrupt_any(&mut self) -> bool {
        let busy: Vec<usize> = (0..self.ends.len()).filter(|index| !self.ends[*index].in_flight.is_empty()).collect();
        let Some(index) = self.random.choice(busy) else { return false };
        let bytes = &mut self.ends[index].in_flight;
        let place = self.random.usize(..bytes.len());
        bytes[place] ^= 1 << self.random.u8(..8);
        true
    }

    pub(super) fn reset_all(&mut self) {
        (0..self.ends.len()).for_each(|index| self.reset(index));
    }

    /// Finds the connections whose other end is gone, as the kernel's keepalive probes do.
    pub(super) fn probe(&mut self) {
        for index in 0..self.ends.len() {
            if self.ends[index ^ 1].error.is_some() && self.ends[index].error.is_none() {
                self.ends[index].error = Some(ErrorKind::ConnectionReset);
            }
        }
    }

    fn reset(&mut self, index: usize) {
        let end = &mut self.ends[index];
        end.in_flight.clear();
        end.arrived.clear();
        end.calling = None;
        end.error = Some(ErrorKind::ConnectionReset);
    }

    /// How many connections the process at a port holds.
    pub(super) fn descriptors(&self, port: u16) -> usize {
        self.ends.iter().filter(|end| !end.is_closed && end.owner.is_some_and(|owner| owner.0 == port)).count()
    }
}

impl Network for Host {
    type Stream = Socket;

    fn now(&self) -> Instant {
        self.internet.wires().now
    }

    fn connect(&mut self, target: SocketAddr, token: Token) -> io::Result<Socket> {
        let mut wires = self.internet.wires();
        wires.ipv6_calls += usize::from(target.is_ipv6());
        if !target.ip().is_loopback() {
            return Err(ErrorKind::NetworkUnreachable.into());
        }
        let ends = &mut wires.ends;
        let owner = Some((self.port, token));
        let is_ipv6 = target.is_ipv6();
        ends.push(End { owner, calling: Some(target.port()), is_connecting: true, is_ipv6, ..End::default() });
        ends.push(End::default());
        Ok(Socket { internet: self.internet.clone(), end: ends.len() - 2 })
    }

    fn finish_connect(&mut self, socket: &mut Socket, _: Token) -> io::Result<()> {
        let end = &mut self.internet.wires().ends[socket.end];
        end.is_connecting = false;
        end.error.map_or(Ok(()), |error| Err(error.into()))
    }

    fn accept(&mut self, token: Token) -> io::Result<(Socket, IpAddr)> {
        let mut wires = self.internet.wires();
        let end = wires.listeners.get_mut(&self.port).and_then(VecDeque::pop_front).ok_or(ErrorKind::WouldBlock)?;
        wires.ends[end].owner = Some((self.port, token));
        Ok((Socket { internet: self.internet.clone(), end }, Ipv4Addr::LOCALHOST.into()))
    }

    fn ready(&mut self) -> Tokens {
        let mut wires = self.internet.wires();
        let mut tokens = Tokens::new();
        if !wires.listeners[&self.port].is_empty() {
            tokens.push(Token::LISTENER);
        }
        for end in wires.ends.iter().filter(|end| !end.is_closed && end.calling.is_none()) {
            let is_ready = end.is_connecting || !end.arrived.is_empty() || end.sees_end || end.error.is_some();
            tokens.extend(end.owner.filter(|owner| owner.0 == self.port && is_ready).map(|owner| owner.1));
        }
        wires.random.shuffle(&mut tokens);
        tokens
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        let mut wires = self.internet.wires();
        for end in wires.listeners.remove(&self.port).unwrap_or_default() {
            wires.reset(end);
            wires.reset(end ^ 1);
        }
    }
}

impl Stream for Socket {
    fn read(&mut self, into: Span) -> io::Result<usize> {
        let end = &mut self.internet.wires().ends[self.end];
        let (arrived, _) = end.arrived.as_slices();
        let len = arrived.len().min(into.len());
        if len == 0 && (end.error.is_some() || !end.sees_end) {
            return Err(end.error.unwrap_or(ErrorKind::WouldBlock).into());
        }
        into.write(0, &arrived[..len]);
        end.arrived.drain(..len);
        Ok(len)
    }

    fn write(&mut self, parts: &[View]) -> io::Result<usize> {
        let wires = &mut *self.internet.wires();
        let [end, other] = wires.ends.get_disjoint_mut([self.end, self.end ^ 1]).expect("they differ");
        if let Some(error) = end.error.or(end.is_shut_down.then_some(ErrorKind::BrokenPipe)) {
            return Err(error.into());
        }
        let room = BUFFER_BYTES - end.in_flight.len() - other.arrived.len();
        let mut written = 0;
        for part in parts {
            let len = part.len().min(room - written);
            let bytes = part.slice(0, len).to_vec();
            end.in_flight.extend(&bytes);
            if let Some(tap) = &mut wires.tap {
                tap.extend(bytes);
            }
            written += len;
        }
        if written == 0 { Err(ErrorKind::WouldBlock.into()) } else { Ok(written) }
    }

    fn shutdown(&mut self) {
        self.internet.wires().ends[self.end].is_shut_down = true;
    }

    fn is_delivered(&self) -> bool {
        let end = &self.internet.wires().ends[self.end];
        end.in_flight.is_empty() && end.error.is_none()
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        let mut wires = self.internet.wires();
        let end = &mut wires.ends[self.end];
        end.is_shut_down = true;
        end.is_closed = true;
        // As in the kernel, closing with unread bytes resets the connection, and loses what has not been sent.
        if !end.arrived.is_empty() {
            wires.reset(self.end);
            wires.ends[self.end ^ 1].error = Some(ErrorKind::ConnectionReset);
        }
    }
}

//! How connections begin, end and break.
//!
//! A caller sends a hello to the endpoint that its peer has published, which is that of the first lane. The peer's lane
//! of the same number answers from its own endpoint. So a lane has one only once it is used.
//!
//! No library tells an endpoint that its peer has closed, and a peer may start MPI again with a new one. So the two take
//! leave of each other, and later frames wait for the peer's next address.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tutti_base::{Error, ProcessId, Result, error};
use tutti_vendor::rdma::{Link, Posted, RemoteKey};

use super::peer::{Attempt, Connection, Fault, Peer, PeerState, Purpose, Stopwatch, Transfer, new_token};
use super::state::RdmaTransport;
use super::wire::{Hello, RdmaAddress};
use crate::frame::{self, Control, Frame};
use crate::mail::Mail;
use crate::protocol::Protocol;
use crate::trace;
use crate::transport::backlog::Backlog;

/// The pauses between lookups grow from the first to the second.
const FIRST_PAUSE: Duration = Duration::from_micros(200);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);
/// If a call has failed because its peer has died or is starting MPI again, the launcher has said so within this time.
const FAULT_TIME: Duration = Duration::from_secs(2);
/// A peer that is known to be in MPI has answered within this time.
const ANSWER_TIME: Duration = Duration::from_secs(10);
/// Once both have said that they will send no more, only the answers to that are waited for, and only for so long.
const LINGER_TIME: Duration = Duration::from_secs(1);

impl RdmaTransport {
    /// Works towards a connection, for a peer that has frames waiting.
    #[cold]
    pub(super) fn call(&mut self, index: usize) {
        let peer = &mut self.peers.list[index];
        if let PeerState::Idle = peer.state {
            peer.state = PeerState::Calling(Box::default());
        }
        let PeerState::Calling(call) = &mut peer.state else { return };
        // The address is looked up until the peer answers, since that may be ending a session, or have ended.
        if !call.is_looking_up && call.since_lookup.read() >= call.pause {
            call.is_looking_up = true;
            self.config.mailbox.post(Mail::Lookup { lane: self.lane, peer: peer.process });
        }
        let Some(Attempt {
            link: Ok(link), has_sent_hello: false, fault: None, address: RdmaAddress { key, .. }, ..
        }) = call.attempt
        else {
            return;
        };
        let token = peer.token;
        match self.send_hello(link, key, token, false) {
            Ok(Posted::Busy) => {}
            Ok(_) => self.attempt(index).expect("it was just seen").has_sent_hello = true,
            Err(cause) => self.peers.on_fault(index, cause),
        }
    }

    fn attempt(&mut self, index: usize) -> Option<&mut Attempt> {
        if let PeerState::Calling(call) = &mut self.peers.list[index].state { call.attempt.as_mut() } else { None }
    }

    /// Takes the launcher's answer to a lookup. Gives the frames that wait, if TCP is to take them and all later ones.
    pub(crate) fn on_address(
        &mut self,
        process: ProcessId,
        published: Result<Option<Vec<u8>>>,
        protocol: &mut Protocol,
    ) -> Option<Backlog> {
        let index = self.peers.find(process)?;
        let Peer { state: PeerState::Calling(call), retired_key, .. } = &mut self.peers.list[index] else {
            return None;
        };
        call.is_looking_up = false;
        call.since_lookup = Stopwatch::default();
        call.pause = (2 * call.pause).clamp(FIRST_PAUSE, LONGEST_PAUSE);
        let address = match published {
            Ok(published) => RdmaAddress::parse(&published?),
            Err(error) => {
                self.stop_calling(index);
                protocol.operations.fail_sends(process, &error);
                return None;
            }
        };
        let Some(address) = address.filter(|address| address.fingerprint == self.network.fingerprint) else {
            return self.give_up(index, "it does not offer that library and provider", protocol);
        };
        if *retired_key == Some(address.key) {
            return None;
        }
        if call.attempt.as_ref().is_none_or(|attempt| attempt.address != address) {
            call.pause = LONGEST_PAUSE;
            self.begin_attempt(index, address);
        }
        let cause = self.judge_attempt(index)?;
        let text = self.unreachable(process, &cause);
        let is_first = self.network.may_fall_back && self.lane == 0 && self.network.fallback.set(text.clone()).is_ok();
        // In `MPI_Init`, the ranks agree on one of them to say so.
        if is_first && !self.network.expects_answers.load(Relaxed) {
            self.config.events.warn(&format!("{text}. TCP takes over"));
        }
        self.give_up(index, &cause, protocol)
    }

    fn begin_attempt(&mut self, index: usize, address: RdmaAddress) {
        let attempt = Attempt {
            link: self.connect(index, &address),
            address,
            has_sent_hello: false,
            fault: None,
            waiting: Stopwatch::default(),
            has_warned: false,
        };
        if let PeerState::Calling(call) = &mut self.peers.list[index].state
            && let Some(Attempt { link: Ok(earlier), .. }) = call.attempt.replace(attempt)
        {
            self.disconnect(earlier);
        }
        self.call(index);
    }

    /// Why to give up, if it is time to.
    fn judge_attempt(&mut self, index: usize) -> Option<String> {
        let timeout = Duration::from_secs(self.config.settings.btl_tcp_connect_timeout);
        let answer_time = if self.network.may_fall_back { timeout.min(ANSWER_TIME) } else { timeout };
        let expects_answer = self.network.expects_answers.load(Relaxed);
        let has_worked = self.lane > 0 || self.peers.traffic.received > 0;
        let attempt = self.attempt(index)?;
        if let Err(cause) = &attempt.link {
            return (attempt.waiting.read() > FAULT_TIME).then(|| cause.clone());
        }
        if let Some(Fault { cause, age }) = &mut attempt.fault {
            return (age.read() > FAULT_TIME).then(|| cause.clone());
        }
        let waited = attempt.waiting.read();
        let silence = format!("it has not answered for {} s", waited.as_secs());
        if expects_answer && waited > answer_time {
            return Some(silence);
        }
        if waited > timeout && !has_worked && !std::mem::replace(&mut attempt.has_warned, true) {
            let text = self.unreachable(self.peers.list[index].process, &silence);
            self.config.events.warn(&format!("{text}; it may only be busy, so it is still being called"));
        }
        None
    }

    fn unreachable(&self, process: ProcessId, cause: &str) -> String {
        let title = self.network.library.title;
        format!("rank {} cannot reach rank {} through {title}: {cause}", self.config.me.rank(), process.rank())
    }

    fn give_up(&mut self, index: usize, cause: &str, protocol: &mut Protocol) -> Option<Backlog> {
        let process = self.peers.list[index].process;
        let text = self.unreachable(process, cause);
        trace!(self.config.tracer, Connection, "{text}");
        let backlog = self.stop_calling(index);
        let advice = match (self.network.may_fall_back, self.lane) {
            (true, 0) => return Some(backlog),
            (true, _) => "with `--mca btl_rdma_lanes false`, TCP would take over",
            (false, _) => "give all ranks the same library and devices, or let the setting btl allow tcp",
        };
        protocol.operations.fail_sends(process, &error!(Other, "{text}; {advice}"));
        None
    }

    /// Gives the frames that were waiting.
    pub(super) fn stop_calling(&mut self, index: usize) -> Backlog {
        let peer = &mut self.peers.list[index];
        let backlog = std::mem::take(&mut peer.backlog);
        if let PeerState::Calling(call) = std::mem::replace(&mut peer.state, PeerState::Idle)
            && let Some(Attempt { link: Ok(link), .. }) = call.attempt
        {
            self.disconnect(link);
        }
        backlog
    }

    fn connect(&mut self, index: usize, address: &RdmaAddress) -> Result<Link, String> {
        let link = self.endpoint.connect(&address.name)?;
        self.peers.of_links.insert(link.0, index);
        Ok(link)
    }

    fn disconnect(&mut self, link: Link) {
        self.peers.of_links.remove(&link.0);
        self.endpoint.disconnect(link);
    }

    /// A caller that is ignored goes on looking for this process's next address.
    #[cold]
    pub(crate) fn on_hello(&mut self, packet: Vec<u8>, protocol: &mut Protocol) {
        let Some(hello) = Hello::parse(&packet).filter(|hello| hello.receiver_key == self.network.key) else { return };
        if self.is_closing || hello.sender.job() != self.config.me.job() || hello.sender.rank() >= self.config.job_size
        {
            return;
        }
        if hello.lane != self.lane {
            return self.config.mailbox.post(Mail::Hello { lane: hello.lane, packet });
        }
        let index = self.peers.find_or_add(hello.sender);
        let peer = &mut self.peers.list[index];
        match &peer.state {
            _ if peer.retired_key == Some(hello.address.key) => return,
            PeerState::Failed(_) => return,
            PeerState::Open(connection) if connection.peer_key == hello.address.key => return,
            PeerState::Open(_) => self.retire(index, protocol),
            PeerState::Idle | PeerState::Calling(_) => {}
        }
        let link = match self.attempt(index) {
            Some(Attempt { link: Ok(link), fault: None, address, .. }) if *address == hello.address => Ok(*link),
            _ => self.connect(index, &hello.address),
        };
        // With no answer, the caller finds out by itself.
        let Ok(link) = link else { return };
        let mut connection = Connection::new(link, hello.address.key, hello.token);
        connection.owes_hello = !hello.is_answer;
        connection.owes_status = self.is_congested;
        if let PeerState::Calling(call) =
            std::mem::replace(&mut self.peers.list[index].state, PeerState::Open(connection.into()))
            && let Some(Attempt { link: Ok(earlier), .. }) = call.attempt
            && earlier != link
        {
            self.disconnect(earlier);
        }
        let title = self.network.library.title;
        trace!(
            self.config.tracer,
            Connection,
            "lane {} reaches rank {} through {title}",
            self.lane,
            hello.sender.rank()
        );
        self.peers.take_early(index, protocol);
        self.peers.activate(index);
    }

    /// Ends a connection that is broken, or whose ends have taken leave. Says whether it has.
    #[cold]
    pub(super) fn wind_up(&mut self, index: usize, protocol: &mut Protocol) -> bool {
        let timeout = Duration::from_secs(self.config.settings.btl_tcp_connect_timeout);
        let process = self.peers.list[index].process;
        let Some(connection) = self.peers.list[index].connection() else { return false };
        let farewell = &mut connection.farewell;
        if farewell.has_heard {
            if farewell.has_answered && farewell.is_answered && !std::mem::replace(&mut farewell.is_flushing, true) {
                let purpose = Purpose::Farewell;
                let flush = Transfer { peer: index, purpose, key: None, rest: None, needs_flush: true, orphaned: None };
                connection.waiting.push_back(flush);
            }
            // The peer has all that it needs once it has been answered, so it may close first.
            let has_lingered = farewell.has_answered && farewell.lingering.read() > LINGER_TIME;
            if !farewell.is_flushed && !has_lingered && connection.fault.is_none() {
                return false;
            }
            self.retire(index, protocol);
            return true;
        }
        let Some(Fault { cause, age }) = &mut connection.fault else { return false };
        if farewell.has_said && age.read() > FAULT_TIME {
            self.retire(index, protocol);
            return true;
        }
        if age.read() <= timeout {
            return false;
        }
        let title = self.network.library.title;
        let me = self.config.me.rank();
        let error =
            error!(ProcFailed, "rank {me} lost its connection to rank {} through {title}: {cause}", process.rank());
        self.fail(index, &error, protocol);
        protocol.operations.fail_sends(process, &error);
        self.config.events.on_lost_peer(process, error);
        true
    }

    /// The frames that have not left wait for the next connection.
    fn retire(&mut self, index: usize, protocol: &mut Protocol) {
        let process = self.peers.list[index].process;
        let error = error!(ProcFailed, "rank {} has finalized", process.rank());
        self.end_connection(index, &error, protocol);
    }

    pub(super) fn fail(&mut self, index: usize, error: &Error, protocol: &mut Protocol) {
        self.end_connection(index, error, protocol);
        self.stop_calling(index);
        self.peers.list[index].state = PeerState::Failed(error.clone());
    }

    fn end_connection(&mut self, index: usize, error: &Error, protocol: &mut Protocol) {
        self.stray_fault = None;
        let peer = &mut self.peers.list[index];
        if peer.connection().is_none() {
            return;
        }
        let PeerState::Open(connection) = std::mem::replace(&mut peer.state, PeerState::Idle) else { return };
        peer.token = new_token(index);
        peer.early.clear();
        peer.retired_key = Some(connection.peer_key);
        let mut earlier = std::mem::take(&mut peer.backlog);
        peer.packed = 0;
        while let Some(frame) = earlier.pop() {
            if !names_operation_of_peer(&frame) {
                peer.backlog.push(frame);
            } else if let Some(send) = frame.send() {
                protocol.operations.fail(send, error);
            }
        }
        self.peers.sending -= connection.sending.len();
        for send in connection.sending.into_values().flatten() {
            protocol.operations.on_payload_sent(send);
        }
        for transfer in connection.waiting {
            self.fail_transfer(transfer, error, protocol);
        }
        self.orphan_transfers(index, error);
        for key in connection.attached {
            self.endpoint.detach(RemoteKey(key));
        }
        self.disconnect(connection.link);
        for exposure in connection.exposures.into_values() {
            self.endpoint.deregister(exposure.registration);
            if let Some(fetch) = exposure.fetch {
                protocol.operations.fail(fetch.receive, error);
            }
        }
    }

    /// If no peer has died or left to explain it, a message may be missing, and its receiver would wait for ever.
    #[cold]
    pub(super) fn judge_stray_fault(&mut self) {
        let timeout = Duration::from_secs(self.config.settings.btl_tcp_connect_timeout);
        if let Some(Fault { cause, age }) = &mut self.stray_fault
            && age.read() > timeout
        {
            let title = self.network.library.title;
            self.config.events.abort(error!(Other, "{title} may have lost a message: {cause}"));
        }
    }
}

/// The peer's next start of MPI would take such a frame for one of its own operations.
fn names_operation_of_peer(frame: &Frame) -> bool {
    match frame.control.and_then(|words| Control::decode(frame.header, words)) {
        Some(control) => matches!(control, Control::Cts { .. } | Control::Fin { .. }),
        None => frame.header.kind != frame::EAGER,
    }
}

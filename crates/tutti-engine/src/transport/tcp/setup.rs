//! Making connections: calling, being called, and the steps of the handshake.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use tutti_base::{ProcessId, Result, ensure, error};
use tutti_vendor::TlsRole;

use super::address::{MAX_ADDRESSES, TcpAddress};
use super::connection::{Connection, Counterpart, State};
use super::dial::{Circumstances, Verdict};
use super::errors::{encryption_mismatch, is_out_of_descriptors, shortage};
use super::handshake::{self, Answer, Hello, Proof, Signature, Signed};
use super::network::{Network, Stream, Token};
use super::peer::{Current, Endpoint, Precedence};
use super::state::Tcp;
use crate::operation::Operations;
use crate::protocol::Protocol;
use crate::trace;

/// Beyond one for each rank of the job, so many callers may wait without having shown the key. Then the oldest is
/// dropped. If that was a rank after all, it calls again.
pub(super) const MAX_STRANGERS: usize = 128;
const STRANGER_TIME: Duration = Duration::from_secs(30);
/// It is more than the first message of TLS, which follows a hello unasked.
const MOST_DISCARDED: usize = 1024;
/// So that a flood of callers cannot keep a poll from returning.
const ACCEPTS_PER_POLL: usize = 256;

impl<N: Network> Tcp<N> {
    /// Works towards a connection. Says whether it has given up.
    #[cold]
    pub(super) fn dial(&mut self, process: ProcessId, protocol: &mut Protocol) -> bool {
        if let Err(error) = self.renew_calls(process) {
            self.lose(process, error, protocol);
            return true;
        }
        let name = self.name(process);
        let is_foreign = self.is_foreign(process);
        let peer = self.peers.entry(process).or_default();
        let circumstances = Circumstances {
            is_resuming: peer.partner.is_some(),
            may_have_ended: is_foreign || peer.decoder.has_ended(),
            may_overflow: self.config.may_overflow,
            timeout: self.config.timeout,
        };
        let targets = peer.called.as_ref().map_or(&[][..], |endpoint| &endpoint.targets);
        let is_encrypted = self.address.is_encrypted;
        let is_mismatched = peer.called.as_ref().is_some_and(|endpoint| endpoint.is_encrypted != is_encrypted);
        let explain = |cause: &str| {
            if is_mismatched {
                return encryption_mismatch(&name, is_encrypted);
            }
            let problem = if circumstances.is_resuming { "lost its connection to" } else { "cannot reach" };
            let advice = "check that it is running, the firewall, and btl_tcp_if_include";
            format!("rank {} {problem} {name} by TCP at {targets:?}: {cause}; {advice}", self.address.process.rank())
        };
        match peer.dial.get_or_insert_default().judge(&circumstances, self.clock.watched()) {
            Verdict::KeepTrying => return false,
            Verdict::Warn(cause) => {
                self.config.events.warn(&format!("{}; still trying", explain(cause)));
                return false;
            }
            // It has sent all that it had, and it goes only once it has all of this end's.
            Verdict::GiveUp(_) if peer.decoder.has_ended() => self.finish(process, protocol),
            Verdict::GiveUp(cause) => {
                let error = error!(ProcFailed, "{}", explain(cause));
                self.lose(process, error, protocol);
            }
        }
        true
    }

    /// Calls the addresses that have no call under way, if it is time.
    fn renew_calls(&mut self, process: ProcessId) -> Result {
        let now = self.clock.watched();
        let mut dial = self.peers.entry(process).or_default().dial.take().unwrap_or_default();
        while let Some(token) = dial.overdue_call(now) {
            dial.on_failure(Some(token), &io::Error::new(ErrorKind::TimedOut, "there is no answer"));
            self.connections.remove(&token);
        }
        let mut result = Ok(());
        if dial.take_attempt(now) {
            match self.endpoint(process, dial.has_calls()) {
                Ok(Some(endpoint)) => {
                    let skips_ipv6 = endpoint.targets.iter().any(SocketAddr::is_ipv4) && !dial.needs_fallback(now);
                    for (index, target) in endpoint.targets.iter().enumerate() {
                        if dial.has_call(index) || skips_ipv6 && target.is_ipv6() {
                            continue;
                        }
                        match self.call(process, &endpoint, *target) {
                            Ok(token) => dial.on_call(index, token, now),
                            Err(cause) if is_out_of_descriptors(&cause) => {
                                result = Err(shortage("open a TCP connection", cause));
                            }
                            Err(cause) => dial.on_failure(None, &cause),
                        }
                    }
                    self.peers.entry(process).or_default().called = Some(endpoint);
                }
                Ok(None) => dial.forget_trouble(),
                Err(error) => result = Err(error),
            }
        }
        self.peers.entry(process).or_default().dial = Some(dial);
        result
    }

    /// Where to call. `None` while the peer has not started MPI.
    fn endpoint(&self, process: ProcessId, has_calls: bool) -> Result<Option<Endpoint>> {
        let peer = &self.peers[&process];
        if peer.partner.is_some() {
            return Ok(peer.partner.clone());
        }
        if has_calls {
            return Ok(peer.called.clone());
        }
        let Some(text) = self.config.resolver.address(process)? else { return Ok(None) };
        let text = String::from_utf8_lossy(&text);
        ensure!(
            !TcpAddress::is_of_another_release(&text),
            Other,
            "{} uses another release of Tutti",
            self.name(process)
        );
        let address = TcpAddress::parse(&text)
            .ok_or_else(|| error!(Other, "rank {} does not use TCP; give all ranks the same btl", process.rank()))?;
        Ok(Some(Endpoint {
            key: address.key,
            is_encrypted: address.is_encrypted,
            targets: address.targets(&self.address),
        }))
    }

    fn next_token(&mut self) -> Token {
        self.last_token.0 += 1;
        self.last_token
    }

    fn call(&mut self, callee: ProcessId, endpoint: &Endpoint, target: SocketAddr) -> io::Result<Token> {
        let token = self.next_token();
        let mut stream = self.network.connect(target, token);
        while stream.as_ref().is_err_and(is_out_of_descriptors) && self.drop_oldest_stranger() {
            stream = self.network.connect(target, token);
        }
        let state = State::Connecting { callee, endpoint: endpoint.clone() };
        self.connections.insert(token, Connection::new(stream?, state));
        Ok(token)
    }

    #[cold]
    pub(super) fn accept(&mut self, operations: &mut Operations) {
        for _ in 0..ACCEPTS_PER_POLL {
            let token = self.next_token();
            match self.network.accept(token) {
                Ok((stream, host)) => {
                    let state = State::AwaitingHello { host };
                    self.connections.insert(token, Connection::new(stream, state));
                    self.strangers.insert(token, self.clock.watched());
                    self.shake_hands(token, operations);
                    self.limit_strangers(operations);
                }
                Err(cause) if is_out_of_descriptors(&cause) => {
                    if !self.drop_oldest_stranger() {
                        self.config.events.abort(shortage("accept a TCP connection", cause));
                    }
                }
                Err(_) => return,
            }
        }
    }

    fn limit_strangers(&mut self, operations: &mut Operations) {
        while let Some((&oldest, &since)) = self.strangers.first_key_value()
            && (self.strangers.len() > MAX_STRANGERS + self.config.job_size as usize
                || self.clock.watched() - since > STRANGER_TIME)
        {
            self.shake_hands(oldest, operations); // its hello may just have come
            if self.strangers.contains_key(&oldest) {
                self.close_connection(oldest);
            }
        }
    }

    fn drop_oldest_stranger(&mut self) -> bool {
        let Some((oldest, _)) = self.strangers.pop_first() else { return false };
        self.close_connection(oldest);
        true
    }

    /// Takes the next step of a handshake, if its message has come.
    #[cold]
    pub(super) fn shake_hands(&mut self, token: Token, operations: &mut Operations) {
        let Some(connection) = self.connections.get(&token) else { return };
        let step = match connection.state.clone() {
            State::Connecting { callee, endpoint } => self.send_hello(token, callee, endpoint),
            State::AwaitingHello { host } => self.send_answer(token, host),
            State::AwaitingAnswer { other, hello } => self.send_proof(token, other, &hello, operations),
            State::AwaitingProof { other, answer, position } => {
                self.check_proof(token, other, &answer, position, operations)
            }
            State::Refused => self.discard(token),
            State::Open { .. } => Ok(()),
        };
        if let Err(cause) = step {
            self.fail_connection(token, &cause);
        }
    }

    fn send_hello(&mut self, token: Token, callee: ProcessId, endpoint: Endpoint) -> io::Result<()> {
        let connection = self.connections.get_mut(&token).expect("it is shaking hands");
        self.network.finish_connect(&mut connection.stream.socket, token)?;
        let peer = self.peers.entry(callee).or_default();
        peer.generation = peer.generation.saturating_add(1); // the peer may have given any
        let hello = Signed::hello(&self.address, callee, endpoint.key, peer.generation);
        handshake::write(&mut connection.stream, &hello)?;
        if endpoint.is_encrypted != self.address.is_encrypted {
            return Err(ErrorKind::Unsupported.into()); // the hello has told the callee
        }
        if let Some(tls) = &self.config.tls {
            connection.stream.start_tls(tls, TlsRole::Client, &handshake::tls_secret(endpoint.key))?;
        }
        let precedence = Precedence { generation: peer.generation, caller: self.address.process };
        let other = Counterpart { peer: callee, endpoint, precedence };
        connection.state = State::AwaitingAnswer { other, hello: hello.signature };
        if let Some(dial) = &mut peer.dial {
            dial.on_connected(token);
        }
        Ok(())
    }

    fn send_answer(&mut self, token: Token, host: IpAddr) -> io::Result<()> {
        let connection = self.connections.get_mut(&token).expect("it is shaking hands");
        let Some(hello) = handshake::read::<Signed<Hello>>(&mut connection.stream, &mut connection.partial)? else {
            return Ok(());
        };
        let welcome = hello.verify(&self.address).filter(|(caller, key)| {
            let is_connected = self.peers.get(caller).is_some_and(|peer| peer.partner.is_some());
            (is_connected || !self.is_closing) && !self.failed.contains(caller) && !self.retired_keys.contains(key)
        });
        let Some((caller, key)) = welcome else {
            handshake::write(&mut connection.stream, &Signed::refusal())?;
            connection.stream.shutdown();
            connection.state = State::Refused;
            return Ok(());
        };
        let is_encrypted = self.address.is_encrypted;
        if hello.content.is_encrypted != u8::from(is_encrypted) {
            self.retire(key); // so that it is reported once
            let error = error!(Port, "{}", encryption_mismatch(&self.name(caller), is_encrypted));
            self.config.events.on_refused_caller(caller, error);
            return Err(ErrorKind::Unsupported.into());
        }
        if self.peers.get(&caller).is_some_and(|peer| !peer.accepts(key)) {
            // It has started MPI anew. It calls again, and by then its last streams have been read to their end.
            return Err(ErrorKind::AlreadyExists.into());
        }
        if let Some(tls) = &self.config.tls {
            connection.stream.start_tls(tls, TlsRole::Server, &handshake::tls_secret(self.address.key))?;
        }
        let peer = self.peers.entry(caller).or_default();
        let generation = hello.content.generation.get();
        peer.generation = peer.generation.max(generation);
        let position = peer.decoder.received();
        let answer = Signed::answer(self.address.key, &hello.signature, position);
        let endpoint =
            Endpoint { key, is_encrypted, targets: vec![SocketAddr::new(host, hello.content.caller_port.get())] };
        let other = Counterpart { peer: caller, endpoint, precedence: Precedence { generation, caller } };
        connection.state = State::AwaitingProof { other, answer: answer.signature, position };
        self.strangers.remove(&token);
        peer.connections.push(token);
        handshake::write(&mut connection.stream, &answer)?;
        // A caller makes one call for each address, so more than that are dead or replayed.
        let current = peer.current.map(|current| current.token);
        let others: Vec<Token> = peer.connections.iter().copied().filter(|token| Some(*token) != current).collect();
        if others.len() > 2 * MAX_ADDRESSES {
            self.close_connection(others[0]);
        }
        Ok(())
    }

    /// Fails when the caller has closed, or has sent too much.
    fn discard(&mut self, token: Token) -> io::Result<()> {
        let connection = self.connections.get_mut(&token).expect("it is shaking hands");
        match handshake::read::<[u8; MOST_DISCARDED]>(&mut connection.stream, &mut connection.partial)? {
            Some(_) => Err(ErrorKind::PermissionDenied.into()),
            None => Ok(()),
        }
    }

    fn send_proof(
        &mut self,
        token: Token,
        other: Counterpart,
        hello: &Signature,
        operations: &mut Operations,
    ) -> io::Result<()> {
        let connection = self.connections.get_mut(&token).expect("it is shaking hands");
        let refused = || io::Error::new(ErrorKind::ConnectionRefused, "what listens there refuses this rank");
        let answer = match handshake::read::<Signed<Answer>>(&mut connection.stream, &mut connection.partial) {
            Ok(Some(answer)) if answer.verify(other.endpoint.key, hello) => answer,
            Ok(Some(_)) => return Err(refused()),
            Ok(None) => return Ok(()),
            // To TLS, a refusal is a bad record.
            Err(cause) if cause.kind() == ErrorKind::InvalidData => return Err(refused()),
            Err(cause) => return Err(cause),
        };
        let peer = self.peers.entry(other.peer).or_default();
        let position = peer.decoder.received();
        handshake::write(&mut connection.stream, &Signed::proof(other.endpoint.key, &answer.signature, position))?;
        peer.connections.push(token);
        self.open(token, other, position, answer.content.received.get(), operations)
    }

    fn check_proof(
        &mut self,
        token: Token,
        other: Counterpart,
        answer: &Signature,
        position: u64,
        operations: &mut Operations,
    ) -> io::Result<()> {
        let connection = self.connections.get_mut(&token).expect("it is shaking hands");
        let Some(proof) = handshake::read::<Signed<Proof>>(&mut connection.stream, &mut connection.partial)? else {
            return Ok(());
        };
        if !proof.verify(self.address.key, answer) || !self.peers[&other.peer].accepts(other.endpoint.key) {
            return Err(ErrorKind::PermissionDenied.into());
        }
        self.open(token, other, position, proof.content.received.get(), operations)
    }

    /// The connection brings the peer's stream from `position` on, and may carry this end's from `resume_at` on.
    fn open(
        &mut self,
        token: Token,
        other: Counterpart,
        position: u64,
        resume_at: u64,
        operations: &mut Operations,
    ) -> io::Result<()> {
        let peer = self.peers.entry(other.peer).or_default();
        let is_better = peer.current.is_none_or(|current| current.precedence < other.precedence);
        if is_better && !peer.queue.resume_from(resume_at, operations) {
            return Err(io::Error::other("it asks for bytes that it has acknowledged"));
        }
        peer.partner.get_or_insert(other.endpoint);
        peer.queue.set_congested(self.is_congested);
        if self.is_closing {
            peer.queue.finish();
        }
        let loser = match is_better {
            true => peer.current.replace(Current { token, precedence: other.precedence }).map(|former| former.token),
            false => Some(token),
        };
        let calls: Vec<Token> = peer.dial.take().iter().flat_map(|dial| dial.calls()).collect();
        let connection = self.connections.get_mut(&token).expect("it is shaking hands");
        connection.state = State::Open { peer: other.peer, position };
        // The loser is still read, since the peer may have written to it and left MPI.
        if let Some(loser) = loser.and_then(|loser| self.connections.get_mut(&loser)) {
            loser.stream.shutdown();
        }
        for call in calls.into_iter().filter(|call| *call != token) {
            self.close_connection(call);
        }
        let way = if self.address.is_encrypted { "TLS" } else { "TCP" };
        trace!(
            self.config.tracer,
            Connection,
            "connected to {} by {way}, from byte {resume_at}",
            self.name(other.peer)
        );
        self.activate(other.peer);
        Ok(())
    }

    fn fail_connection(&mut self, token: Token, cause: &io::Error) {
        let process = self.connections.get(&token).and_then(|connection| connection.state.peer());
        if let Some(dial) = process.and_then(|process| self.peers.get_mut(&process)?.dial.as_mut())
            && dial.calls().any(|call| call == token)
        {
            dial.on_failure(Some(token), cause);
        }
        self.close_connection(token);
    }
}

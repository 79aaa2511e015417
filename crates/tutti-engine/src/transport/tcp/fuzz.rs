//! Gives the TCP transport whatever addresses and handshakes a fuzzer chooses, on the simulated network.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use tutti_base::{Error, JobId, ProcessId, Result};
use tutti_mem::Region;
use tutti_vendor::TlsRole;

use super::address::{Key, MAX_ADDRESSES, TcpAddress, VERSION};
use super::handshake::{self, Answer, Hello, Signature, Signed};
use super::network::{Network, Stream, Token};
use super::simulation::{Internet, Socket};
use super::state::{Tcp, TcpConfig};
use super::tls::{MaybeTls, Tls};
use crate::envelope::{ContextId, Envelope};
use crate::frame;
use crate::fuzz_input::Input;
use crate::protocol::{Action, Protocol};
use crate::resolver::{AddressResolver, EventHandler, Route};
use crate::trace::Tracer;
use crate::transport::interface::Transport;

const MOST_STEPS: usize = 60;
const POLLS_PER_STEP: usize = 12;

/// Reads the bytes as an address's text, and as what such a text encodes. Says whether either is an address.
pub fn addresses(bytes: &[u8]) -> bool {
    let mut is_address = false;
    for text in [String::from_utf8_lossy(bytes).into(), format!("{VERSION}{}", URL_SAFE_NO_PAD.encode(bytes))] {
        let is_of_another_release = TcpAddress::is_of_another_release(&text);
        let Some(address) = TcpAddress::parse(&text) else { continue };
        assert!(!is_of_another_release && address.to_string() == text);
        let mine = TcpAddress { addresses: address.addresses.iter().copied().step_by(3).collect(), ..address };
        assert!((1..=MAX_ADDRESSES).contains(&address.targets(&mine).len()));
        is_address = true;
    }
    is_address
}

/// Knows the one peer.
struct Launcher(TcpAddress);

impl AddressResolver for Launcher {
    fn route(&self, _: ProcessId) -> Result<Route> {
        unreachable!("only a lane asks")
    }

    fn address(&self, _: ProcessId) -> Result<Option<Vec<u8>>> {
        Ok(Some(self.0.to_string().into_bytes()))
    }
}

impl EventHandler for Launcher {
    fn on_revoke(&self, _: ContextId) {}

    fn on_lost_peer(&self, _: ProcessId, _: Error) {}

    fn warn(&self, _: &str) {}

    fn abort(&self, error: Error) -> ! {
        panic!("{error}")
    }
}

/// The fuzzer's end of a connection.
struct Call {
    stream: MaybeTls<Socket>,
    partial: Vec<u8>,
    /// Of the hello that it has sent.
    hello: Option<Signature>,
}

/// The fuzzer plays a peer that can sign, but whose numbers and other bytes are arbitrary. Panics if a connection opens
/// before it has signed. Says whether one has opened.
pub fn handshakes(bytes: &[u8]) -> bool {
    let mut input = Input(bytes);
    let mode = input.byte();
    let is_encrypted = mode % 4 == 3;
    let tls = || is_encrypted.then(|| Tls::new().expect("the caller has installed TLS"));
    let internet = Internet::new(0);
    let [host, mut peers_host] = [internet.listen(), internet.listen()];
    let address_of =
        |process, port: u16| TcpAddress { process, is_encrypted, key: Key(port.into()), port, addresses: Vec::new() };
    let ours = address_of(JobId::from_bits(1).process(0), host.port);
    let theirs = address_of(JobId::from_bits(1 + u64::from(mode / 128)).process(1), peers_host.port);
    let launcher = Arc::new(Launcher(theirs.clone()));
    let config = TcpConfig {
        resolver: launcher.clone(),
        events: launcher,
        tracer: Tracer::default(),
        eager_limit: 1000,
        job_size: 2,
        may_overflow: false,
        timeout: Duration::from_secs(1),
        tls: tls(),
    };
    let peers_tls = tls();
    let mut tcp = Tcp::new(config, ours.clone(), host);
    let mut protocol = Protocol::new(ours.process);
    let mut calls: Vec<Call> = Vec::new();
    let mut has_signed = false;
    let mut has_opened = false;
    for _ in 0..MOST_STEPS {
        let choice = usize::from(input.byte());
        let count = calls.len().max(1);
        let new_call = |socket| Call { stream: MaybeTls::plain(socket), partial: Vec::new(), hello: None };
        // A step that fails is one more thing that a peer may do.
        match (choice % 8, calls.get_mut(count - 1 - choice / 64 % count)) {
            _ if input.is_empty() => break,
            (0, _) => {
                let target = SocketAddr::from((Ipv4Addr::LOCALHOST, ours.port));
                calls.extend(peers_host.connect(target, Token(1)).map(new_call));
            }
            (1, _) => {
                let envelope = Envelope::new(ContextId::from_seed(0), 0, 0);
                protocol.queue(theirs.process, frame::eager(envelope, 0), Region::scratch(choice).into());
                calls.extend(peers_host.accept(Token(1)).map(|(socket, _)| new_call(socket)));
            }
            (2, Some(call)) => {
                let is_encrypted = is_encrypted != (input.byte() == 0);
                let caller = TcpAddress {
                    is_encrypted,
                    key: Key(theirs.key.0 + u128::from(input.byte() / 240)),
                    ..theirs.clone()
                };
                let hello = Signed::hello(&caller, ours.process, ours.key, input.number());
                call.hello = Some(hello.signature);
                let _ = handshake::write(&mut call.stream, &hello);
                if let Some(tls) = &peers_tls {
                    let _ = call.stream.start_tls(tls, TlsRole::Client, &handshake::tls_secret(ours.key));
                }
            }
            (3 | 4, Some(call)) if call.hello.is_some() => {
                if let Ok(Some(answer)) = handshake::read::<Signed<Answer>>(&mut call.stream, &mut call.partial) {
                    let proof = Signed::proof(ours.key, &answer.signature, input.number() / 8);
                    has_signed |= handshake::write(&mut call.stream, &proof).is_ok();
                }
            }
            (3 | 4, Some(call)) => {
                if let Ok(Some(hello)) = handshake::read::<Signed<Hello>>(&mut call.stream, &mut call.partial) {
                    if let Some(tls) = &peers_tls {
                        let _ = call.stream.start_tls(tls, TlsRole::Server, &handshake::tls_secret(theirs.key));
                    }
                    let answer = Signed::answer(theirs.key, &hello.signature, input.number() / 8);
                    has_signed |= handshake::write(&mut call.stream, &answer).is_ok();
                    // Under TLS, the answer goes once the caller's first record has been read.
                    let _ = call.stream.read([0][..].as_mut().into());
                }
            }
            (5 | 6, Some(call)) => {
                let len = input.byte().into();
                let parts = [input.bytes(len).into()];
                let _ = if choice % 8 == 5 { call.stream.write(&parts) } else { call.stream.socket.write(&parts) };
            }
            (7, _) if choice < 192 => internet.wires().reset_any(),
            (7, _) => _ = tcp.close(),
            _ => {}
        }
        for _ in 0..POLLS_PER_STEP {
            while let Some(action) = protocol.actions.pop_front() {
                if let Action::Send(_, frame) = action {
                    tcp.send(theirs.process, frame, &mut protocol);
                }
            }
            internet.wires().step(Duration::from_millis(2));
            tcp.poll(&mut protocol);
            has_opened |= tcp.peers.values().any(|peer| peer.partner.is_some());
        }
        assert!(has_signed || !has_opened, "a stranger has been let in");
    }
    has_opened
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fuzz_input::noise;

    #[test]
    fn noise_is_no_address_or_means_what_it_says() {
        let header_of = |seed| noise(seed).iter().map(|byte| byte % 5).take(32).collect::<Vec<u8>>();
        assert!((0..5000).filter(|seed| addresses(&noise(*seed)) | addresses(&header_of(*seed))).count() > 100);
    }

    #[test]
    fn bad_handshakes_are_survived() {
        tutti_tls::FUNCTIONS.install();
        assert!((0..300).filter(|seed| handshakes(&noise(*seed))).count() > 20);
    }

    #[test]
    fn a_peer_that_gave_the_greatest_generation_can_be_called() {
        let (plain, call, send, sign) = (0, 0, 1, 3);
        let hello_with_the_greatest = [2, 1, 0, 224, 0];
        assert!(handshakes(&[&[plain, call][..], &hello_with_the_greatest, &[send, send, sign, 0]].concat()));
    }
}

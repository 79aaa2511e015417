//! Before any frame, both ends prove that they know the callee's key, and say where their streams go on.
//!
//! The caller sends a [`Hello`], the callee an [`Answer`], and the caller a [`Proof`]. Each is signed, and each
//! signature covers the one before it. The hello is signed too, so that a callee knows a stranger at once.
//!
//! Between processes that encrypt, TLS starts right after the hello, and its server shows a key that is derived from the
//! callee's. So a caller signs only an answer that has come from the callee itself, within the same session as its proof.

use std::io;

use hmac::{Hmac, Mac};
use sha2::Sha256;
use tutti_base::{ProcessId, random_bytes};
use zerocopy::little_endian::{U16, U64};
use zerocopy::{FromBytes, FromZeros, Immutable, IntoBytes, Unaligned};

use super::address::{Key, TcpAddress};
use super::network::Stream;

const VERSION: [u8; 8] = *b"tutti/3\n";

/// Keeps what is signed for one purpose from serving another.
#[derive(Clone, Copy)]
enum Purpose {
    Hello,
    Answer,
    Proof,
    KeyMask,
    TlsSecret,
}

#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable, Unaligned)]
#[repr(C)]
pub(super) struct Signed<T> {
    pub(super) content: T,
    pub(super) signature: Signature,
}

pub(super) type Signature = [u8; 32];

#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable, Unaligned)]
#[repr(C)]
pub(super) struct Hello {
    version: [u8; 8],
    caller: U64,
    callee: U64,
    /// It is higher than that of any connection between the two that the caller knows of.
    pub(super) generation: U64,
    nonce: [u8; 16],
    /// With the key, this lets the callee call back when the connection breaks.
    pub(super) caller_port: U16,
    masked_caller_key: [u8; 16],
    pub(super) is_encrypted: u8,
}

#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable, Unaligned)]
#[repr(C)]
pub(super) struct Answer {
    nonce: [u8; 16],
    /// How much of the caller's stream the callee has. The connection carries it from there.
    pub(super) received: U64,
}

#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable, Unaligned)]
#[repr(C)]
pub(super) struct Proof {
    /// The same for the callee's stream.
    pub(super) received: U64,
}

impl Signed<Hello> {
    pub(super) fn hello(caller: &TcpAddress, callee: ProcessId, key: Key, generation: u64) -> Signed<Hello> {
        let nonce = random_bytes();
        let content = Hello {
            version: VERSION,
            caller: caller.process.to_bits().into(),
            callee: callee.to_bits().into(),
            generation: generation.into(),
            nonce,
            caller_port: caller.port.into(),
            masked_caller_key: (caller.key.0 ^ key_mask(key, &nonce)).to_le_bytes(),
            is_encrypted: caller.is_encrypted.into(),
        };
        sign(key, Purpose::Hello, &[], content)
    }

    /// The caller and its key, unless the hello is a stranger's or is meant for another process.
    pub(super) fn verify(&self, callee: &TcpAddress) -> Option<(ProcessId, Key)> {
        let hello = &self.content;
        let is_for_callee = hello.version == VERSION && hello.callee == callee.process.to_bits();
        if !is_for_callee || !self.is_signed(callee.key, Purpose::Hello, &[]) {
            return None;
        }
        let key = u128::from_le_bytes(hello.masked_caller_key) ^ key_mask(callee.key, &hello.nonce);
        Some((ProcessId::from_bits(hello.caller.get()), Key(key)))
    }
}

impl Signed<Answer> {
    pub(super) fn answer(key: Key, hello: &Signature, received: u64) -> Signed<Answer> {
        sign(key, Purpose::Answer, hello, Answer { nonce: random_bytes(), received: received.into() })
    }

    /// Tells a caller that it has not reached the process that it wants.
    pub(super) fn refusal() -> Signed<Answer> {
        Signed::new_zeroed()
    }

    pub(super) fn verify(&self, key: Key, hello: &Signature) -> bool {
        self.is_signed(key, Purpose::Answer, hello)
    }
}

impl Signed<Proof> {
    pub(super) fn proof(key: Key, answer: &Signature, received: u64) -> Signed<Proof> {
        sign(key, Purpose::Proof, answer, Proof { received: received.into() })
    }

    pub(super) fn verify(&self, key: Key, answer: &Signature) -> bool {
        self.is_signed(key, Purpose::Proof, answer)
    }
}

impl<T: IntoBytes + Immutable> Signed<T> {
    fn is_signed(&self, key: Key, purpose: Purpose, previous: &[u8]) -> bool {
        mac(key, purpose, previous).chain_update(self.content.as_bytes()).verify_slice(&self.signature).is_ok()
    }
}

fn sign<T: IntoBytes + Immutable>(key: Key, purpose: Purpose, previous: &[u8], content: T) -> Signed<T> {
    let signature = mac(key, purpose, previous).chain_update(content.as_bytes()).finalize().into_bytes().into();
    Signed { content, signature }
}

pub(super) fn tls_secret(key: Key) -> [u8; 32] {
    mac(key, Purpose::TlsSecret, &[]).finalize().into_bytes().into()
}

fn key_mask(key: Key, nonce: &[u8]) -> u128 {
    let digest = mac(key, Purpose::KeyMask, nonce).finalize().into_bytes();
    u128::from_le_bytes(*digest.first_chunk().expect("a digest has 32 bytes"))
}

fn mac(key: Key, purpose: Purpose, prefix: &[u8]) -> Hmac<Sha256> {
    let mac = Hmac::<Sha256>::new_from_slice(&key.0.to_le_bytes()).expect("any length of key will do");
    mac.chain_update([purpose as u8]).chain_update(prefix)
}

/// A new connection has room for a whole handshake, so a short write means that it is broken.
pub(super) fn write(stream: &mut impl Stream, message: &(impl IntoBytes + Immutable)) -> io::Result<()> {
    let bytes = message.as_bytes();
    if stream.write(&[bytes.into()])? < bytes.len() {
        return Err(io::ErrorKind::WriteZero.into());
    }
    Ok(())
}

/// Adds to the `partial` message, and gives it once it is whole. It reads no byte that follows the message.
pub(super) fn read<T: FromBytes>(stream: &mut impl Stream, partial: &mut Vec<u8>) -> io::Result<Option<T>> {
    let mut missing = vec![0; size_of::<T>() - partial.len()];
    match stream.read(missing[..].as_mut().into()) {
        Ok(0) => return Err(io::Error::new(io::ErrorKind::UnexpectedEof, "the connection was closed")),
        Ok(len) => partial.extend_from_slice(&missing[..len]),
        Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => {}
        Err(cause) => return Err(cause),
    }
    let message = T::read_from_bytes(partial).ok();
    if message.is_some() {
        *partial = Vec::new();
    }
    Ok(message)
}

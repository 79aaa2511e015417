//! Before any frame, both ends prove that they know the key on the callee's card. Nothing is encrypted.
//!
//! The caller sends a greeting: the version, both names and a nonce. The callee answers with its own nonce and a
//! signature of all that, and the caller signs the same.

use std::io::{self, Read, Write};
use std::net::TcpStream;

use hmac::{Hmac, Mac};
use sha2::Sha256;
use tutti_os::{ProcessId, random_bytes};

use super::Card;

const VERSION: &[u8; 8] = b"tutti/1\n";
const GREETING: usize = 40;
const NONCE: usize = 16;
const SIGNATURE: usize = 32;

pub(super) struct Handshake {
    key: u128,
    calling: bool,
    /// The greeting, the callee's nonce and the other end's signature, as far as they are known.
    transcript: Vec<u8>,
}

impl Handshake {
    pub(super) fn answer(mine: &Card) -> Handshake {
        Handshake { key: mine.key, calling: false, transcript: Vec::new() }
    }

    pub(super) fn call(theirs: &Card, me: ProcessId, mut socket: &TcpStream) -> io::Result<Handshake> {
        let names = [me, theirs.process].map(|process| process.to_bits().to_le_bytes());
        let transcript = [VERSION, names.as_flattened(), &random_bytes::<NONCE>()].concat();
        socket.write_all(&transcript)?;
        Ok(Handshake { key: theirs.key, calling: true, transcript })
    }

    /// Reads what has come and answers it. In the end it gives the peer's name.
    pub(super) fn advance(&mut self, me: ProcessId, mut socket: &TcpStream) -> io::Result<ProcessId> {
        const SIGNED: usize = GREETING + NONCE;
        if !self.calling && self.transcript.len() < GREETING {
            self.read(GREETING, socket)?;
            if !self.transcript.starts_with(VERSION) || self.name(2) != me {
                return Err(io::ErrorKind::InvalidData.into());
            }
            self.transcript.extend(random_bytes::<NONCE>());
            socket.write_all(&[&self.transcript[GREETING..], &self.sign(false).finalize().into_bytes()].concat())?;
        }
        self.read(SIGNED + SIGNATURE, socket)?;
        let signature = self.transcript.split_off(SIGNED);
        self.sign(!self.calling).verify_slice(&signature).map_err(|_| io::ErrorKind::PermissionDenied)?;
        if self.calling {
            socket.write_all(&self.sign(true).finalize().into_bytes())?;
        }
        Ok(self.name(if self.calling { 2 } else { 1 }))
    }

    /// Whether this end has answered a caller of its own job.
    pub(super) fn has_answered(&self, me: ProcessId) -> bool {
        !self.calling && self.transcript.len() > GREETING && self.name(1).job() == me.job()
    }

    fn read(&mut self, len: usize, socket: &TcpStream) -> io::Result<()> {
        socket.take((len - self.transcript.len()) as u64).read_to_end(&mut self.transcript)?;
        if self.transcript.len() < len { Err(io::ErrorKind::UnexpectedEof.into()) } else { Ok(()) }
    }

    fn name(&self, word: usize) -> ProcessId {
        ProcessId::from_bits(u64::from_le_bytes(self.transcript.as_chunks().0[word]))
    }

    fn sign(&self, as_caller: bool) -> Hmac<Sha256> {
        let mac = Hmac::<Sha256>::new_from_slice(&self.key.to_le_bytes()).expect("any length of key will do");
        mac.chain_update([u8::from(as_caller)]).chain_update(&self.transcript)
    }
}

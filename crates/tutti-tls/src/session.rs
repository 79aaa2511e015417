//! One end of a connection, which turns bytes into records and back. It does no I/O.

use std::io;

use rustls::crypto::CryptoProvider;
use tutti_vendor::{TlsImplementation, TlsRole};

use crate::config;
use crate::handshake::Handshake;
use crate::records::RecordLayer;

pub(crate) struct Session {
    phase: Phase,
    /// The handshake's records that have not been given out.
    outgoing: Vec<u8>,
}

enum Phase {
    Handshake(Box<Handshake>),
    Traffic(Box<RecordLayer>),
    Failed,
}

impl Session {
    fn with_provider(provider: CryptoProvider, role: TlsRole, secret: &[u8; 32]) -> io::Result<Session> {
        let handshake = Handshake::new(provider, role, secret).map_err(io::Error::other)?;
        Ok(Session { phase: Phase::Handshake(Box::new(handshake)), outgoing: Vec::new() })
    }

    fn shake_hands(&mut self, on_plaintext: &mut dyn FnMut(&mut [u8])) -> io::Result<()> {
        let Phase::Handshake(mut handshake) = std::mem::replace(&mut self.phase, Phase::Failed) else { return Ok(()) };
        self.phase = if handshake.advance(&mut self.outgoing, on_plaintext).map_err(io::Error::other)? {
            Phase::Traffic(Box::new(handshake.into_record_layer().map_err(io::Error::other)?))
        } else {
            Phase::Handshake(handshake)
        };
        Ok(())
    }
}

impl TlsImplementation for Session {
    fn new(role: TlsRole, secret: &[u8; 32]) -> io::Result<Session> {
        Session::with_provider(config::provider(), role, secret)
    }

    fn encrypt(&mut self, mut len: usize, fill: &mut dyn FnMut(&mut [u8]), records: &mut [u8]) -> io::Result<usize> {
        if let Phase::Handshake(handshake) = &mut self.phase {
            let held = handshake.held_back.len();
            handshake.held_back.resize(held + std::mem::take(&mut len), 0);
            fill(&mut handshake.held_back[held..]);
            self.shake_hands(&mut |_| {})?; // nothing new has arrived
        }
        let outgoing = std::mem::take(&mut self.outgoing);
        let (first, rest) = records.split_at_mut_checked(outgoing.len()).ok_or(io::ErrorKind::WriteZero)?;
        first.copy_from_slice(&outgoing);
        match &mut self.phase {
            Phase::Handshake(_) => Ok(first.len()),
            Phase::Traffic(layer) => Ok(first.len() + layer.seal(len, fill, rest).map_err(io::Error::other)?),
            Phase::Failed => Err(has_failed()),
        }
    }

    fn decrypt(&mut self, records: &mut [u8], on_plaintext: &mut dyn FnMut(&mut [u8])) -> io::Result<()> {
        match &mut self.phase {
            Phase::Handshake(handshake) => {
                handshake.incoming.extend_from_slice(records);
                self.shake_hands(on_plaintext)
            }
            Phase::Traffic(layer) => layer.open(records, on_plaintext).map_err(|cause| {
                self.phase = Phase::Failed;
                io::Error::other(cause)
            }),
            Phase::Failed => Err(has_failed()),
        }
    }
}

fn has_failed() -> io::Error {
    io::Error::other("the connection has failed before")
}

#[cfg(test)]
mod tests;

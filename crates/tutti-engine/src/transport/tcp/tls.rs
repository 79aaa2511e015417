//! TLS between a connection and the stream that it carries.
//!
//! Each connection has a session of its own. Offsets in a stream count plaintext, so it goes on over a new connection just
//! as it does without TLS. A record that fails its check ends its connection, and is sent again over the next.

use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::sync::Arc;

use tutti_base::{Result, error};
use tutti_mem::{Span, View};
use tutti_sys::Lock;
use tutti_vendor::{TlsFunctions, TlsRole, TlsSession};

use super::network::Stream;

/// The most plaintext in a record.
const RECORD_BYTES: usize = 16 << 10;
/// So much is read or written in one system call. It stays in a core's own cache.
const BATCH_BYTES: usize = 128 << 10;

/// What the encrypted connections of a process share.
pub(crate) struct Tls {
    functions: &'static TlsFunctions,
    /// Where records are sealed and opened. It holds nothing between calls.
    buffer: Arc<Lock<Vec<u8>>>,
}

/// A connection that is plain until TLS is started on it.
pub(super) struct MaybeTls<S> {
    pub(super) socket: S,
    encryption: Option<Box<Encryption>>,
}

struct Encryption {
    session: TlsSession,
    buffer: Arc<Lock<Vec<u8>>>,
    /// No plaintext has come yet.
    is_shaking_hands: bool,
    /// The plaintext that the last read had no room for.
    unread: VecDeque<u8>,
    /// The end of the last batch of records, which the socket has not taken.
    unsent: VecDeque<u8>,
    /// The plaintext in that batch. A send that completes must arrive while its sender computes, so this counts as written
    /// only once the socket has it all. Until then, each write starts with the same bytes.
    uncounted: usize,
}

pub fn tls_functions() -> Result<&'static TlsFunctions> {
    let advice = "install it beside the MPI library, or build a Rust program with Tutti's feature `encrypt`";
    TlsFunctions::get().map_err(|cause| error!(Other, "cannot encrypt without the TLS library: {cause}; {advice}"))
}

impl Tls {
    pub(crate) fn new() -> Result<Tls> {
        let buffer = vec![0; TlsSession::room_for(BATCH_BYTES)];
        Ok(Tls { functions: tls_functions()?, buffer: Arc::new(Lock::new(buffer)) })
    }
}

impl<S: Stream> MaybeTls<S> {
    pub(super) fn plain(socket: S) -> MaybeTls<S> {
        MaybeTls { socket, encryption: None }
    }

    pub(super) fn start_tls(&mut self, tls: &Tls, role: TlsRole, secret: &[u8; 32]) -> io::Result<()> {
        let encryption = Encryption {
            session: tls.functions.session(role, secret)?,
            buffer: tls.buffer.clone(),
            is_shaking_hands: true,
            unread: VecDeque::new(),
            unsent: VecDeque::new(),
            uncounted: 0,
        };
        self.encryption.insert(Box::new(encryption)).send_handshake(&mut self.socket)
    }

    /// Whether a read would give bytes of which the socket's readiness says nothing.
    pub(super) fn has_unread(&self) -> bool {
        self.encryption.as_ref().is_some_and(|encryption| !encryption.unread.is_empty())
    }
}

impl<S: Stream> Stream for MaybeTls<S> {
    fn read(&mut self, into: Span) -> io::Result<usize> {
        match &mut self.encryption {
            Some(encryption) => encryption.read(&mut self.socket, into),
            None => self.socket.read(into),
        }
    }

    fn write(&mut self, parts: &[View]) -> io::Result<usize> {
        match &mut self.encryption {
            Some(encryption) => encryption.write(&mut self.socket, parts),
            None => self.socket.write(parts),
        }
    }

    /// TLS need not be told: a stream has a last frame of its own, so it cannot be cut short unnoticed.
    fn shutdown(&mut self) {
        self.socket.shutdown();
    }

    fn is_delivered(&self) -> bool {
        self.socket.is_delivered()
    }
}

impl Encryption {
    #[inline(never)]
    fn read(&mut self, socket: &mut impl Stream, into: Span) -> io::Result<usize> {
        if !self.unread.is_empty() {
            let (front, _) = self.unread.as_slices();
            let len = front.len().min(into.len());
            into.write(0, &front[..len]);
            discard(&mut self.unread, len);
            return Ok(len);
        }
        let mut filled = 0;
        let mut buffer = self.buffer.lock();
        let records = &mut buffer[..into.len().clamp(RECORD_BYTES, BATCH_BYTES)];
        let len = socket.read(records.into())?;
        if len == 0 {
            return Ok(0);
        }
        self.session.decrypt(&mut records[..len], |plaintext| {
            let (fitting, rest) = plaintext.split_at(plaintext.len().min(into.len() - filled));
            into.write(filled, fitting);
            filled += fitting.len();
            self.unread.extend(rest);
        })?;
        drop(buffer);
        if self.is_shaking_hands {
            self.is_shaking_hands = filled == 0;
            self.send_handshake(socket)?;
        }
        if filled == 0 { Err(ErrorKind::WouldBlock.into()) } else { Ok(filled) }
    }

    /// A new connection has room for a whole handshake, so a short write means that it is broken.
    fn send_handshake(&mut self, socket: &mut impl Stream) -> io::Result<()> {
        let records = &mut *self.buffer.lock();
        let len = self.session.encrypt(0, |_| {}, records)?;
        if write_some(socket, &records[..len])? < len {
            return Err(ErrorKind::WriteZero.into());
        }
        Ok(())
    }

    #[inline(never)]
    fn write(&mut self, socket: &mut impl Stream, parts: &[View]) -> io::Result<usize> {
        let len = write_some(socket, self.unsent.make_contiguous())?;
        discard(&mut self.unsent, len);
        if !self.unsent.is_empty() {
            return Err(ErrorKind::WouldBlock.into());
        }
        let total: usize = parts.iter().map(|part| part.len()).sum();
        let mut written = std::mem::take(&mut self.uncounted);
        let buffer = &mut *self.buffer.lock();
        while written < total {
            let end = total.min(written + BATCH_BYTES);
            let mut offset = written;
            let fill = |piece: &mut [u8]| {
                gather(parts, offset, piece);
                offset += piece.len();
            };
            let records_len = self.session.encrypt(end - written, fill, buffer)?;
            let outgoing = &buffer[..records_len];
            let len = write_some(socket, outgoing)?;
            if len < outgoing.len() {
                self.unsent.extend(&outgoing[len..]);
                self.uncounted = end - written;
                break;
            }
            written = end;
        }
        if written == 0 { Err(ErrorKind::WouldBlock.into()) } else { Ok(written) }
    }
}

/// Gives zero if the socket is full.
fn write_some(socket: &mut impl Stream, bytes: &[u8]) -> io::Result<usize> {
    if bytes.is_empty() {
        return Ok(0);
    }
    match socket.write(&[bytes.into()]) {
        Err(cause) if cause.kind() == ErrorKind::WouldBlock => Ok(0),
        result => result,
    }
}

/// Takes bytes off the front. An empty queue gives up its memory, which would add up over many peers.
fn discard(bytes: &mut VecDeque<u8>, len: usize) {
    bytes.drain(..len);
    if bytes.is_empty() {
        *bytes = VecDeque::new();
    }
}

/// Fills `into` with the bytes of all parts together, from `offset` on.
fn gather(parts: &[View], mut offset: usize, into: &mut [u8]) {
    let mut filled = 0;
    for part in parts {
        let skipped = offset.min(part.len());
        let len = (part.len() - skipped).min(into.len() - filled);
        part.read(skipped, &mut into[filled..filled + len]);
        offset -= skipped;
        filled += len;
    }
}

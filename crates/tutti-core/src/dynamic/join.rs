//! `MPI_Comm_join`: two processes swap the names of ports over a stream of their own, and one connects to the other.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::sync::Arc;

use tutti_base::{Error, Result, ensure, error, random_bytes};
use tutti_engine::{encryption_mismatch, tls_functions};
use tutti_vendor::{TlsRole, TlsSession};

use super::port_name::PortName;
use crate::Comm;

/// Each message is padded to this length.
const MESSAGE_LEN: usize = 256;
/// With a random number, it is the first message of a process that encrypts.
const TLS_GREETING: &str = "tutti:tls:";
/// The two share no secret yet. So TLS hides the names from a listener, and the stream's maker vouches for its other end.
const PUBLIC_SECRET: [u8; 32] = [0; 32];
/// Its last two bytes are the length of the rest of the record.
const RECORD_HEADER_LEN: usize = 5;

impl Comm {
    /// Connects this communicator of one process to the one at the other end of a stream.
    pub fn join(&self, stream: impl Read + Write) -> Result<Arc<Comm>> {
        let ours = self.runtime().open_port()?;
        let is_encrypted = self.runtime().engine().config().settings.btl_tcp_encrypt;
        let joined = swap_ports(stream, &ours, is_encrypted).and_then(|theirs| {
            if ours < theirs { self.accept(Ok(&ours), 0) } else { self.connect(Ok(&theirs), 0, None) }
        });
        self.runtime().close_port(&ours).and(joined)
    }
}

fn swap_ports(mut stream: impl Read + Write, ours: &str, is_encrypted: bool) -> Result<String> {
    let greeting = format!("{TLS_GREETING}{:032x}", u128::from_ne_bytes(random_bytes()));
    let mut theirs = swap(&mut stream, if is_encrypted { &greeting } else { ours }).map_err(broken)?;
    let are_they_encrypted = theirs.starts_with(TLS_GREETING);
    if !are_they_encrypted {
        PortName::parse(&theirs)?;
    }
    let mismatch = || encryption_mismatch("the process at the other end", is_encrypted);
    ensure!(is_encrypted == are_they_encrypted, Port, "{}", mismatch());
    if is_encrypted {
        let role = if greeting < theirs { TlsRole::Server } else { TlsRole::Client };
        let session = tls_functions()?.session(role, &PUBLIC_SECRET).map_err(broken)?;
        theirs = swap_by_tls(&mut stream, session, ours).map_err(broken)?;
        PortName::parse(&theirs)?;
    }
    Ok(theirs)
}

fn swap(stream: &mut (impl Read + Write), ours: &str) -> io::Result<String> {
    let mut theirs = [0; MESSAGE_LEN];
    stream.write_all(format!("{ours:MESSAGE_LEN$}").as_bytes())?;
    stream.read_exact(&mut theirs)?;
    Ok(String::from_utf8_lossy(&theirs).into())
}

/// It reads record by record, since what follows on the stream is the program's.
fn swap_by_tls(stream: &mut (impl Read + Write), mut session: TlsSession, ours: &str) -> io::Result<String> {
    let mut unsent = VecDeque::from(format!("{ours:MESSAGE_LEN$}").into_bytes());
    let mut theirs = Vec::new();
    loop {
        let mut records = vec![0; TlsSession::room_for(unsent.len())];
        let len =
            session.encrypt(unsent.len(), |piece| piece.fill_with(|| unsent.pop_front().unwrap_or(0)), &mut records)?;
        stream.write_all(&records[..len])?;
        if theirs.len() >= MESSAGE_LEN {
            return Ok(String::from_utf8_lossy(&theirs).into());
        }
        let mut header = [0; RECORD_HEADER_LEN];
        stream.read_exact(&mut header)?;
        let mut body = vec![0; u16::from_be_bytes([header[3], header[4]]).into()];
        session.decrypt(&mut header, |_| {})?;
        stream.read_exact(&mut body)?;
        session.decrypt(&mut body, |bytes| theirs.extend_from_slice(bytes))?;
    }
}

fn broken(cause: io::Error) -> Error {
    error!(Other, "cannot talk over the socket: {cause}")
}

//! The handshake, which rustls runs.

use std::error::Error;
use std::sync::Arc;

use rustls::client::UnbufferedClientConnection;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::ServerName;
use rustls::server::UnbufferedServerConnection;
use rustls::unbuffered::{ConnectionState, UnbufferedStatus};
use tutti_vendor::TlsRole;

use crate::config;
use crate::records::{KeySchedule, RecordLayer};

/// No record of a handshake between two of these ends is longer.
const LONGEST_OWN_RECORD: usize = 1 << 10;
/// The most that a peer can have this end keep of a message that is not complete.
const MOST_UNPROCESSED: usize = 64 << 10;

pub(crate) struct Handshake {
    connection: Connection,
    /// What has arrived, and rustls has not finished with.
    pub(crate) incoming: Vec<u8>,
    /// The plaintext that waits for keys.
    pub(crate) held_back: Vec<u8>,
}

enum Connection {
    Client(UnbufferedClientConnection),
    Server(UnbufferedServerConnection),
}

struct Step {
    processed: usize,
    needs_input: bool,
}

impl Handshake {
    pub(crate) fn new(provider: CryptoProvider, role: TlsRole, secret: &[u8; 32]) -> Result<Handshake, rustls::Error> {
        let connection = match role {
            TlsRole::Client => {
                let name = ServerName::try_from("tutti").expect("it is a valid name");
                Connection::Client(UnbufferedClientConnection::new(Arc::new(config::client(provider, secret)?), name)?)
            }
            TlsRole::Server => {
                Connection::Server(UnbufferedServerConnection::new(Arc::new(config::server(provider, secret)?))?)
            }
        };
        Ok(Handshake { connection, incoming: Vec::new(), held_back: Vec::new() })
    }

    /// Goes as far as what has arrived allows, and says whether that is the end.
    pub(crate) fn advance(
        &mut self,
        outgoing: &mut Vec<u8>,
        on_plaintext: &mut dyn FnMut(&mut [u8]),
    ) -> Result<bool, Box<dyn Error + Send + Sync>> {
        let Handshake { connection, incoming, held_back } = self;
        loop {
            let Step { processed, needs_input } = match connection {
                Connection::Client(client) => {
                    step(client.process_tls_records(incoming), held_back, outgoing, on_plaintext)?
                }
                Connection::Server(server) => {
                    step(server.process_tls_records(incoming), held_back, outgoing, on_plaintext)?
                }
            };
            incoming.drain(..processed);
            if needs_input {
                break;
            }
        }
        if incoming.len() > MOST_UNPROCESSED {
            return Err("a message of the handshake is too long".into());
        }
        Ok(match connection {
            Connection::Client(client) => !client.is_handshaking(),
            Connection::Server(server) => !server.is_handshaking(),
        })
    }

    /// Follows the end.
    pub(crate) fn into_record_layer(self) -> Result<RecordLayer, rustls::Error> {
        let (secrets, schedule) = match self.connection {
            Connection::Client(client) => {
                let (secrets, schedule) = client.dangerous_into_kernel_connection()?;
                (secrets, KeySchedule::Client(schedule))
            }
            Connection::Server(server) => {
                let (secrets, schedule) = server.dangerous_into_kernel_connection()?;
                (secrets, KeySchedule::Server(schedule))
            }
        };
        RecordLayer::new(secrets, schedule, self.incoming)
    }
}

fn step<Side>(
    status: UnbufferedStatus<Side>,
    held_back: &mut Vec<u8>,
    outgoing: &mut Vec<u8>,
    on_plaintext: &mut dyn FnMut(&mut [u8]),
) -> Result<Step, Box<dyn Error + Send + Sync>> {
    let mut step = Step { processed: status.discard, needs_input: false };
    match status.state? {
        ConnectionState::EncodeTlsData(mut message) => {
            let mut record = [0; LONGEST_OWN_RECORD];
            let len = message.encode(&mut record)?;
            outgoing.extend(&record[..len]);
        }
        ConnectionState::TransmitTlsData(flight) => flight.done(),
        ConnectionState::ReadTraffic(mut traffic) => {
            while let Some(record) = traffic.next_record().transpose()? {
                step.processed += record.discard;
                on_plaintext(&mut record.payload.to_vec());
            }
        }
        ConnectionState::WriteTraffic(mut traffic) => {
            let mut records = vec![0; held_back.len() + LONGEST_OWN_RECORD];
            let len = traffic.encrypt(&std::mem::take(held_back), &mut records)?;
            outgoing.extend(&records[..len]);
            step.needs_input = true;
        }
        ConnectionState::BlockedHandshake => step.needs_input = true,
        _ => return Err("the peer has ended TLS".into()),
    }
    Ok(step)
}

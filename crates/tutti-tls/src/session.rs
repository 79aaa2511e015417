//! One end of a connection, which turns bytes into records and back. It does no I/O.

use std::io::{self, BufRead, ErrorKind, Write};
use std::sync::Arc;

use rustls::crypto::CryptoProvider;
use rustls::pki_types::ServerName;
use rustls::{ClientConnection, Connection, ServerConnection};
use tutti_vendor::{TlsImplementation, TlsRole};

use crate::config;

pub(crate) struct Session(Connection);

impl Session {
    fn with_provider(provider: CryptoProvider, role: TlsRole, secret: &[u8; 32]) -> Result<Session, rustls::Error> {
        let mut connection: Connection = match role {
            TlsRole::Client => {
                let name = ServerName::try_from("tutti").expect("it is a valid name");
                ClientConnection::new(Arc::new(config::client(provider, secret)?), name)?.into()
            }
            TlsRole::Server => ServerConnection::new(Arc::new(config::server(provider, secret)?))?.into(),
        };
        // Each call takes out all that it has put in.
        connection.set_buffer_limit(None);
        Ok(Session(connection))
    }
}

impl TlsImplementation for Session {
    fn new(role: TlsRole, secret: &[u8; 32]) -> io::Result<Session> {
        Session::with_provider(config::provider(), role, secret).map_err(io::Error::other)
    }

    fn encrypt(&mut self, plaintext: &[u8], on_records: &mut dyn FnMut(&[u8])) -> io::Result<()> {
        self.0.writer().write_all(plaintext)?;
        let mut output = Output(on_records);
        while self.0.wants_write() {
            self.0.write_tls(&mut output)?;
        }
        Ok(())
    }

    fn decrypt(&mut self, mut records: &[u8], on_plaintext: &mut dyn FnMut(&[u8])) -> io::Result<()> {
        while !records.is_empty() {
            if self.0.read_tls(&mut records)? == 0 {
                return Err(io::Error::new(ErrorKind::UnexpectedEof, "the peer has ended TLS"));
            }
            let mut unread = self.0.process_new_packets().map_err(io::Error::other)?.plaintext_bytes_to_read();
            let mut reader = self.0.reader();
            while unread > 0 {
                let plaintext = reader.fill_buf()?;
                let len = plaintext.len();
                on_plaintext(plaintext);
                reader.consume(len);
                unread -= len;
            }
        }
        Ok(())
    }
}

struct Output<'a>(&'a mut dyn FnMut(&[u8]));

impl Write for Output<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use rustls::crypto::CipherSuiteCommon;
    use rustls::{ProtocolVersion, SupportedCipherSuite, Tls13CipherSuite};

    use super::*;

    fn records_of(session: &mut Session, plaintext: &[u8]) -> Vec<u8> {
        let mut records = Vec::new();
        session.encrypt(plaintext, &mut |bytes| records.extend(bytes)).unwrap();
        records
    }

    fn plaintext_of(session: &mut Session, records: &[u8]) -> io::Result<Vec<u8>> {
        let mut plaintext = Vec::new();
        session.decrypt(records, &mut |bytes| plaintext.extend(bytes))?;
        Ok(plaintext)
    }

    /// The client and the server.
    fn connect(provider: CryptoProvider, clients_secret: u8) -> io::Result<(Session, Session)> {
        let mut client = Session::with_provider(provider.clone(), TlsRole::Client, &[clients_secret; 32]).unwrap();
        let mut server = Session::with_provider(provider, TlsRole::Server, &[1; 32]).unwrap();
        assert_eq!(records_of(&mut server, b"answer"), b"");
        assert_eq!(plaintext_of(&mut server, &records_of(&mut client, b""))?, b"");
        assert_eq!(plaintext_of(&mut client, &records_of(&mut server, b""))?, b"answer");
        assert_eq!(plaintext_of(&mut server, &records_of(&mut client, b"proof"))?, b"proof");
        Ok((client, server))
    }

    #[test]
    fn a_client_accepts_only_a_server_with_its_secret() {
        let (client, _) = connect(config::provider(), 1).unwrap();
        assert_eq!(client.0.protocol_version(), Some(ProtocolVersion::TLSv1_3));
        assert!(connect(config::provider(), 2).is_err_and(|error| error.to_string().contains("certificate")));
    }

    #[test]
    fn a_changed_record_is_refused() {
        let (mut client, mut server) = connect(config::provider(), 1).unwrap();
        let mut records = records_of(&mut client, &[7; 100]);
        records[50] ^= 1;
        assert!(plaintext_of(&mut server, &records).is_err());
    }

    /// With the real limit that takes 256 GiB, which a long job sends.
    #[test]
    fn keys_are_renewed_before_they_wear_out() {
        let mut provider = config::provider();
        let suite = provider.cipher_suites[0].tls13().unwrap();
        let common = CipherSuiteCommon { confidentiality_limit: 8, ..suite.common };
        let suite = Box::leak(Box::new(Tls13CipherSuite { common, ..*suite }));
        provider.cipher_suites = vec![SupportedCipherSuite::Tls13(suite)];
        let (mut client, mut server) = connect(provider, 1).unwrap();
        let mut lens = Vec::new();
        for round in 0..100 {
            let records = records_of(&mut client, &[round; 100]);
            assert_eq!(plaintext_of(&mut server, &records).unwrap(), [round; 100]);
            lens.push(records.len());
            // At first the server only listens.
            if round > 50 {
                assert_eq!(plaintext_of(&mut client, &records_of(&mut server, &[round])).unwrap(), [round]);
            }
        }
        let shortest = lens.iter().min().unwrap();
        assert!(lens.iter().filter(|len| *len > shortest).count() >= 100 / 8 - 1, "{lens:?}");
    }
}

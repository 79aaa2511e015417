use std::io::{Read, Write};
use std::sync::Arc;

use rustls::crypto::CipherSuiteCommon;
use rustls::{ProtocolVersion, ServerConnection, SupportedCipherSuite, Tls13CipherSuite};
use tutti_vendor::TlsSession;

use super::*;

fn records_of(session: &mut Session, mut plaintext: &[u8]) -> Vec<u8> {
    let mut records = vec![0; TlsSession::room_for(plaintext.len())];
    let len = session.encrypt(plaintext.len(), &mut |into| plaintext.read_exact(into).unwrap(), &mut records).unwrap();
    records.truncate(len);
    records
}

fn plaintext_of(session: &mut Session, records: &[u8]) -> io::Result<Vec<u8>> {
    let mut plaintext = Vec::new();
    session.decrypt(&mut records.to_vec(), &mut |bytes| plaintext.extend_from_slice(bytes))?;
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

/// With the real limit, a key lasts for 256 GiB, which a long job sends.
fn provider_with_key_limit(confidentiality_limit: u64) -> CryptoProvider {
    let mut provider = config::provider();
    let suite = provider.cipher_suites[0].tls13().unwrap();
    let common = CipherSuiteCommon { confidentiality_limit, ..suite.common };
    let suite = Box::leak(Box::new(Tls13CipherSuite { common, ..*suite }));
    provider.cipher_suites = vec![SupportedCipherSuite::Tls13(suite)];
    provider
}

#[test]
fn a_client_accepts_only_a_server_with_its_secret() {
    connect(config::provider(), 1).unwrap();
    assert!(connect(config::provider(), 2).is_err_and(|error| error.to_string().contains("certificate")));
}

#[test]
fn a_record_with_any_byte_changed_gives_nothing_and_ends_the_connection() {
    for place in 0..5 + 10 + 17 {
        let (mut client, mut server) = connect(config::provider(), 1).unwrap();
        let mut records = records_of(&mut client, &[7; 10]);
        records[place] ^= 1;
        records.extend(records_of(&mut client, &[8; 1000]));
        assert!(server.decrypt(&mut records, &mut |_| panic!("it gives plaintext")).is_err());
        assert!(plaintext_of(&mut server, &records_of(&mut client, b"more")).is_err());
    }
}

#[test]
fn a_record_is_taken_only_once() {
    let (mut client, mut server) = connect(config::provider(), 1).unwrap();
    let record = records_of(&mut client, b"once");
    assert_eq!(plaintext_of(&mut server, &record).unwrap(), b"once");
    assert!(plaintext_of(&mut server, &record).is_err());
}

#[test]
fn records_may_arrive_in_any_pieces() {
    let (mut client, mut server) = connect(config::provider(), 1).unwrap();
    // Zeroes at the end of a record must not be taken for padding.
    let sent = Vec::from_iter((0..40_000u32).map(|index| if index % 4096 < 4000 { index as u8 } else { 0 }));
    for piece_len in [1, 4, 5, 6, 1000, 16_406, 16_407, 50_000] {
        let records = records_of(&mut client, &sent);
        let pieces = records.chunks(piece_len).map(|piece| plaintext_of(&mut server, piece).unwrap());
        assert_eq!(Vec::from_iter(pieces.flatten()), sent);
    }
}

#[test]
fn keys_are_renewed_before_they_wear_out() {
    let (mut client, mut server) = connect(provider_with_key_limit(8), 1).unwrap();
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

#[test]
fn the_records_and_key_updates_are_those_of_rustls() {
    let provider = provider_with_key_limit(8);
    let mut ours = Session::with_provider(provider.clone(), TlsRole::Client, &[1; 32]).unwrap();
    let mut theirs = ServerConnection::new(Arc::new(config::server(provider, &[1; 32]).unwrap())).unwrap();
    for round in 0..60 {
        let sent = vec![round; usize::from(round) * 500];
        let mut received = vec![0; sent.len()];
        let mut filled = 0;
        let mut records = &records_of(&mut ours, &sent)[..];
        while !records.is_empty() {
            theirs.read_tls(&mut records).unwrap();
            let len = theirs.process_new_packets().unwrap().plaintext_bytes_to_read();
            theirs.reader().read_exact(&mut received[filled..filled + len]).unwrap();
            filled += len;
        }
        assert_eq!(received, sent);
        theirs.writer().write_all(&sent.repeat(2)).unwrap();
        let mut answer = Vec::new();
        while theirs.wants_write() {
            theirs.write_tls(&mut answer).unwrap();
        }
        assert_eq!(plaintext_of(&mut ours, &answer).unwrap(), sent.repeat(2));
    }
    assert_eq!(theirs.protocol_version(), Some(ProtocolVersion::TLSv1_3));
}

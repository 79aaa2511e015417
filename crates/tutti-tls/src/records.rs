//! The records that follow the handshake (RFC 8446, section 5).
//!
//! They are sealed and opened in place, with keys from rustls, as a kernel with TLS does it. rustls's own record layer
//! copies each byte twice more at each end, which takes longer than the cipher.

use ring::aead::{AES_128_GCM, Aad, LessSafeKey, Nonce, UnboundKey};
use rustls::client::ClientConnectionData;
use rustls::crypto::cipher::{self, Iv};
use rustls::kernel::KernelConnection;
use rustls::server::ServerConnectionData;
use rustls::{ConnectionTrafficSecrets, Error, ExtractedSecrets, PeerMisbehaved};

const HEADER_BYTES: usize = 5;
const TAG_BYTES: usize = 16;
const MOST_PLAINTEXT: usize = 16 << 10;
const MOST_CIPHERTEXT: usize = MOST_PLAINTEXT + 256;

const HANDSHAKE: u8 = 22;
const APPLICATION_DATA: u8 = 23;
/// The sender's next record has a new key. With the second, it asks the same of the receiver.
const KEY_UPDATE: [u8; 5] = [24, 0, 0, 1, 0];
const KEY_UPDATE_REQUEST: [u8; 5] = [24, 0, 0, 1, 1];

pub(crate) struct RecordLayer {
    schedule: KeySchedule,
    sealing: TrafficKey,
    opening: TrafficKey,
    /// How many records one key may seal.
    key_limit: u64,
    is_update_requested: bool,
    /// The start of a record whose rest is yet to come.
    partial: Vec<u8>,
}

/// What gives the next keys.
pub(crate) enum KeySchedule {
    Client(KernelConnection<ClientConnectionData>),
    Server(KernelConnection<ServerConnectionData>),
}

struct TrafficKey {
    key: LessSafeKey,
    iv: Iv,
    /// The number of the next record.
    sequence: u64,
}

impl RecordLayer {
    pub(crate) fn new(secrets: ExtractedSecrets, schedule: KeySchedule, partial: Vec<u8>) -> Result<Self, Error> {
        let suite = match &schedule {
            KeySchedule::Client(client) => client.negotiated_cipher_suite(),
            KeySchedule::Server(server) => server.negotiated_cipher_suite(),
        };
        Ok(RecordLayer {
            schedule,
            sealing: TrafficKey::new(secrets.tx)?,
            opening: TrafficKey::new(secrets.rx)?,
            key_limit: suite.tls13().ok_or(Error::HandshakeNotComplete)?.common.confidentiality_limit,
            is_update_requested: false,
            partial,
        })
    }

    /// Makes records of the `len` bytes that `fill` gives piece by piece. Returns how much of `records` they take.
    pub(crate) fn seal(
        &mut self,
        len: usize,
        fill: &mut dyn FnMut(&mut [u8]),
        records: &mut [u8],
    ) -> Result<usize, Error> {
        let mut end = 0;
        for start in (0..len).step_by(MOST_PLAINTEXT) {
            if self.sealing.sequence + 1 >= self.key_limit || self.is_update_requested {
                end += self.update_sealing_key(&mut records[end..])?;
            }
            end += self.sealing.seal(APPLICATION_DATA, MOST_PLAINTEXT.min(len - start), fill, &mut records[end..])?;
        }
        Ok(end)
    }

    /// The bytes may start and end within a record. They are overwritten.
    pub(crate) fn open(&mut self, mut bytes: &mut [u8], on_plaintext: &mut dyn FnMut(&mut [u8])) -> Result<(), Error> {
        while !bytes.is_empty() {
            let start = if self.partial.is_empty() { &*bytes } else { &self.partial };
            let missing = record_len(start)? - self.partial.len();
            let (piece, rest) = bytes.split_at_mut(missing.min(bytes.len()));
            bytes = rest;
            if self.partial.is_empty() && piece.len() == missing {
                self.open_record(piece, on_plaintext)?;
                continue;
            }
            self.partial.extend_from_slice(piece);
            if self.partial.len() == record_len(&self.partial)? {
                // Its memory is given up, as it would add up over many peers.
                let mut record = std::mem::take(&mut self.partial);
                self.open_record(&mut record, on_plaintext)?;
            }
        }
        Ok(())
    }

    fn open_record(&mut self, record: &mut [u8], on_plaintext: &mut dyn FnMut(&mut [u8])) -> Result<(), Error> {
        match self.opening.open(record)? {
            (APPLICATION_DATA, plaintext) => on_plaintext(plaintext),
            (HANDSHAKE, message) if message == KEY_UPDATE || message == KEY_UPDATE_REQUEST => {
                self.is_update_requested |= message == KEY_UPDATE_REQUEST;
                self.opening = TrafficKey::new(match &mut self.schedule {
                    KeySchedule::Client(client) => client.update_rx_secret()?,
                    KeySchedule::Server(server) => server.update_rx_secret()?,
                })?;
            }
            (kind, _) => return Err(Error::General(format!("the peer has sent a record of kind {kind}"))),
        }
        Ok(())
    }

    #[cold]
    fn update_sealing_key(&mut self, record: &mut [u8]) -> Result<usize, Error> {
        let mut fill = |message: &mut [u8]| message.copy_from_slice(&KEY_UPDATE);
        let len = self.sealing.seal(HANDSHAKE, KEY_UPDATE.len(), &mut fill, record)?;
        self.is_update_requested = false;
        self.sealing = TrafficKey::new(match &mut self.schedule {
            KeySchedule::Client(client) => client.update_tx_secret()?,
            KeySchedule::Server(server) => server.update_tx_secret()?,
        })?;
        Ok(len)
    }
}

/// The length of the record that starts so, or the header's if that is not all there.
fn record_len(start: &[u8]) -> Result<usize, Error> {
    let [_, _, _, high, low, ..] = *start else { return Ok(HEADER_BYTES) };
    match usize::from(u16::from_be_bytes([high, low])) {
        len @ ..=MOST_CIPHERTEXT => Ok(HEADER_BYTES + len),
        _ => Err(Error::PeerSentOversizedRecord),
    }
}

impl TrafficKey {
    fn new((sequence, secrets): (u64, ConnectionTrafficSecrets)) -> Result<TrafficKey, Error> {
        let ConnectionTrafficSecrets::Aes128Gcm { key, iv } = secrets else {
            return Err(PeerMisbehaved::SelectedUnofferedCipherSuite.into());
        };
        let key = UnboundKey::new(&AES_128_GCM, key.as_ref()).map_err(|_| Error::EncryptError)?;
        Ok(TrafficKey { key: LessSafeKey::new(key), iv, sequence })
    }

    fn next_nonce(&mut self) -> Nonce {
        self.sequence += 1;
        Nonce::assume_unique_for_key(cipher::Nonce::new(&self.iv, self.sequence - 1).0)
    }

    /// Returns the length of the record, which is at the start of `room`.
    fn seal(&mut self, kind: u8, len: usize, fill: &mut dyn FnMut(&mut [u8]), room: &mut [u8]) -> Result<usize, Error> {
        let body_len = len + 1 + TAG_BYTES;
        let record = room.get_mut(..HEADER_BYTES + body_len).ok_or(Error::EncryptError)?;
        let (header, body) = record.split_at_mut(HEADER_BYTES);
        let (content, tag) = body.split_at_mut(len + 1);
        let [high, low] = (body_len as u16).to_be_bytes();
        header.copy_from_slice(&[APPLICATION_DATA, 3, 3, high, low]);
        fill(&mut content[..len]);
        content[len] = kind;
        let nonce = self.next_nonce();
        let sealed = self.key.seal_in_place_separate_tag(nonce, Aad::from(header), content);
        tag.copy_from_slice(sealed.map_err(|_| Error::EncryptError)?.as_ref());
        Ok(record.len())
    }

    /// Gives the kind and the plaintext. The tag covers the header too.
    fn open<'a>(&mut self, record: &'a mut [u8]) -> Result<(u8, &'a mut [u8]), Error> {
        let (header, body) = record.split_at_mut(HEADER_BYTES);
        let nonce = self.next_nonce();
        let content = self.key.open_in_place(nonce, Aad::from(header), body).map_err(|_| Error::DecryptError)?;
        let len = content.iter().rposition(|byte| *byte != 0).ok_or(PeerMisbehaved::IllegalTlsInnerPlaintext)?;
        Ok((content[len], &mut content[..len]))
    }
}

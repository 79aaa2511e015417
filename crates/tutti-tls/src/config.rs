//! What the two ends agree on, and how the client knows its server.
//!
//! There are no certificates. Both ends derive the server's Ed25519 key from their secret, and the server presents it as a
//! raw public key (RFC 7250). The traffic keys come from a fresh X25519 exchange, so someone who learns the secret and only
//! listens can still read nothing. The client is not authenticated here: it proves the secret in its first message.

use std::sync::Arc;

use rustls::client::Resumption;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, CryptoProvider, WebPkiSupportedAlgorithms, ring};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::{AlwaysResolvesServerRawPublicKeys, NoServerSessionStorage};
use rustls::sign::CertifiedKey;
use rustls::version::TLS13;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, PeerIncompatible, ServerConfig, SignatureScheme,
};

/// An Ed25519 key in PKCS #8 is this and its 32 bytes (RFC 8410, section 7).
const PKCS8_PREFIX: [u8; 16] = [0x30, 0x2e, 2, 1, 0, 0x30, 5, 6, 3, 0x2b, 0x65, 0x70, 4, 0x22, 4, 0x20];

#[allow(deprecated, reason = "ring has no post-quantum key exchange, but the provider that has is far harder to build")]
pub(crate) fn provider() -> CryptoProvider {
    CryptoProvider {
        cipher_suites: vec![ring::cipher_suite::TLS13_AES_128_GCM_SHA256],
        kx_groups: vec![ring::kx_group::X25519],
        ..ring::default_provider()
    }
}

pub(crate) fn client(provider: CryptoProvider, secret: &[u8; 32]) -> Result<ClientConfig, Error> {
    let server = KnownServer {
        public_key: server_key(secret)?.end_entity_cert()?.clone().into_owned(),
        algorithms: provider.signature_verification_algorithms,
    };
    let builder = ClientConfig::builder_with_provider(provider.into()).with_protocol_versions(&[&TLS13])?;
    let mut config = builder.dangerous().with_custom_certificate_verifier(Arc::new(server)).with_no_client_auth();
    config.resumption = Resumption::disabled();
    config.enable_sni = false;
    config.enable_secret_extraction = true;
    Ok(config)
}

pub(crate) fn server(provider: CryptoProvider, secret: &[u8; 32]) -> Result<ServerConfig, Error> {
    let key = AlwaysResolvesServerRawPublicKeys::new(server_key(secret)?.into());
    let builder = ServerConfig::builder_with_provider(provider.into()).with_protocol_versions(&[&TLS13])?;
    let mut config = builder.with_no_client_auth().with_cert_resolver(Arc::new(key));
    config.session_storage = Arc::new(NoServerSessionStorage {});
    config.send_tls13_tickets = 0;
    config.enable_secret_extraction = true;
    // The server's first message goes with its part of the handshake, so encrypting adds no round trip.
    config.send_half_rtt_data = true;
    Ok(config)
}

fn server_key(secret: &[u8; 32]) -> Result<CertifiedKey, Error> {
    let key = ring::sign::any_eddsa_type(&[&PKCS8_PREFIX[..], secret].concat().into())?;
    let public_key = key.public_key().ok_or(Error::NoCertificatesPresented)?.to_vec();
    Ok(CertifiedKey::new(vec![public_key.into()], key))
}

/// Accepts one key.
#[derive(Debug)]
struct KnownServer {
    public_key: CertificateDer<'static>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for KnownServer {
    fn requires_raw_public_keys(&self) -> bool {
        true
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        vec![SignatureScheme::ED25519]
    }

    fn verify_server_cert(
        &self,
        public_key: &CertificateDer,
        _intermediates: &[CertificateDer],
        _name: &ServerName,
        _ocsp_response: &[u8],
        _now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if *public_key != self.public_key {
            return Err(CertificateError::UnknownIssuer.into());
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        public_key: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls13_signature_with_raw_key(message, &public_key.as_ref().into(), signature, &self.algorithms)
    }

    fn verify_tls12_signature(
        &self,
        _message: &[u8],
        _public_key: &CertificateDer,
        _signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        Err(PeerIncompatible::Tls12NotOffered.into())
    }
}

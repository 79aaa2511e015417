//! TLS 1.3 from rustls, for two ends that share a secret.
//!
//! The C libraries open this as `libtutti_tls.so` when a job encrypts, so that no other job pays for its relocations and
//! pages. Rust programs link it.

mod config;
mod handshake;
mod records;
mod session;

use tutti_vendor::TlsFunctions;

// SAFETY: no other library has this name. The number rises with any change to the table.
#[unsafe(export_name = "tutti_tls_2")]
pub static FUNCTIONS: TlsFunctions = TlsFunctions::of::<session::Session>();

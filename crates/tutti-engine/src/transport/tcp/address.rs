//! How a process can be reached by TCP.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use tutti_base::ProcessId;
use zerocopy::little_endian::{U16, U64, U128};
use zerocopy::{FromBytes, Immutable, IntoBytes, Unaligned};

/// So that a port's name fits the shortest `MPI_MAX_PORT_NAME`.
pub(super) const MAX_ADDRESSES: usize = 8;

/// It rises with each release that changes addresses, handshakes or frames.
pub(super) const VERSION: &str = "v2.";

/// Whoever has a process's address may talk to it.
///
/// Its text is the version, and then in Base64 a [`Header`] and each IP address after its length.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TcpAddress {
    pub process: ProcessId,
    /// The process talks only by TLS.
    pub is_encrypted: bool,
    pub(super) key: Key,
    pub(super) port: u16,
    /// Those that other hosts might reach.
    pub(super) addresses: Vec<IpAddr>,
}

/// A process's secret. Each start of MPI makes a new one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Key(pub(super) u128);

#[derive(FromBytes, IntoBytes, Immutable, Unaligned)]
#[repr(C)]
struct Header {
    process: U64,
    key: U128,
    port: U16,
    is_encrypted: u8,
}

impl TcpAddress {
    pub fn parse(text: &str) -> Option<TcpAddress> {
        let bytes = URL_SAFE_NO_PAD.decode(text.strip_prefix(VERSION)?).ok()?;
        let (header, mut rest) = Header::read_from_prefix(&bytes).ok()?;
        let mut addresses = Vec::new();
        while let Some((len, tail)) = rest.split_first() {
            let octets;
            (octets, rest) = tail.split_at_checked(usize::from(*len))?;
            addresses.push(match <[u8; 4]>::try_from(octets) {
                Ok(octets) => IpAddr::from(octets),
                Err(_) => IpAddr::from(<[u8; 16]>::try_from(octets).ok()?),
            });
        }
        if addresses.len() > MAX_ADDRESSES || header.is_encrypted > 1 {
            return None;
        }
        Some(TcpAddress {
            process: ProcessId::from_bits(header.process.get()),
            is_encrypted: header.is_encrypted == 1,
            key: Key(header.key.get()),
            port: header.port.get(),
            addresses,
        })
    }

    /// Whether the text starts as the addresses of another release do.
    pub fn is_of_another_release(text: &str) -> bool {
        let is_number = |word: &str, radix| u128::from_str_radix(word, radix).is_ok();
        // Those of 0.1 have no version, and start with two numbers.
        let is_first = text.split('-').take(2).filter(|word| is_number(word, 16)).count() == 2;
        let version = text.strip_prefix('v').and_then(|rest| rest.split_once('.'));
        is_first || !text.starts_with(VERSION) && version.is_some_and(|(number, _)| is_number(number, 10))
    }

    /// Where the owner of `mine` should try. An address that both have, such as a container bridge's, is its own.
    pub(super) fn targets(&self, mine: &TcpAddress) -> Vec<SocketAddr> {
        let mut addresses = self.addresses.clone();
        addresses.retain(|address| !mine.addresses.contains(address));
        if addresses.is_empty() {
            let loopback = self.addresses.iter().copied().find(IpAddr::is_loopback);
            addresses.push(loopback.unwrap_or(Ipv4Addr::LOCALHOST.into()));
        }
        // The peer may have to call back, and the settings may have ruled a family out.
        let is_usable = |address: &IpAddr| mine.addresses.iter().any(|own| own.is_ipv6() == address.is_ipv6());
        if addresses.iter().any(is_usable) {
            addresses.retain(is_usable);
        }
        addresses.into_iter().map(|address| SocketAddr::from((address, self.port))).collect()
    }
}

impl fmt::Display for TcpAddress {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let header = Header {
            process: self.process.to_bits().into(),
            key: self.key.0.into(),
            port: self.port.into(),
            is_encrypted: self.is_encrypted.into(),
        };
        let mut bytes = header.as_bytes().to_vec();
        for address in &self.addresses {
            let octets: &[u8] = match address {
                IpAddr::V4(address) => &address.octets(),
                IpAddr::V6(address) => &address.octets(),
            };
            bytes.push(octets.len() as u8);
            bytes.extend_from_slice(octets);
        }
        write!(out, "{VERSION}{}", URL_SAFE_NO_PAD.encode(bytes))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(addresses: &[&str]) -> TcpAddress {
        let addresses = addresses.iter().map(|text| text.parse().unwrap()).collect();
        let process = ProcessId::from_bits(u64::MAX);
        TcpAddress { process, is_encrypted: true, key: Key(u128::MAX), port: 9, addresses }
    }

    #[test]
    fn an_address_survives_its_text_unless_it_is_too_long() {
        let mixed = at(&["10.0.0.1", "fd00::1", "::ffff:10.0.0.1"]);
        for address in [at(&[]), mixed, at(&["fd00::1"; MAX_ADDRESSES])] {
            let text = address.to_string();
            assert!(text.len() + "tutti::18446744073709551615".len() < 256);
            assert!(!TcpAddress::is_of_another_release(&text));
            assert_eq!(TcpAddress::parse(&text), Some(address));
        }
        assert_eq!(TcpAddress::parse(&at(&["10.0.0.1"; MAX_ADDRESSES + 1]).to_string()), None);
    }

    #[test]
    fn a_caller_tries_the_addresses_that_can_lead_to_the_peer() {
        let targets = |theirs, mine| format!("{:?}", at(theirs).targets(&at(mine)));
        let both = ["172.17.0.1", "10.0.0.2", "fd00::2"];
        assert_eq!(targets(&both, &["172.17.0.1", "10.0.0.1", "fd00::1"]), "[10.0.0.2:9, [fd00::2]:9]");
        assert_eq!(targets(&both, &["172.17.0.1", "10.0.0.1"]), "[10.0.0.2:9]");
        assert_eq!(targets(&both, &["fd00::1"]), "[[fd00::2]:9]");
        assert_eq!(targets(&both, &both), "[127.0.0.1:9]");
        assert_eq!(targets(&["fd00::2"], &["10.0.0.1"]), "[[fd00::2]:9]");
        assert_eq!(targets(&["::1"], &["::1"]), "[[::1]:9]");
    }
}

//! How a process can be reached by TCP, and the listener that makes it so.

use std::fmt;
use std::io::ErrorKind;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};

use tutti_base::{ProcessId, Result, ensure, error, random_bytes};
use tutti_settings::Settings;

use super::errors::shortage;

/// So that a port's name fits the shortest `MPI_MAX_PORT_NAME`.
pub(super) const MAX_ADDRESSES: usize = 8;

/// Whoever has a process's address may talk to it. Its text is `process-key-port-address-address...`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TcpAddress {
    pub process: ProcessId,
    pub(super) key: Key,
    pub(super) port: u16,
    /// Those that other hosts might reach.
    pub(super) addresses: Vec<Ipv4Addr>,
}

/// A process's secret. Each start of MPI makes a new one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Key(pub(super) u128);

impl TcpAddress {
    pub fn parse(text: &str) -> Option<TcpAddress> {
        let mut words = text.split('-');
        Some(TcpAddress {
            process: ProcessId::from_bits(u64::from_str_radix(words.next()?, 16).ok()?),
            key: Key(u128::from_str_radix(words.next()?, 16).ok()?),
            port: words.next()?.parse().ok()?,
            addresses: words.take(MAX_ADDRESSES).map(|word| word.parse().ok()).collect::<Option<_>>()?,
        })
    }

    /// Where the owner of `mine` should try. An address that both have, such as a container bridge's, is its own.
    pub(super) fn targets(&self, mine: &TcpAddress) -> Vec<SocketAddr> {
        let mut addresses = self.addresses.clone();
        addresses.retain(|address| !mine.addresses.contains(address));
        if addresses.is_empty() {
            addresses.push(Ipv4Addr::LOCALHOST);
        }
        addresses.into_iter().map(|address| SocketAddr::from((address, self.port))).collect()
    }

    pub(crate) fn listen(process: ProcessId, settings: &Settings) -> Result<(TcpAddress, TcpListener)> {
        let addresses = allowed_addresses(settings)?;
        let host = if addresses.is_empty() { Ipv4Addr::LOCALHOST } else { Ipv4Addr::UNSPECIFIED };
        let first = settings.btl_tcp_port_min_v4;
        let last = if first == 0 { 0 } else { first.saturating_add(settings.btl_tcp_port_range_v4 - 1) };
        for port in first..=last {
            match TcpListener::bind((host, port)).and_then(|listener| Ok((listener.local_addr()?, listener))) {
                Ok((bound, listener)) => {
                    let key = Key(u128::from_ne_bytes(random_bytes()));
                    return Ok((TcpAddress { process, key, port: bound.port(), addresses }, listener));
                }
                Err(cause) if cause.kind() == ErrorKind::AddrInUse => {}
                Err(cause) => return Err(shortage("listen on a TCP port", cause)),
            }
        }
        Err(error!(Other, "TCP ports {first} to {last} are all in use; raise btl_tcp_port_range_v4"))
    }
}

/// This host's addresses that the settings allow, apart from loopback.
fn allowed_addresses(settings: &Settings) -> Result<Vec<Ipv4Addr>> {
    let interfaces = tutti_sys::interfaces().map_err(|cause| shortage("list the interfaces", cause))?;
    let include = &settings.btl_tcp_if_include;
    let mut addresses = Vec::new();
    for (name, address) in &interfaces {
        let is_included = include.is_empty() || names(include, name, *address);
        if is_included && !names(&settings.btl_tcp_if_exclude, name, *address) {
            addresses.push(*address);
        }
    }
    let known: Vec<String> = interfaces.iter().map(|(name, address)| format!("{name} ({address})")).collect();
    ensure!(
        include.is_empty() || !addresses.is_empty(),
        Other,
        "btl_tcp_if_include is {include}, but this host has {}",
        known.join(", ")
    );
    addresses.retain(|address| !address.is_loopback());
    addresses.truncate(MAX_ADDRESSES);
    Ok(addresses)
}

/// Whether a list of names and subnets, such as `eth0,10.1.0.0/16`, includes an interface.
fn names(list: &str, name: &str, address: Ipv4Addr) -> bool {
    let in_subnet = |item: &str| {
        let (net, bits) = item.split_once('/').unwrap_or((item, "32"));
        let difference = net.parse::<Ipv4Addr>().ok()?.to_bits() ^ address.to_bits();
        Some(difference.leading_zeros() >= bits.parse().ok()?)
    };
    list.split(',').map(str::trim).any(|item| item == name || in_subnet(item) == Some(true))
}

impl fmt::Display for TcpAddress {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:x}-{:x}-{}", self.process.to_bits(), self.key.0, self.port)?;
        self.addresses.iter().try_for_each(|address| write!(out, "-{address}"))
    }
}

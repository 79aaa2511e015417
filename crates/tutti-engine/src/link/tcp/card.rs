//! How a process can be reached by TCP, and the listener that makes it so.

use std::fmt;
use std::io::ErrorKind;
use std::net::{Ipv4Addr, SocketAddrV4, TcpListener};

use tutti_error::{Result, ensure, error};
use tutti_os::{ProcessId, random_bytes};
use tutti_settings::Settings;

/// So that a port's name fits the shortest `MPI_MAX_PORT_NAME`.
const MAX_ADDRESSES: usize = 8;

/// Whoever has a process's card may talk to it. Its text is `process-key-port-address-address...`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Card {
    pub process: ProcessId,
    pub(super) key: u128,
    port: u16,
    /// Those that other hosts might reach.
    addresses: Vec<Ipv4Addr>,
}

impl Card {
    pub fn parse(text: &str) -> Option<Card> {
        let mut words = text.split('-');
        Some(Card {
            process: ProcessId::from_bits(u64::from_str_radix(words.next()?, 16).ok()?),
            key: u128::from_str_radix(words.next()?, 16).ok()?,
            port: words.next()?.parse().ok()?,
            addresses: words.take(MAX_ADDRESSES).map(|word| word.parse().ok()).collect::<Option<_>>()?,
        })
    }

    /// Where the owner of `mine` should try. An address that both have, such as a container bridge's, is its own.
    pub(super) fn targets(&self, mine: &Card) -> Vec<SocketAddrV4> {
        let foreign: Vec<_> = self.addresses.iter().copied().filter(|it| !mine.addresses.contains(it)).collect();
        let addresses = if foreign.is_empty() { vec![Ipv4Addr::LOCALHOST] } else { foreign };
        addresses.into_iter().map(|address| SocketAddrV4::new(address, self.port)).collect()
    }

    pub(super) fn listen(process: ProcessId, settings: &Settings) -> Result<(Card, TcpListener)> {
        let mut interfaces = tutti_os::interfaces().map_err(|cause| super::shortage("list the interfaces", cause))?;
        let (include, exclude) = (&settings.btl_tcp_if_include, &settings.btl_tcp_if_exclude);
        let known =
            interfaces.iter().map(|(name, address)| format!("{name} ({address})")).collect::<Vec<_>>().join(", ");
        interfaces.retain(|it| (include.is_empty() || names(include, it)) && !names(exclude, it));
        let addresses = interfaces.iter().map(|it| it.1).filter(|address| !address.is_loopback());
        let addresses: Vec<_> = addresses.take(MAX_ADDRESSES).collect();
        ensure!(
            include.is_empty() || !interfaces.is_empty(),
            Other,
            "btl_tcp_if_include is {include}, but this host has {known}"
        );
        let host = if addresses.is_empty() { Ipv4Addr::LOCALHOST } else { Ipv4Addr::UNSPECIFIED };
        let first = settings.btl_tcp_port_min_v4;
        let last = if first == 0 { 0 } else { first.saturating_add(settings.btl_tcp_port_range_v4 - 1) };
        let mut attempts = (first..=last).map(|port| TcpListener::bind((host, port)));
        let listener =
            attempts.find(|attempt| !attempt.as_ref().is_err_and(|error| error.kind() == ErrorKind::AddrInUse));
        let listener = listener
            .ok_or_else(|| error!(Other, "TCP ports {first} to {last} are all in use; raise btl_tcp_port_range_v4"))?;
        let open = || {
            let listener = listener?;
            listener.set_nonblocking(true)?;
            rustix::net::listen(&listener, i32::MAX)?;
            let (key, port) = (u128::from_ne_bytes(random_bytes()), listener.local_addr()?.port());
            Ok((Card { process, key, port, addresses }, listener))
        };
        open().map_err(|cause| super::shortage("listen on a TCP port", cause))
    }
}

/// Whether a list of names and subnets, such as `eth0,10.1.0.0/16`, includes an interface.
fn names(list: &str, (name, address): &(String, Ipv4Addr)) -> bool {
    let in_subnet = |item: &str| {
        let (net, bits) = item.split_once('/').unwrap_or((item, "32"));
        let difference = net.parse::<Ipv4Addr>().ok()?.to_bits() ^ address.to_bits();
        Some(difference.leading_zeros() >= bits.parse().ok()?)
    };
    list.split(',').map(str::trim).any(|item| item == name || in_subnet(item) == Some(true))
}

impl fmt::Display for Card {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:x}-{:x}-{}", self.process.to_bits(), self.key, self.port)?;
        self.addresses.iter().try_for_each(|address| write!(out, "-{address}"))
    }
}

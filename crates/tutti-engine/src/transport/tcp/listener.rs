//! Chooses the interfaces and the port that a process listens on.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener};

use ipnet::IpNet;
use rustix::net::{self, AddressFamily, SocketFlags, SocketType, sockopt};
use tutti_base::{ProcessId, Result, ensure, error, random_bytes};
use tutti_settings::Settings;

use super::address::{Key, MAX_ADDRESSES, TcpAddress};
use super::errors::shortage;

/// An address of this host, after the name of its interface.
type Interface = (String, IpAddr);

impl TcpAddress {
    pub(crate) fn listen(process: ProcessId, settings: &Settings) -> Result<(TcpAddress, TcpListener)> {
        let interfaces = tutti_sys::interfaces().map_err(|cause| shortage("list the interfaces", cause))?;
        let addresses = advertised(&allowed(&interfaces, &settings.btl_tcp_if_include, &settings.btl_tcp_if_exclude)?);
        let host: IpAddr = match addresses[..] {
            [] => Ipv4Addr::LOCALHOST.into(),
            [only] if only.is_loopback() => only,
            _ if addresses.iter().any(IpAddr::is_ipv6) => Ipv6Addr::UNSPECIFIED.into(),
            _ => Ipv4Addr::UNSPECIFIED.into(),
        };
        let first = settings.btl_tcp_port_min_v4;
        let last = if first == 0 { 0 } else { first.saturating_add(settings.btl_tcp_port_range_v4 - 1) };
        for port in first..=last {
            match bind((host, port).into()).and_then(|listener| Ok((listener.local_addr()?.port(), listener))) {
                Ok((port, listener)) => {
                    let key = Key(u128::from_ne_bytes(random_bytes()));
                    let is_encrypted = settings.btl_tcp_encrypt;
                    return Ok((TcpAddress { process, is_encrypted, key, port, addresses }, listener));
                }
                Err(cause) if cause.kind() == ErrorKind::AddrInUse => {}
                Err(cause) => return Err(shortage("listen on a TCP port", cause)),
            }
        }
        Err(error!(Other, "TCP ports {first} to {last} are all in use; raise btl_tcp_port_range_v4"))
    }
}

/// An IPv6 socket takes IPv4 calls too, whatever the system's default is.
fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let family = if address.is_ipv4() { AddressFamily::INET } else { AddressFamily::INET6 };
    let socket = net::socket_with(family, SocketType::STREAM, SocketFlags::CLOEXEC | SocketFlags::NONBLOCK, None)?;
    if address.is_ipv6() {
        sockopt::set_ipv6_v6only(&socket, false)?;
    }
    sockopt::set_socket_reuseaddr(&socket, true)?;
    net::bind(&socket, &address)?;
    net::listen(&socket, i32::MAX)?;
    Ok(socket.into())
}

fn allowed<'a>(interfaces: &'a [Interface], include: &str, exclude: &str) -> Result<Vec<&'a Interface>> {
    let mut allowed = Vec::new();
    for interface in interfaces {
        let is_included = include.is_empty() || is_listed(interface, include)?;
        if !is_listed(interface, exclude)? && is_included {
            allowed.push(interface);
        }
    }
    let known = || Vec::from_iter(interfaces.iter().map(|(name, address)| format!("{name} ({address})"))).join(", ");
    ensure!(
        include.is_empty() || !allowed.is_empty(),
        Other,
        "btl_tcp_if_include is {include}, but this host has {}",
        known()
    );
    Ok(allowed)
}

/// Whether the settings let TCP use the interface of this name.
pub(crate) fn allows_interface(settings: &Settings, name: &str) -> bool {
    let interfaces = tutti_sys::interfaces().unwrap_or_default();
    let allowed = allowed(&interfaces, &settings.btl_tcp_if_include, &settings.btl_tcp_if_exclude);
    allowed.unwrap_or_default().iter().any(|(known, _)| known == name)
}

/// The list has names, addresses and subnets, such as `eth0,10.1.0.0/16,fd00::/8`.
fn is_listed((name, address): &Interface, list: &str) -> Result<bool> {
    let mut is_listed = false;
    for item in list.split(',').map(str::trim) {
        is_listed |= if item.contains('/') {
            let subnet: IpNet = item
                .parse()
                .map_err(|_| error!(Other, "{item:.80?} is no subnet such as 10.1.0.0/16 or fd00:1::/64"))?;
            subnet.contains(address)
        } else {
            item == name || item.parse() == Ok(*address)
        };
    }
    Ok(is_listed)
}

/// What peers are told. IPv4's loopback goes without saying, and IPv6's is told only if nothing else is allowed.
fn advertised(allowed: &[&Interface]) -> Vec<IpAddr> {
    if let [(_, only @ IpAddr::V6(_))] = allowed {
        return vec![*only];
    }
    // An interface may have many IPv6 addresses, which must not crowd out another's only one.
    let mut firsts = Vec::new();
    let mut others = Vec::new();
    for (index, (name, address)) in allowed.iter().enumerate().filter(|(_, (_, address))| !address.is_loopback()) {
        if allowed[..index].iter().any(|(other, earlier)| other == name && earlier.is_ipv6() == address.is_ipv6()) {
            others.push(*address);
        } else {
            firsts.push(*address);
        }
    }
    firsts.into_iter().chain(others).take(MAX_ADDRESSES).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(include: &str, exclude: &str) -> Result<String> {
        let mut interfaces = vec![("lo", "127.0.0.1".to_owned()), ("eth0", "10.0.0.1".into()), ("lo", "::1".into())];
        interfaces.extend((1..10).map(|index| ("eth0", format!("fd00::{index}"))));
        interfaces.push(("ib0", "fd01::1".into()));
        let interfaces =
            Vec::from_iter(interfaces.iter().map(|(name, text)| (name.to_string(), text.parse().unwrap())));
        Ok(format!("{:?}", advertised(&allowed(&interfaces, include, exclude)?)))
    }

    #[test]
    fn the_settings_choose_among_both_families() {
        let all = "[10.0.0.1, fd00::1, fd01::1, fd00::2, fd00::3, fd00::4, fd00::5, fd00::6]";
        assert_eq!(chosen("", "").unwrap(), all);
        assert_eq!(chosen("", "::/0").unwrap(), "[10.0.0.1]");
        assert_eq!(chosen("10.0.0.9/8, fd01::/64", "").unwrap(), "[10.0.0.1, fd01::1]");
        assert_eq!(chosen("ib0,fd00::9", "").unwrap(), "[fd00::9, fd01::1]");
        assert_eq!(chosen("lo", "").unwrap(), "[]");
        assert_eq!(chosen("::1", "").unwrap(), "[::1]");
        assert!(chosen("fd02::/64", "").unwrap_err().message().contains("ib0 (fd01::1)"));
        assert!(chosen("", "10.0.0.0/33").unwrap_err().message().contains("is no subnet"));
    }
}

//! Hostfiles, in Open MPI's form or Hydra's.

use std::path::Path;

use tutti_settings::text;

use super::shape::Count;
use super::slots::{BadEntry, Slots, is_name, parse_count, parse_entry};
use crate::error::Result;
use crate::limits::MAX_HOSTS;

pub fn read(path: &Path) -> Result<Vec<Slots>> {
    let text = text::read(path).map_err(|cause| format!("cannot read the hostfile {}: {cause}", path.display()))?;
    parse(&text).map_err(|problem| format!("{}{problem}", path.display()))
}

/// An error is to follow the name of the file.
fn parse(text: &str) -> Result<Vec<Slots>> {
    if text::lines(text).nth(MAX_HOSTS).is_some() {
        return Err(format!(" is too long; a list can have at most {MAX_HOSTS} hosts"));
    }
    let mut hosts = Vec::new();
    for (number, line) in text::lines(text) {
        let explain = |bad: BadEntry| bad.explain(line, "is none of NAME, NAME:N and NAME slots=N");
        hosts.push(parse_line(line).map_err(|bad| format!(", line {number}: {}", explain(bad)))?);
    }
    if hosts.is_empty() { Err(" names no host".into()) } else { Ok(hosts) }
}

fn parse_line(line: &str) -> std::result::Result<Slots, BadEntry> {
    let line = line.split('=').map(str::trim).collect::<Vec<_>>().join("=");
    let mut words = line.split_whitespace();
    let mut slots = parse_entry(words.next().unwrap_or_default())?;
    for word in words {
        let (key, value) = word.split_once('=').ok_or(BadEntry::Malformed)?;
        match &*key.to_ascii_lowercase().replace('-', "_") {
            "slots" | "cpu" | "count" => slots.count = Some(Count::Fixed(parse_count(value)?)),
            "max_slots" | "slots_max" | "max_cpu" | "max_count" => slots.limit = Some(parse_count(value)?),
            "port" => slots.port = Some(value.parse().map_err(|_| BadEntry::Malformed)?),
            "user" | "username" | "user_name" if is_name(value) => slots.name = format!("{value}@{}", slots.name),
            "user" | "username" | "user_name" | "" => return Err(BadEntry::Malformed),
            _ => return Err(BadEntry::Unsupported(key.into())),
        }
    }
    slots.count = slots.count.or(slots.limit.map(Count::Fixed));
    Ok(slots)
}

#[cfg(test)]
mod tests {
    use super::super::slots::parse_list;
    use super::*;

    #[test]
    fn a_hostfile_means_the_same_however_it_was_saved() {
        let mut clean = parse_list("a:2,me@b:3,c").unwrap();
        clean[0].limit = Some(8);
        clean[1].port = Some(23);
        let messy = "\u{feff}# mine\r\n\r\n\ta\tslots = 2 max_slots=8 # fast\r\nb:3 port=23 user=me\r\n  c";
        let utf16: Vec<u8> = messy.encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(parse(&text::decode(messy.as_bytes())), Ok(clean.clone()));
        assert_eq!(parse(&text::decode(&utf16)), Ok(clean));
        for bad in ["a slots=0", "a slots", "-oProxyCommand=x", "a:two", "a;b", "a ifhn=b", "a slots=1048577"] {
            assert!(parse(&format!("ok\n{bad}")).unwrap_err().starts_with(&format!(", line 2: {bad:?}")));
        }
    }

    #[test]
    fn an_ipv6_address_has_one_name_however_it_is_written() {
        let hosts = parse("fd00::1:4\n[FD00:0::1]:4\n::1 slots=2\nme@[fd00::2]\nfd00::3 user=me").unwrap();
        let wanted = [("fd00::1:4", None), ("fd00::1", Some(4)), ("::1", Some(2))];
        assert_eq!(hosts[..3], wanted.map(|(name, count)| Slots::new(name, count)));
        assert_eq!(hosts[3..], ["me@fd00::2", "me@fd00::3"].map(|name| Slots::new(name, None)));
        for bad in ["[fd00::1", "[node]:2", "fd00::1::2", "fd00::1:*", "-x@::1", "[fd00::1]:0"] {
            assert!(parse(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn noise_gives_only_plain_names() {
        let pieces = ["a", "-", ":", "=", " ", "\n", "slots", "2", "#", "[", "]", ",", "\u{e9}", "\"", "$"];
        for seed in 0..20_000 {
            let mut random = fastrand::Rng::with_seed(seed);
            let text: String = (0..random.usize(..12)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            for host in [parse(&text), parse_list(&text)].into_iter().flatten().flatten() {
                assert!(host.count != Some(Count::Fixed(0)), "{seed}");
                assert!(!host.name.starts_with('-') && !host.name.contains(['$', ' ']), "{seed}");
            }
        }
    }
}

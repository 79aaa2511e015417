//! Hostfiles, in Open MPI's form or Hydra's.

use std::path::Path;

use tutti_settings::text;

use super::slots::{BadEntry, Slots, parse_count, parse_entry};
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
    let (name, mut count) = parse_entry(words.next().unwrap_or_default())?;
    for word in words {
        match word.split_once('=') {
            Some(("slots" | "cpu" | "count", text)) => count = Some(parse_count(text)?),
            Some(("max_slots" | "max-slots", text)) => count = count.or(Some(parse_count(text)?)),
            _ => return Err(BadEntry::Malformed),
        }
    }
    Ok(Slots { name, count: count.unwrap_or(1) })
}

#[cfg(test)]
mod tests {
    use super::super::slots::parse_list;
    use super::*;

    #[test]
    fn a_hostfile_means_the_same_however_it_was_saved() {
        let clean = parse_list("a:2,b:3,c").unwrap();
        let messy = "\u{feff}# mine\r\n\r\n\ta\tslots = 2 max_slots=8 # fast\r\nb:3\r\n  c";
        let utf16: Vec<u8> = messy.encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(parse(&text::decode(messy.as_bytes())), Ok(clean.clone()));
        assert_eq!(parse(&text::decode(&utf16)), Ok(clean));
        for bad in ["a slots=0", "a slots", "-oProxyCommand=x", "a:two", "a;b", "a slots=1048577"] {
            assert!(parse(&format!("ok\n{bad}")).unwrap_err().starts_with(&format!(", line 2: {bad:?}")));
        }
    }

    #[test]
    fn noise_gives_only_plain_names() {
        let pieces = ["a", "-", ":", "=", " ", "\n", "slots", "2", "#", "[", "]", ",", "\u{e9}", "\"", "$"];
        for seed in 0..20_000 {
            let mut random = fastrand::Rng::with_seed(seed);
            let text: String = (0..random.usize(..12)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            for host in [parse(&text), parse_list(&text)].into_iter().flatten().flatten() {
                assert!(host.count > 0 && !host.name.starts_with('-') && !host.name.contains(['$', ' ']), "{seed}");
            }
        }
    }
}

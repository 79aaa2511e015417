//! The entries of a list of hosts.

use std::collections::HashMap;
use std::net::Ipv6Addr;

use super::shape::Count;
use crate::error::Result;
use crate::limits::MAX_SLOTS;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct HostList {
    pub entries: Vec<Slots>,
    /// Whether a host that comes again adds to its first entry, as in Open MPI. In Hydra it takes another turn.
    pub merges: bool,
}

/// A host, and how many ranks it takes before the next one's turn.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slots {
    pub name: String,
    /// `None` for a bare name.
    pub count: Option<Count>,
    /// It takes no more ranks, even if the job is oversubscribed.
    pub limit: Option<u32>,
    /// Where its `sshd` listens.
    pub port: Option<u16>,
}

impl Slots {
    pub fn new(name: impl Into<String>, count: Option<u32>) -> Slots {
        Slots { name: name.into(), count: count.map(Count::Fixed), limit: None, port: None }
    }

    /// With one slot, if the name is bare.
    pub fn or_one(self) -> Slots {
        Slots { count: self.count.or(Some(Count::Fixed(1))), ..self }
    }
}

/// One entry for each host. A bare name that comes again has a slot for each time.
pub fn merge(entries: Vec<Slots>) -> Vec<Slots> {
    let mut merged: Vec<Slots> = Vec::new();
    let mut places = HashMap::new();
    for entry in entries {
        let place = *places.entry(entry.name.clone()).or_insert(merged.len());
        let Some(first) = merged.get_mut(place) else {
            merged.push(entry);
            continue;
        };
        first.count = Some(match [first.count, entry.count].map(|count| count.unwrap_or(Count::Fixed(1))) {
            [Count::Fixed(ours), Count::Fixed(theirs)] => Count::Fixed(ours.saturating_add(theirs)),
            [Count::Fixed(_), other] | [other, _] => other,
        });
        first.limit = first.limit.zip(entry.limit).map(|(ours, theirs)| ours.saturating_add(theirs));
        first.port = first.port.or(entry.port);
    }
    merged
}

/// Why an entry is refused.
pub enum BadEntry {
    Malformed,
    TooManySlots,
    /// It has `KEY=VALUE` with this key.
    Unsupported(String),
}

impl BadEntry {
    /// `otherwise` says how the text is not what an entry looks like.
    pub fn explain(self, text: &str, otherwise: &str) -> String {
        let start: String = text.chars().take(80).collect();
        match self {
            BadEntry::Malformed => format!("{start:?} {otherwise}"),
            BadEntry::TooManySlots => format!("{start:?} has too many slots; a host can have at most {MAX_SLOTS}"),
            BadEntry::Unsupported(key) => {
                format!("{start:?} has {key:.20}=, but a host takes only slots=, max_slots=, port= and user=")
            }
        }
    }
}

/// A name that starts with a dash would be a flag to ssh.
pub fn is_name(name: &str) -> bool {
    name.starts_with(char::is_alphanumeric)
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || "-._@".contains(letter))
}

/// Reads a host's name or address, which may follow `USER@`. An IPv6 address may be in brackets, and comes back in its
/// one shortest form without them, as ssh takes it.
pub fn parse_host(word: &str) -> Option<String> {
    if is_name(word) {
        return Some(word.into());
    }
    let (user, host) = word.split_at(word.rfind('@').map_or(0, |at| at + 1));
    let host = host.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(host);
    let address: Ipv6Addr = host.parse().ok()?;
    (user.is_empty() || is_name(user)).then(|| format!("{user}{address}"))
}

/// Reads `NAME`, `NAME:N` or `NAME:*`. An IPv6 address needs its brackets before a count.
pub fn parse_entry(word: &str) -> std::result::Result<Slots, BadEntry> {
    if let Some(name) = parse_host(word) {
        return Ok(Slots::new(name, None));
    }
    let is_whole = |name: &str| !name.contains(':') || name.ends_with(']');
    let (name, count) = word.rsplit_once(':').filter(|(name, _)| is_whole(name)).ok_or(BadEntry::Malformed)?;
    let count = match count {
        "*" | "auto" => Count::Cpus,
        _ => Count::Fixed(parse_count(count)?),
    };
    Ok(Slots { count: Some(count), ..Slots::new(parse_host(name).ok_or(BadEntry::Malformed)?, None) })
}

pub fn parse_count(text: &str) -> std::result::Result<u32, BadEntry> {
    match text.parse() {
        Ok(count @ 1..=MAX_SLOTS) => Ok(count),
        Ok(0) => Err(BadEntry::Malformed),
        Err(cause) if *cause.kind() != std::num::IntErrorKind::PosOverflow => Err(BadEntry::Malformed),
        _ => Err(BadEntry::TooManySlots),
    }
}

/// Reads a list such as `a,b:2`.
pub fn parse_list(list: &str) -> Result<Vec<Slots>> {
    let parse =
        |word: &str| parse_entry(word.trim()).map_err(|bad| bad.explain(word, "is neither a host's name nor NAME:N"));
    list.split(',').map(parse).collect()
}

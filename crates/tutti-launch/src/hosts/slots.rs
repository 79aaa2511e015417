//! One entry of a list of hosts.

use crate::error::Result;
use crate::limits::MAX_SLOTS;

/// A host, and how many ranks it takes before the next one's turn.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slots {
    pub name: String,
    pub count: u32,
}

/// Why an entry is refused.
pub enum BadEntry {
    Malformed,
    TooManySlots,
}

impl BadEntry {
    /// `otherwise` says how the text is not what an entry looks like.
    pub fn explain(self, text: &str, otherwise: &str) -> String {
        let start: String = text.chars().take(80).collect();
        match self {
            BadEntry::Malformed => format!("{start:?} {otherwise}"),
            BadEntry::TooManySlots => format!("{start:?} has too many slots; a host can have at most {MAX_SLOTS}"),
        }
    }
}

/// Reads `NAME` or `NAME:N`.
pub fn parse_entry(word: &str) -> std::result::Result<(String, Option<u32>), BadEntry> {
    let (name, count) = match word.split_once(':') {
        Some((name, count)) => (name, Some(parse_count(count)?)),
        None => (word, None),
    };
    // A name that starts with a dash would be a flag to ssh.
    let is_name = name.starts_with(char::is_alphanumeric)
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || "-._@".contains(letter));
    if is_name { Ok((name.into(), count)) } else { Err(BadEntry::Malformed) }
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
    let parse = |word: &str| match parse_entry(word.trim()) {
        Ok((name, count)) => Ok(Slots { name, count: count.unwrap_or(1) }),
        Err(bad) => Err(bad.explain(word, "is neither a host's name nor NAME:N")),
    };
    list.split(',').map(parse).collect()
}

//! Open MPI's rankfiles, whose lines are like `rank 3=node7 slot=1:0-2`.

use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;

use tutti_settings::text;

use super::layout::{Cpus, Selection};
use super::lists;
pub use super::policy::{RankEntry, RankHost};
use crate::error::Result;
use crate::hosts;

/// An entry for each rank, from 0 on.
pub fn read(path: &Path) -> Result<Rc<[RankEntry]>> {
    let text = text::read(path).map_err(|cause| format!("cannot read the rankfile {}: {cause}", path.display()))?;
    parse(&text).map_err(|problem| format!("{}{problem}", path.display()))
}

/// An error is to follow the name of the file.
pub(super) fn parse(text: &str) -> Result<Rc<[RankEntry]>> {
    let mut entries = BTreeMap::new();
    for (number, line) in text::lines(text) {
        let (rank, entry) = parse_line(line).ok_or_else(|| {
            let start: String = line.chars().take(80).collect();
            format!(", line {number}: {start:?} is not `rank N=HOST slot=CORES` or `rank N=HOST slot=PACKAGE:CORES`")
        })?;
        if entries.insert(rank, entry).is_some() {
            return Err(format!(", line {number}: rank {rank} has a line already"));
        }
    }
    match (0..).find(|rank| !entries.contains_key(rank)) {
        Some(missing) if missing == 0 || missing < entries.len() => Err(format!(" has no line for rank {missing}")),
        _ => Ok(entries.into_values().collect()),
    }
}

fn parse_line(line: &str) -> Option<(usize, RankEntry)> {
    let (key, rest) = line.split_once('=')?;
    let rank = key.to_ascii_lowercase().strip_prefix("rank")?.trim().parse().ok()?;
    let rest = rest.trim_start();
    let (host, slot) = rest.split_once(char::is_whitespace).unwrap_or((rest, "slot=*"));
    let host = match host.strip_prefix("+n") {
        Some(index) => RankHost::Nth(index.parse().ok()?),
        None => RankHost::Named(hosts::parse_host(host)?),
    };
    let (key, list) = slot.split_once('=')?;
    if !["slot", "slots"].contains(&&*key.trim().to_ascii_lowercase()) {
        return None;
    }
    Some((rank, RankEntry { host, cpus: Cpus::Counted(selections(list)?) }))
}

/// Reads `1-2`, `0:1,3`, `0:*`, or several with semicolons. A comma also starts another if a package follows it.
fn selections(list: &str) -> Option<Vec<Selection>> {
    let ranges = |text: &str| if text.trim() == "*" { Some(Vec::new()) } else { lists::ranges(text) };
    let mut selections: Vec<Selection> = Vec::new();
    for part in list.split(';') {
        for (place, item) in part.split(',').enumerate() {
            match item.split_once(':') {
                Some((packages, cpus)) => {
                    selections.push(Selection { packages: lists::ranges(packages)?, cpus: ranges(cpus)? });
                }
                None if place == 0 => selections.push(Selection { packages: Vec::new(), cpus: ranges(item)? }),
                None => selections.last_mut()?.cpus.extend(lists::ranges(item)?),
            }
        }
    }
    Some(selections)
}

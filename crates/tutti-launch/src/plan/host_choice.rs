//! Which list of hosts a program runs on.

use std::collections::HashMap;

use crate::error::Result;
use crate::hosts::{self, HostList, LocalNames, Slots};
use crate::options::Request;

/// The same entries, with one name for this host.
pub fn unify(entries: &[Slots], local: &LocalNames) -> Vec<Slots> {
    entries.iter().map(|entry| Slots { name: local.unify(entry.name.clone()), ..entry.clone() }).collect()
}

/// The hosts that the program names, if it names any.
pub fn own_hosts(request: &Request, local: &LocalNames) -> Result<Option<HostList>> {
    let named = unify(&request.named_hosts.entries, local);
    let in_file = unify(&request.hostfile.entries, local);
    Ok(Some(match (named.is_empty(), in_file.is_empty()) {
        (true, true) => return Ok(None),
        (true, false) => HostList { entries: in_file, merges: request.hostfile.merges },
        (false, true) => {
            HostList { entries: named.into_iter().map(Slots::or_one).collect(), merges: request.named_hosts.merges }
        }
        (false, false) => HostList { entries: select(hosts::merge(named), hosts::merge(in_file))?, merges: true },
    }))
}

fn select(named: Vec<Slots>, in_file: Vec<Slots>) -> Result<Vec<Slots>> {
    let lines: HashMap<&str, &Slots> = in_file.iter().map(|line| (&*line.name, line)).collect();
    let complete = |entry: Slots| match lines.get(&*entry.name) {
        Some(&line) => Ok(Slots { count: entry.count.or(line.count), ..line.clone() }),
        None => {
            Err(format!("--host chooses among the hostfile's hosts, and {} is not one; use --add-host", entry.name))
        }
    };
    named.into_iter().map(complete).collect()
}

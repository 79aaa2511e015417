//! The hosts that a batch system has given to the job that this process is in.

use std::env;
use std::path::{Path, PathBuf};

use tutti_settings::text;

use super::slots::{Slots, is_name, merge, parse_count};
use super::{hostfile, slurm};
use crate::error::Result;
use crate::limits::MAX_HOSTS;

/// Each names a file that has a line for each slot.
const NODE_FILES: [&str; 4] = ["PBS_NODEFILE", "COBALT_NODEFILE", "OAR_NODEFILE", "LOADL_HOSTFILE"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum System {
    Slurm,
    Lsf,
    GridEngine,
    /// PBS, or another that has only a file of hosts to offer.
    Other,
}

pub struct Allocation {
    pub system: System,
    /// Each host comes once, with its slots.
    pub hosts: Vec<Slots>,
}

/// `None` outside an allocation. Slurm comes first, since it also sets the variables of PBS for old scripts.
pub fn allocation() -> Result<Option<Allocation>> {
    let variable = |name| env::var(name).ok().filter(|value| !value.trim().is_empty());
    let (system, hosts) = if let Some(hosts) = slurm::allocation()? {
        (System::Slurm, hosts)
    } else if let Some(list) = variable("LSB_MCPU_HOSTS") {
        (System::Lsf, pairs(&list).ok_or_else(|| unreadable("LSB_MCPU_HOSTS", "pairs of a host and its slots"))?)
    } else if let Some(list) = variable("LSB_HOSTS") {
        let entry = |name| is_name(name).then(|| Slots::new(name, Some(1)));
        let hosts: Option<Vec<Slots>> = list.split_whitespace().map(entry).collect();
        (System::Lsf, hosts.ok_or_else(|| unreadable("LSB_HOSTS", "names of hosts"))?)
    } else if let Some(path) = variable("LSB_DJOB_HOSTFILE") {
        (System::Lsf, node_file("LSB_DJOB_HOSTFILE", path.as_ref())?)
    } else if let Some(path) = variable("PE_HOSTFILE") {
        (System::GridEngine, grid_engine_file(path.as_ref())?)
    } else if let Some((name, path)) = NODE_FILES.iter().find_map(|name| Some((name, PathBuf::from(variable(name)?)))) {
        (System::Other, node_file(name, &path)?)
    } else {
        return Ok(None);
    };
    Ok(Some(Allocation { system, hosts: merge(hosts) }))
}

fn unreadable(variable: &str, expected: &str) -> String {
    format!("{variable} is not {expected}; name the hosts with --host and add -rmk user")
}

fn node_file(variable: &str, path: &Path) -> Result<Vec<Slots>> {
    let hosts = hostfile::read(path).map_err(|problem| format!("{variable}: {problem}"))?;
    Ok(hosts.into_iter().map(Slots::or_one).collect())
}

/// Reads `a 2 b 4`.
fn pairs(list: &str) -> Option<Vec<Slots>> {
    let words: Vec<&str> = list.split_whitespace().collect();
    let (pairs, []) = words.as_chunks() else { return None };
    pairs.iter().map(|[name, count]| counted(name, count)).collect()
}

fn counted(name: &str, count: &str) -> Option<Slots> {
    is_name(name).then_some(Slots::new(name, Some(parse_count(count).ok()?)))
}

/// A line has a host, its slots, its queue and its processors.
fn grid_engine_file(path: &Path) -> Result<Vec<Slots>> {
    let text = text::read(path).map_err(|cause| format!("PE_HOSTFILE: cannot read {}: {cause}", path.display()))?;
    let entry = |(_, line): (usize, &str)| {
        let mut words = line.split_whitespace();
        counted(words.next()?, words.next()?)
    };
    let hosts: Option<Vec<Slots>> = text::lines(&text).take(MAX_HOSTS + 1).map(entry).collect();
    hosts.filter(|hosts| (1..=MAX_HOSTS).contains(&hosts.len())).ok_or_else(|| {
        unreadable("PE_HOSTFILE", &format!("a file of up to {MAX_HOSTS} lines that start with a host and its slots"))
    })
}

//! The flags that take more than a line of the table to understand.

use std::env;
use std::ffi::OsString;
use std::time::Duration;

use tutti_boot::Resource;

use super::flag::{Given, split_at_equals};
use super::parsed::Options;
use crate::error::Result;
use crate::hosts::{self, Slots, hostfile};
use crate::limits::MAX_HOSTS;

/// `NAME=VALUE`, or a name that is to have this process's value.
pub fn export(options: &mut Options, word: OsString) {
    let (name, value) = split_at_equals(&word);
    if let Some(value) = value.or_else(|| env::var_os(&name)) {
        options.variables.set(name, value);
    }
}

pub fn parameter(options: &mut Options, given: &Given) -> Result {
    given.assign(options, &given.text(), &given.arguments[1].to_string_lossy());
    Ok(())
}

pub fn parameter_files(options: &mut Options, given: &Given) -> Result {
    for path in given.text().split(',') {
        let assignments = tutti_settings::read_file(path.as_ref()).map_err(|error| error.message().to_owned())?;
        options.assignments.extend(assignments);
    }
    Ok(())
}

pub fn host_list(options: &mut Options, given: &Given) -> Result {
    add_hosts(options, hosts::parse_list(&given.text())?)
}

pub fn host_file(options: &mut Options, given: &Given) -> Result {
    add_hosts(options, hostfile::read(given.word().as_ref())?)
}

fn add_hosts(options: &mut Options, more: Vec<Slots>) -> Result {
    let hosts = &mut options.request().hosts;
    hosts.extend(more);
    if hosts.len() > MAX_HOSTS {
        return Err(format!("a list can have at most {MAX_HOSTS} hosts"));
    }
    Ok(())
}

pub fn mapping(options: &mut Options, given: &Given) -> Result {
    let text = given.text().to_ascii_lowercase();
    match text.split(':').collect::<Vec<_>>()[..] {
        ["ppr", count, "node", ..] => options.mapping.per_host = Some(given.count(count)?),
        ["node", ..] => options.mapping.is_round_robin = true,
        ["" | "slot", ..] => {}
        [kind, ..] if Resource::parse(kind).is_some() => {}
        _ => return Err(given.refusal("slot, node or ppr:N:node")),
    }
    Ok(())
}

pub fn binding(options: &mut Options, given: &Given) -> Result {
    options.binding = match given.text().split(':').next().unwrap_or_default() {
        "none" => None,
        kind if Resource::parse(kind).is_some() => Some(kind.into()),
        _ => return Err(given.refusal("none, hwthread, core, l3cache, numa or package")),
    };
    Ok(())
}

pub fn reader(options: &mut Options, given: &Given) -> Result {
    options.reader = match &*given.text() {
        "none" => None,
        rank => Some(rank.parse().map_err(|_| given.refusal("a rank or none"))?),
    };
    Ok(())
}

pub fn timeout(options: &mut Options, given: &Given) -> Result {
    options.timeout = Some(seconds(&given.text()).ok_or_else(|| given.refusal("a positive number"))?);
    Ok(())
}

pub fn seconds(text: &str) -> Option<Duration> {
    let seconds = text.parse().ok().filter(|seconds| *seconds > 0.0)?;
    Some(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
}

pub fn timeline(options: &mut Options, given: &Given) -> Result {
    given.assign(options, "mpi_profile", "true");
    given.assign(options, "mpi_profile_timeline", &given.text());
    Ok(())
}

pub fn fault_tolerance(options: &mut Options, given: &Given) -> Result {
    if !["ulfm", "mpi"].contains(&&*given.text()) {
        return Err(given.refusal("ulfm"));
    }
    given.assign(options, "mpi_ft_enable", "true");
    Ok(())
}

pub fn errhandler(options: &mut Options, given: &Given) -> Result {
    let name = match given.text().to_ascii_lowercase().trim_start_matches("mpi_errors_") {
        "are_fatal" | "fatal" => "mpi_errors_are_fatal",
        "abort" => "mpi_errors_abort",
        "return" => "mpi_errors_return",
        _ => return Err(given.refusal("mpi_errors_are_fatal, mpi_errors_abort or mpi_errors_return")),
    };
    options.program().errhandler = Some(name.into());
    Ok(())
}

/// Standard input stays with the first job.
pub fn parent(options: &mut Options, port: OsString) {
    options.parent = Some(port.to_string_lossy().into());
    options.reader = None;
}

pub fn universe_size(options: &mut Options, given: &Given) -> Result {
    options.universe_size = match &*given.text().to_ascii_lowercase() {
        "system" | "infinite" | "0" => None,
        _ => Some(given.count(&given.text())?),
    };
    Ok(())
}

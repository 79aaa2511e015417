//! The flags that take more than a line of the table to understand.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::time::Duration;

use super::flag::{Given, split_at_equals};
use super::parsed::Options;
use crate::environment::Environment;
use crate::error::Result;

/// Zero means one for each slot, as no number does.
pub fn ranks(options: &mut Options, given: &Given) -> Result {
    options.request().ranks = if given.text() == "0" { None } else { Some(given.count(&given.text())?) };
    Ok(())
}

/// As in Open MPI 5, it holds for all programs if it comes before the first, and otherwise for its own.
pub fn export(options: &mut Options, word: OsString) {
    let is_for_all = options.programs.len() == 1 && !options.is_in_app_file;
    export_to(if is_for_all { &mut options.variables } else { &mut options.program().variables }, &word);
}

/// `NAME=VALUE`, or a name that is to have this process's value. A star at its end matches anything.
pub fn export_to(variables: &mut Environment, word: &OsStr) {
    let (name, value) = split_at_equals(word);
    if let Some(value) = value.or_else(|| env::var_os(&name)) {
        variables.set(name, value);
    } else if let Some(start) = name.as_bytes().strip_suffix(b"*") {
        for (name, value) in env::vars_os().filter(|(name, _)| name.as_bytes().starts_with(start)) {
            variables.set(name, value);
        }
    }
}

/// Names with commas between them.
pub fn export_list(variables: &mut Environment, list: &OsStr) {
    for name in list.as_bytes().split(|byte| *byte == b',') {
        export_to(variables, OsStr::from_bytes(name));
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

pub fn profile_page(options: &mut Options, given: &Given) -> Result {
    given.assign(options, "mpi_profile", "true");
    given.assign(options, "mpi_profile_html", &given.text());
    Ok(())
}

pub fn timeline(options: &mut Options, given: &Given) -> Result {
    given.assign(options, "mpi_profile", "true");
    given.assign(options, "mpi_profile_timeline", &given.text());
    Ok(())
}

pub fn record(options: &mut Options, given: &Given) -> Result {
    given.assign(options, "mpi_record", &absolute_path(given)?);
    Ok(())
}

pub fn replay(options: &mut Options, given: &Given) -> Result {
    given.assign(options, "mpi_replay", &absolute_path(given)?);
    Ok(())
}

/// Ranks may start in other folders.
fn absolute_path(given: &Given) -> Result<String> {
    let path = std::path::absolute(&*given.text()).ok().and_then(|path| path.into_os_string().into_string().ok());
    path.filter(|path| !path.contains(char::REPLACEMENT_CHARACTER)).ok_or_else(|| given.refusal("a path in UTF-8"))
}

pub fn shuffle(options: &mut Options, given: &Given) -> Result {
    let seed = given.text().parse::<i64>().ok().filter(|seed| *seed >= 0);
    let seed = seed.ok_or_else(|| given.refusal(&format!("a number from 0 to {}", i64::MAX)))?;
    given.assign(options, "mpi_shuffle", &seed.to_string());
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

//! The flags that say what becomes of output, and what the launcher tells.

use super::flag::Given;
use super::parsed::Options;
use crate::error::Result;
use crate::pattern::{self, FILE_FIELDS};

pub const TAG: &str = "[%j,%r]<%s>: ";
pub const RANK: &str = "[%r] ";

pub fn label(options: &mut Options, given: &Given) -> Result {
    if !pattern::has_only(&given.text(), &format!("{FILE_FIELDS}t")) {
        return Err(given.refusal("the fields %r, %g, %p, %h and %t"));
    }
    options.output.label = Some(given.text());
    Ok(())
}

pub fn stdout_file(options: &mut Options, given: &Given) -> Result {
    options.output.files[0] = Some(file_pattern(given)?);
    Ok(())
}

pub fn stderr_file(options: &mut Options, given: &Given) -> Result {
    options.output.files[1] = Some(file_pattern(given)?);
    Ok(())
}

fn file_pattern(given: &Given) -> Result<String> {
    let text = given.text();
    if pattern::has_only(&text, FILE_FIELDS) { Ok(text) } else { Err(given.refusal("the fields %r, %g, %p and %h")) }
}

pub fn folder(options: &mut Options, given: &Given) -> Result {
    directive(options, &format!("dir={}", given.text())).ok_or_else(|| given.refusal("DIR, DIR:nocopy or DIR:nojobid"))
}

/// Open MPI 5's `--output`.
pub fn directives(options: &mut Options, given: &Given) -> Result {
    let takes = "tag, rank, timestamp, merge-stderr-to-stdout, dir=DIR and file=NAME, the last two also with :nocopy";
    for item in given.text().split(',') {
        directive(options, item).ok_or_else(|| given.refusal(takes))?;
    }
    Ok(())
}

fn directive(options: &mut Options, text: &str) -> Option<()> {
    let output = &mut options.output;
    let mut words = text.split(':');
    let first = words.next()?;
    let mut copies = true;
    let mut job = "%j/";
    for qualifier in words {
        match &*qualifier.to_ascii_lowercase() {
            "copy" => copies = true,
            "nocopy" => copies = false,
            "nojobid" => job = "",
            _ => return None,
        }
    }
    let (key, path) = first.split_once('=').unwrap_or((first, ""));
    let path = pattern::literal(path);
    match (&*key.to_ascii_lowercase(), path.is_empty()) {
        ("tag", true) => output.label = Some(TAG.into()),
        ("tag-detailed" | "tag-fullname", true) => output.label = Some("[%j,%r][%h]<%s>: ".into()),
        ("rank", true) => output.label = Some("[%r]<%s>: ".into()),
        ("timestamp", true) => output.has_timestamps = true,
        ("merge" | "merge-stderr-to-stdout", true) => output.merges_streams = true,
        ("dir" | "directory", false) => {
            output.files = ["stdout", "stderr"].map(|name| Some(format!("{path}/{job}rank.%R/{name}")));
            output.copies = copies;
        }
        ("file", false) => {
            output.files = ["out", "err"].map(|suffix| Some(format!("{path}.%j.%R.{suffix}")));
            output.copies = copies;
        }
        _ => return None,
    }
    Some(())
}

/// Open MPI 5's `--display`.
pub fn displays(options: &mut Options, given: &Given) -> Result {
    for item in given.text().to_ascii_lowercase().split(',') {
        match item {
            "alloc" | "allocation" => options.shows.allocation = true,
            "bind" | "binding" | "bindings" | "map" | "map-devel" => options.shows.bindings = true,
            _ => return Err(given.refusal("allocation, bindings and map")),
        }
    }
    Ok(())
}

//! Parameter files.

use std::io::{self, ErrorKind};
use std::path::Path;

use tutti_base::{Error, Result, error};

use crate::assignment::{self, Assignment};
use crate::text;

const FLAGS: [&str; 4] = ["--mca", "-mca", "--prtemca", "-x"];

/// What one parameter file says.
pub fn read_file(path: &Path) -> Result<Vec<Assignment>> {
    parse(path, &text::read(path).map_err(|cause| unreadable(path, cause))?)
}

/// The same for a file that need not be there.
pub(crate) fn read_optional_file(path: &Path) -> Result<Vec<Assignment>> {
    // Containers often run with the home of another user.
    let absent = [ErrorKind::NotFound, ErrorKind::NotADirectory, ErrorKind::PermissionDenied];
    match text::read(path) {
        Ok(text) => parse(path, &text),
        Err(cause) if absent.contains(&cause.kind()) => Ok(Vec::new()),
        Err(cause) => Err(unreadable(path, cause)),
    }
}

fn unreadable(path: &Path, cause: io::Error) -> Error {
    error!(Arg, "cannot read the parameter file {}: {cause}", path.display())
}

pub(crate) fn parse(path: &Path, text: &str) -> Result<Vec<Assignment>> {
    let mut assignments = Vec::new();
    for (number, line) in text::lines(text) {
        let origin = format!("{}, line {number}", path.display());
        for part in flags(line) {
            let malformed = || error!(Arg, "{origin}: {line:.80?} is not `name = value`");
            let (name, value) = split(part).ok_or_else(malformed)?;
            assignments.push(Assignment::new(name, value, &origin));
        }
    }
    Ok(assignments)
}

/// A line of flags, as Open MPI's `--tune` reads it, may have several.
fn flags(line: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    let mut start = 0;
    let mut is_quoted = false;
    for (place, letter) in line.char_indices().filter(|_| line.starts_with('-')) {
        is_quoted ^= letter == '"';
        let is_flag = || line[place..].split_whitespace().next().is_some_and(|word| FLAGS.contains(&word));
        if letter == '-' && !is_quoted && line[..place].ends_with(char::is_whitespace) && is_flag() {
            parts.push(&line[start..place]);
            start = place;
        }
    }
    parts.push(&line[start..]);
    parts
}

/// Splits `name = value`, `--mca name value` or `-x VARIABLE`.
fn split(line: &str) -> Option<(&str, &str)> {
    let (name, value) = match line.split_once(char::is_whitespace) {
        Some(("-x", variable)) => ("mca_base_env_list", variable),
        Some((flag, rest)) if FLAGS.contains(&flag) => rest.trim_start().split_once(char::is_whitespace)?,
        _ => line.split_once('=')?,
    };
    let name = name.trim();
    let name = assignment::strip_prefix(name).unwrap_or(name);
    if name.is_empty() || !name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_') {
        return None;
    }
    Some((name, unquote(value.trim())))
}

fn unquote(value: &str) -> &str {
    let within = |quote: char| value.strip_prefix(quote)?.strip_suffix(quote);
    within('"').or_else(|| within('\'')).unwrap_or(value)
}

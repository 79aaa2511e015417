//! Walks through a command line, and applies each flag as its row in the table says.

use std::env;
use std::ffi::{OsStr, OsString};
use std::iter::Peekable;
use std::os::unix::ffi::OsStrExt;

use super::flag::{Action, Flag, Given, split_at_equals};
use super::flags::FLAGS;
use super::parsed::{Options, Request};
use super::values;
use crate::error::Result;

/// A name that is further from any flag's draws no suggestion.
const MAX_TYPOS: usize = 2;

type Words = Peekable<std::vec::IntoIter<OsString>>;

pub fn parse(words: Vec<OsString>) -> Result<Options> {
    let mut words = words.into_iter().peekable();
    let mut options = Options { reader: Some(0), ..Options::default() };
    loop {
        options.programs.push(Request::default());
        while let Some(word) = words.next_if(|word| word.as_bytes().starts_with(b"-")) {
            if word == "--" {
                break;
            }
            apply_flag(&word, &mut words, &mut options)?;
            if options.text.is_some() {
                return Ok(options);
            }
        }
        let command = &mut options.program().words;
        while let Some(word) = words.next_if(|word| word != ":") {
            command.push(word);
        }
        if command.is_empty() {
            return Err("no program was given; see --help".into());
        }
        if words.next().is_none() {
            break;
        }
    }
    if options.timeout.is_none() {
        options.timeout = env::var("MPIEXEC_TIMEOUT").ok().as_deref().and_then(values::seconds);
    }
    Ok(options)
}

fn apply_flag(word: &OsStr, words: &mut Words, options: &mut Options) -> Result {
    let (spelling, attached) = split_at_equals(word);
    let mut given = Given { flag: spelling.to_string_lossy().into(), arguments: Vec::from_iter(attached) };
    let flag = find(&given.flag)?;
    while given.arguments.len() < flag.arguments.split_whitespace().count() {
        let word = words.next().ok_or_else(|| format!("{} takes {}", given.flag, flag.arguments))?;
        if matches!(flag.action, Action::Variable(_)) && given.arguments.is_empty() {
            let (name, value) = split_at_equals(&word);
            given.arguments.push(name);
            given.arguments.extend(value);
        } else {
            given.arguments.push(word);
        }
    }
    match flag.action {
        Action::Nothing => {}
        Action::Enable(parameter) => given.assign(options, parameter, "true"),
        Action::Parameter(parameter) => given.assign(options, parameter, &given.text()),
        Action::Switch(apply) => apply(options),
        Action::Count(apply) => apply(options, given.count(&given.text())?),
        Action::Word(apply) => apply(options, given.word().into()),
        Action::Variable(apply) => apply(options, given.word().into(), given.arguments[1].clone()),
        Action::Parse(apply) => apply(options, &given)?,
        Action::Literal => options.program().words.extend(words.take(given.count(&given.text())? as usize)),
    }
    Ok(())
}

fn find(spelling: &str) -> Result<&'static Flag> {
    let wanted = spelling.trim_start_matches('-');
    if let Some(flag) = FLAGS.iter().find(|flag| flag.names.split(' ').any(|name| name == wanted)) {
        return Ok(flag);
    }
    // A very short name is near to everything.
    let names = FLAGS.iter().flat_map(|flag| flag.names.split(' ')).filter(|name| name.len() > 2);
    let advice = match names.map(|name| (strsim::osa_distance(name, wanted), name)).min() {
        Some((..=MAX_TYPOS, nearest)) => format!("did you mean --{nearest}?"),
        _ => "see --help".into(),
    };
    Err(format!("there is no flag {spelling}; {advice}"))
}

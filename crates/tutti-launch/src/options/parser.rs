//! Walks through a command line, and applies each flag as its row in the table says.

use std::env;
use std::ffi::{OsStr, OsString};
use std::iter::Peekable;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::flag::{Action, Flag, Given, split_at_equals};
use super::flags::FLAGS;
use super::parsed::{Options, Request};
use super::{app_file, values};
use crate::error::Result;

/// A name that is further from any flag's draws no suggestion.
const MAX_TYPOS: usize = 2;

type Words = Peekable<std::vec::IntoIter<OsString>>;

/// Each gives the job's time in seconds.
const TIMEOUT_VARIABLES: [&str; 3] = ["MPIEXEC_TIMEOUT", "I_MPI_MPIEXEC_TIMEOUT", "I_MPI_JOB_TIMEOUT"];

pub fn parse(words: Vec<OsString>) -> Result<Options> {
    let mut options = Options { reader: Some(0), programs: vec![Request::default()], ..Options::default() };
    read_programs(words, &mut options)?;
    if options.text.is_some() {
        return Ok(options);
    }
    if let Some(path) = options.app_file.take() {
        read_app_file(&path, &mut options)?;
    }
    if options.programs.iter().any(|request| request.program.words.is_empty()) {
        return Err("no program was given; see --help".into());
    }
    if options.timeout.is_none() {
        options.timeout = TIMEOUT_VARIABLES.iter().find_map(|name| values::seconds(&env::var(name).ok()?));
    }
    Ok(options)
}

/// Goes on with the last of the programs so far.
fn read_programs(words: Vec<OsString>, options: &mut Options) -> Result {
    let mut words = words.into_iter().peekable();
    loop {
        while let Some(word) = words.next_if(|word| word.as_bytes().starts_with(b"-")) {
            if word == "--" {
                break;
            }
            read_flag(&word, &mut words, options)?;
            if options.text.is_some() {
                return Ok(());
            }
        }
        let command = &mut options.program().words;
        while let Some(word) = words.next_if(|word| word != ":") {
            command.push(word);
        }
        if words.next().is_none() {
            return Ok(());
        }
        options.programs.push(Request::default());
    }
}

/// A line with only flags belongs to the next program.
fn read_app_file(path: &Path, options: &mut Options) -> Result {
    if options.programs.len() > 1 || !options.program().words.is_empty() {
        return Err(format!("the programs are in {}, so the command line can have none", path.display()));
    }
    options.is_in_app_file = true;
    for (number, words) in app_file::read(path)? {
        if !options.program().words.is_empty() {
            options.programs.push(Request::default());
        }
        let at_line = |problem: String| format!("{}, line {number}: {problem}", path.display());
        read_programs(words, options).map_err(at_line)?;
        if options.app_file.is_some() {
            return Err(at_line("a file of programs cannot name another".into()));
        }
    }
    Ok(())
}

fn read_flag(word: &OsStr, words: &mut Words, options: &mut Options) -> Result {
    let (spelling, attached) = split_at_equals(word);
    let spelling = spelling.to_string_lossy();
    let flag = find(&spelling)?;
    if attached.is_some() && flag.arguments.is_empty() && !matches!(flag.action, Action::Refuse(_)) {
        return Err(format!("{spelling} takes no value"));
    }
    let is_hydras = !spelling.starts_with("--");
    let mut given = Given { flag: spelling.to_string(), is_hydras, arguments: Vec::from_iter(attached) };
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
    if matches!(flag.action, Action::Literal) {
        options.program().words.extend(words.take(given.count(&given.text())? as usize));
    }
    apply(given, &spelling, options)
}

pub fn takes_argument(spelling: &str) -> bool {
    find(spelling).is_ok_and(|flag| !flag.arguments.is_empty())
}

/// Does what the flag with this spelling does.
pub fn apply(given: Given, spelling: &str, options: &mut Options) -> Result {
    match find(spelling)?.action {
        Action::Nothing | Action::Literal => {}
        Action::Means(other, argument) => {
            apply(Given::standing_for(other, &given.flag, argument.into()), other, options)?
        }
        Action::Refuse(advice) => return Err(format!("{} is not supported; {advice}", given.flag)),
        Action::Enable(parameter) => given.assign(options, parameter, "true"),
        Action::Parameter(parameter) => given.assign(options, parameter, &given.text()),
        Action::Switch(apply) => apply(options),
        Action::Count(apply) => apply(options, given.count(&given.text())?),
        Action::Word(apply) => apply(options, given.word().into()),
        Action::Variable(apply) => apply(options, given.word().into(), given.arguments[1].clone()),
        Action::Parse(apply) => apply(options, &given)?,
    }
    Ok(())
}

fn find(spelling: &str) -> Result<&'static Flag> {
    let wanted = spelling.trim_start_matches('-');
    if let Some(flag) = FLAGS.iter().find(|flag| flag.names.split(' ').any(|name| name == wanted)) {
        return Ok(flag);
    }
    // A very short name is near to everything.
    let names = FLAGS.iter().flat_map(|flag| flag.names.split(' ')).filter(|name| name.len().min(wanted.len()) > 2);
    let advice = match names.map(|name| (strsim::osa_distance(name, wanted), name)).min() {
        Some((..=MAX_TYPOS, nearest)) => format!("did you mean --{nearest}?"),
        _ => "see --help".into(),
    };
    Err(format!("there is no flag {spelling}; {advice}"))
}

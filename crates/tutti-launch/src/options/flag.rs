//! A row of the table of flags.

use std::ffi::{OsStr, OsString};
use std::num::IntErrorKind;
use std::os::unix::ffi::OsStrExt;

use tutti_settings::Assignment;

use super::parsed::Options;
use crate::error::Result;

pub struct Flag {
    /// With spaces between them, and without dashes.
    pub names: &'static str,
    /// A word for each argument that it takes.
    pub arguments: &'static str,
    /// A flag with none is not shown.
    pub help: &'static str,
    pub action: Action,
}

/// What a flag does.
pub enum Action {
    Nothing,
    /// Makes this parameter true.
    Enable(&'static str),
    /// Gives this parameter the flag's argument.
    Parameter(&'static str),
    /// Does what this other flag does with this argument.
    Means(&'static str, &'static str),
    /// Another launcher has it. This says what to do here.
    Refuse(&'static str),
    Switch(fn(&mut Options)),
    /// Takes a positive number.
    Count(fn(&mut Options, u32)),
    /// Takes any word.
    Word(fn(&mut Options, OsString)),
    /// Takes a variable's name and value, which Hydra also allows as one word.
    Variable(fn(&mut Options, OsString, OsString)),
    /// Checks its arguments itself.
    Parse(fn(&mut Options, &Given) -> Result),
    /// Takes a number, and then as many words for the program, even if one of them is a colon.
    Literal,
}

/// A flag as the user has written it.
pub struct Given {
    /// Or the variable or parameter that stands for it.
    pub flag: String,
    /// Whether it has one dash. That decides where Hydra and Open MPI take the same words differently.
    pub is_hydras: bool,
    pub arguments: Vec<OsString>,
}

impl Given {
    /// Errors name the `origin` of the argument.
    pub fn standing_for(flag: &str, origin: &str, argument: OsString) -> Given {
        Given { flag: origin.into(), is_hydras: !flag.starts_with("--"), arguments: vec![argument] }
    }

    /// The first argument.
    pub fn word(&self) -> &OsStr {
        &self.arguments[0]
    }

    pub fn text(&self) -> String {
        self.word().to_string_lossy().into()
    }

    /// The error for an argument that is not what the flag `takes`.
    pub fn refusal(&self, takes: &str) -> String {
        format!("{} takes {takes}, not {:?}", self.flag, self.text())
    }

    /// The argument, or a part of it, as a positive number. MPI counts ranks in an `int`.
    pub fn count(&self, text: &str) -> Result<u32> {
        match text.parse::<i32>() {
            Ok(count @ 1..) => Ok(count as u32),
            Err(cause) if *cause.kind() == IntErrorKind::PosOverflow => {
                Err(format!("{} takes at most {}, not {text}", self.flag, i32::MAX))
            }
            _ => Err(format!("{} takes a positive number, not {text:?}", self.flag)),
        }
    }

    pub fn assign(&self, options: &mut Options, parameter: &str, value: &str) {
        options.assignments.push(Assignment::new(parameter, value, &self.flag));
    }
}

/// What comes before the first equals sign, and what after it.
pub fn split_at_equals(word: &OsStr) -> (OsString, Option<OsString>) {
    let mut parts = word.as_bytes().splitn(2, |byte| *byte == b'=').map(|part| OsStr::from_bytes(part).to_owned());
    (parts.next().unwrap_or_default(), parts.next())
}

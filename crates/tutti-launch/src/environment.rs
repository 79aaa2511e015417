//! The variables that a program is to get.

use std::env;
use std::ffi::{OsStr, OsString};

use serde::{Deserialize, Serialize};

/// Changes to the launcher's own environment. Of two for one name, the later counts.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Environment(Vec<(OsString, OsString)>);

impl Environment {
    pub fn get(&self, name: &str) -> Option<OsString> {
        match self.0.iter().rfind(|(changed, _)| changed == name) {
            Some((_, value)) => Some(value.clone()),
            None => env::var_os(name),
        }
    }

    pub fn set(&mut self, name: impl Into<OsString>, value: impl Into<OsString>) {
        self.0.push((name.into(), value.into()));
    }

    /// These changes, and then the others.
    pub fn then(&self, others: &Environment) -> Environment {
        Environment([&self.0[..], &others.0[..]].concat())
    }

    pub fn changes(&self) -> impl Iterator<Item = (&OsStr, &OsStr)> {
        self.0.iter().map(|(name, value)| (name.as_os_str(), value.as_os_str()))
    }
}

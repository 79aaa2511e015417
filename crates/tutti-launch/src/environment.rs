//! The variables that a program is to get.

use std::env;
use std::ffi::{OsStr, OsString};

use serde::{Deserialize, Serialize};

/// Changes to the launcher's own environment. Of two for one name, the later counts.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Environment(Vec<(OsString, OsString)>);

impl Environment {
    pub fn get(&self, name: &str) -> Option<OsString> {
        self.change(name).map(Into::into).or_else(|| env::var_os(name))
    }

    /// The value that it is changed to.
    pub fn change(&self, name: &str) -> Option<&OsStr> {
        self.0.iter().rfind(|(changed, _)| changed == name).map(|(_, value)| value.as_os_str())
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

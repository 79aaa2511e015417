//! A value that somebody has given to a name, and what that means.

use std::ffi::OsStr;

use crate::open_mpi;
use crate::table::{PARAMETERS, Parameter};

/// `mpiexec` hands `--mca NAME VALUE` to its ranks as a variable that starts with this.
pub const FLAG_PREFIX: &str = "TUTTI_MCA_";

/// Of the variables that set parameters. Weakest first.
const PREFIXES: [&str; 4] = ["PRTE_MCA_", "OMPI_MCA_", "TUTTI_", FLAG_PREFIX];

/// MPICH's switch, which is weaker than all of those.
const MPICH_GPU_VARIABLE: &str = "MPIR_CVAR_ENABLE_GPU";

/// A value that somebody gave to a name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assignment {
    /// In lower case.
    pub name: String,
    pub value: String,
    /// The flag, variable or line that said so.
    pub origin: String,
}

impl Assignment {
    pub fn new(name: &str, value: &str, origin: impl Into<String>) -> Assignment {
        Assignment { name: name.to_ascii_lowercase(), value: value.into(), origin: origin.into() }
    }

    /// What a variable says, if it is one of those that set parameters.
    pub fn of_variable(variable: &OsStr, value: &OsStr) -> Option<Assignment> {
        let variable = variable.to_str()?;
        let name = if variable == MPICH_GPU_VARIABLE { "mpi_gpu_support" } else { strip_prefix(variable)? };
        Some(Assignment::new(name, &value.to_string_lossy(), variable))
    }

    /// The parameter that this sets, and to what.
    pub fn meaning(&self) -> Option<(&'static Parameter, &str)> {
        let (name, value) = open_mpi::translate(&self.name, &self.value).unwrap_or((&self.name, &self.value));
        Some((Parameter::find(name)?, value))
    }

    /// What to tell the user if the name looks like a mistake.
    pub fn warning(&self) -> Option<String> {
        let Assignment { name, origin, .. } = self;
        if self.meaning().is_some() || open_mpi::owns(name) {
            return None;
        }
        let known = PARAMETERS.iter().flat_map(Parameter::names);
        let (typos, nearest) = known.map(|known| (strsim::osa_distance(name, known), known)).min()?;
        let max_typos = if nearest.len() < 8 { 1 } else { 2 };
        if typos <= max_typos {
            return Some(format!("{origin}: there is no parameter {name}; did you mean {nearest}?"));
        }
        // Variables with our prefix also serve other ends, as TUTTI_CC does.
        if open_mpi::may_own(name) || strength(origin).is_some() {
            return None;
        }
        Some(format!("{origin}: there is no parameter {name}; `tutti info` lists them"))
    }
}

/// The place of a variable's prefix among the others, if it has one.
pub(crate) fn strength(variable: &str) -> Option<usize> {
    PREFIXES.iter().rposition(|prefix| variable.starts_with(prefix))
}

pub(crate) fn strip_prefix(variable: &str) -> Option<&str> {
    variable.strip_prefix(PREFIXES[strength(variable)?])
}

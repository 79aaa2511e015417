//! What a command line asks for.

use std::path::PathBuf;
use std::time::Duration;

use tutti_settings::Assignment;

use crate::environment::Environment;
use crate::hosts::{HostList, Slots};
use crate::placement::Policy;
use crate::protocol::Program;

#[derive(Default)]
pub struct Options {
    /// At least one, unless there is a `text`.
    pub programs: Vec<Request>,
    /// For all programs.
    pub variables: Environment,
    pub assignments: Vec<Assignment>,
    /// It has the programs, if they are not on the command line.
    pub app_file: Option<PathBuf>,
    pub is_in_app_file: bool,
    /// It counts only outside an allocation.
    pub default_hostfile: Option<PathBuf>,
    pub ignores_allocation: bool,
    pub launcher: Option<Launcher>,
    /// Ssh takes their place.
    pub avoided_launchers: Vec<Launcher>,
    /// More arguments for the launcher's command.
    pub launcher_arguments: Option<String>,
    pub output: OutputOptions,
    pub shows: Shows,
    /// Whether the job is only planned.
    pub is_dry_run: bool,
    /// The rank that gets standard input.
    pub reader: Option<u32>,
    pub timeout: Option<Duration>,
    /// The port of the job that spawns this one.
    pub parent: Option<String>,
    pub universe_size: Option<u32>,
    /// Whether other hosts do without this one's environment.
    pub keeps_environment_local: bool,
    pub warnings: Vec<String>,
    /// What to print in place of running a job.
    pub text: Option<String>,
}

/// How to reach other hosts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Launcher {
    Ssh,
    Rsh,
    Slurm,
    Lsf,
    GridEngine,
    /// All hosts are this one.
    Fork,
}

/// A pattern has the fields of [`crate::pattern`].
#[derive(Clone, Default)]
pub struct OutputOptions {
    /// The pattern of what goes before each line.
    pub label: Option<String>,
    pub has_timestamps: bool,
    pub merges_streams: bool,
    /// The patterns of the files for standard output and standard error.
    pub files: [Option<String>; 2],
    /// Whether what goes to a file is also shown.
    pub copies: bool,
}

/// What the launcher is to tell.
#[derive(Clone, Copy, Default)]
pub struct Shows {
    pub allocation: bool,
    pub bindings: bool,
    pub exit_codes: bool,
}

/// One of the parts between colons.
#[derive(Default)]
pub struct Request {
    pub program: Program,
    pub ranks: Option<u32>,
    /// If there is a hostfile too, these choose among its lines.
    pub named_hosts: HostList,
    pub hostfile: HostList,
    pub added_hosts: Vec<Slots>,
    pub policy: Policy,
}

impl Options {
    /// The part that is being read.
    pub fn request(&mut self) -> &mut Request {
        self.programs.last_mut().expect("the parser adds a part before it reads its flags")
    }

    pub fn program(&mut self) -> &mut Program {
        &mut self.request().program
    }

    pub fn policy(&mut self) -> &mut Policy {
        &mut self.request().policy
    }
}

impl OutputOptions {
    /// The pattern of all that goes before each line.
    pub fn full_label(&self) -> String {
        match &self.label {
            label if self.has_timestamps => format!("[%t]{}", label.as_deref().unwrap_or("<%s>: ")),
            label => label.clone().unwrap_or_default(),
        }
    }
}

impl Request {
    pub fn names_hosts(&self) -> bool {
        !self.named_hosts.entries.is_empty() || !self.hostfile.entries.is_empty()
    }
}

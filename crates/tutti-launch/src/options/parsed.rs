//! What a command line asks for.

use std::time::Duration;

use tutti_settings::Assignment;

use crate::environment::Environment;
use crate::hosts::Slots;
use crate::protocol::Program;

#[derive(Default)]
pub struct Options {
    /// At least one, unless there is a `text`.
    pub programs: Vec<Request>,
    /// For all programs.
    pub variables: Environment,
    pub assignments: Vec<Assignment>,
    pub mapping: Mapping,
    /// The name of a kind of resource.
    pub binding: Option<String>,
    /// What goes before each line of output.
    pub label: Option<String>,
    /// The rank that gets standard input.
    pub reader: Option<u32>,
    pub timeout: Option<Duration>,
    /// The port of the job that spawns this one.
    pub parent: Option<String>,
    pub universe_size: Option<u32>,
    /// Whether other hosts do without this one's environment.
    pub keeps_environment_local: bool,
    pub avoids_slurm: bool,
    /// What to print in place of running a job.
    pub text: Option<String>,
}

/// How ranks are spread over hosts.
#[derive(Clone, Copy, Default)]
pub struct Mapping {
    /// So many go to each host, whatever its slots.
    pub per_host: Option<u32>,
    /// Each host gets one in turn. Otherwise each is filled in turn.
    pub is_round_robin: bool,
}

/// One of the parts between colons.
#[derive(Default)]
pub struct Request {
    pub program: Program,
    pub ranks: Option<u32>,
    pub hosts: Vec<Slots>,
}

impl Options {
    /// The part that is being read.
    pub fn request(&mut self) -> &mut Request {
        self.programs.last_mut().expect("the parser adds a part before it reads its flags")
    }

    pub fn program(&mut self) -> &mut Program {
        &mut self.request().program
    }
}

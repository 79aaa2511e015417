//! The variables, folder and paths of one program, as they go to every host.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::Path;

use tutti_settings::{Assignment, FLAG_PREFIX};

use crate::environment::Environment;
use crate::installation;
use crate::protocol::Program;

/// Variables that describe one host or one login. A name that ends in `_` is a prefix.
#[rustfmt::skip]
const LOCAL_VARIABLES: [&str; 11] = [
    "HOSTNAME", "HOST", "SSH_", "XDG_", "DBUS_", "TMPDIR", "SLURMD_", "SLURM_NODEID", "SLURM_LOCALID", "SLURM_STEP_",
    "SLURM_STEPID",
];

/// The flags by which `java` and `javac` take a class path.
pub const CLASS_PATH_FLAGS: [&str; 3] = ["-cp", "-classpath", "--class-path"];

/// As much of this process's environment as holds on other hosts too.
pub fn portable_environment() -> Environment {
    let is_local = |name: &str| {
        LOCAL_VARIABLES.iter().any(|local| name == *local || local.ends_with('_') && name.starts_with(local))
    };
    let mut environment = Environment::default();
    for (name, value) in env::vars_os() {
        if name.to_str().is_some_and(|name| !is_local(name)) {
            environment.set(name, value);
        }
    }
    environment
}

/// `shared` has the variables for all programs.
pub fn complete(wanted: &Program, ranks: u32, shared: &Environment, assignments: &[Assignment]) -> Program {
    let mut variables = shared.then(&wanted.variables);
    // Every host gets the head's parameters, whatever its own files say.
    for (parameter, value) in assignments.iter().filter_map(Assignment::meaning) {
        variables.set(format!("{FLAG_PREFIX}{}", parameter.name), value);
    }
    let here = env::current_dir().unwrap_or_default();
    let mut program = Program {
        ranks,
        variables,
        folder: Some(wanted.folder.as_ref().map_or(here.clone(), |folder| here.join(folder)).into()),
        paths: wanted.paths.iter().map(|path| here.join(path).into()).collect(),
        ..wanted.clone()
    };
    if Path::new(&program.words[0]).file_name().is_some_and(|name| name == "java") {
        add_jar(&mut program);
    }
    program
}

/// Puts `mpi.jar` on the class path that the JVM will use. The classes find their native library beside it.
fn add_jar(program: &mut Program) {
    let with_jar = |path: OsString| [path, installation::prefix().join("lib/mpi.jar").into()].join(OsStr::new(":"));
    let flag = program.words.iter().position(|word| CLASS_PATH_FLAGS.iter().any(|flag| word == flag));
    match flag.and_then(|index| program.words.get_mut(index + 1)) {
        Some(path) => *path = with_jar(path.clone()),
        None => {
            let path = program.variables.get("CLASSPATH").unwrap_or(".".into());
            program.variables.set("CLASSPATH", with_jar(path));
        }
    }
}

//! A program as it is to run on this host: its file, its folder and its environment.

use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::fs::{Access, access};

use super::java::native_access_flag;
use crate::environment::Environment;
use crate::error::Result;
use crate::protocol::Program;
use crate::redirect::{self, Method};

pub struct LocalProgram<'a> {
    pub program: &'a Program,
    pub file: PathBuf,
    pub folder: &'a Path,
    environment: Environment,
}

impl<'a> LocalProgram<'a> {
    /// `base` has the head's variables, if this host does not inherit them.
    pub fn find(program: &'a Program, base: &Environment, redirect: Option<Method>) -> Result<LocalProgram<'a>> {
        let folder = program.folder.as_ref().map_or(Path::new("."), Path::new);
        if !folder.is_dir() {
            return Err(format!("there is no folder {} to start in", folder.display()));
        }
        let mut environment = base.then(&program.variables);
        let file = find_file(program, folder, &environment)?;
        redirect::apply(redirect, &file, folder, &mut environment)?;
        // A shell's own name for the folder may lead through a link.
        if !environment.get("PWD").is_some_and(|named| is_same_file(named.as_ref(), folder)) {
            environment.set("PWD", folder.canonicalize().unwrap_or(folder.into()));
        }
        // Python holds back what it prints to a pipe, and would lose that if the job fails.
        if environment.get("PYTHONUNBUFFERED").is_none() {
            environment.set("PYTHONUNBUFFERED", "1");
        }
        Ok(LocalProgram { program, file, folder, environment })
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.file);
        command.arg0(&self.program.words[0]).args(native_access_flag(&self.file)).args(&self.program.words[1..]);
        command.envs(self.environment.changes()).current_dir(self.folder);
        command
    }
}

/// Looks in the program's own paths, in `PATH` if the name has no slash, and in its folder.
fn find_file(program: &Program, folder: &Path, environment: &Environment) -> Result<PathBuf> {
    let name = Path::new(&program.words[0]);
    let is_bare = name.parent() == Some(Path::new(""));
    let path = environment.get("PATH").filter(|_| is_bare).unwrap_or_default();
    let places = program.paths.iter().map(PathBuf::from).chain(std::env::split_paths(&path)).chain([folder.into()]);
    for place in places {
        let file = folder.join(place).join(name);
        if file.is_file() && access(&file, Access::EXEC_OK).is_ok() {
            return Ok(file);
        }
    }
    if folder.join(name).exists() {
        return Err(format!("{} is not an executable file", name.display()));
    }
    Err(format!("cannot find the program {}", name.display()))
}

fn is_same_file(one: &Path, other: &Path) -> bool {
    let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    one.is_absolute() && identity(one) == identity(other)
}

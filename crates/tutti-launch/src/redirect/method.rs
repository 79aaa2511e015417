//! Chooses the mildest means that makes a program load Tutti, and sets the loader's variables for it.

use std::ffi::{OsStr, OsString};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::elf::Object;
use super::loader::{Closure, Context, MpiLibrary};
use crate::environment::Environment;
use crate::error::{Result, report};
use crate::installation;

/// In the folder of the libraries: a link to one of them under each name that a vendor's library has.
const LINKS: &str = "tutti";
const AUDIT_MODULE: &str = "libtutti_redirect.so";

const LOADING_FUNCTIONS: [&str; 2] = ["dlopen", "dlmopen"];
#[rustfmt::skip]
const STARTING_FUNCTIONS: [&str; 15] = [
    "execl", "execle", "execlp", "execv", "execve", "execveat", "execvp", "execvpe", "popen", "posix_spawn",
    "posix_spawnp", "system", "_gfortran_system_sub", "execute_command_line_i4", "execute_command_line_i8",
];

/// Mildest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Method {
    None,
    /// `LD_LIBRARY_PATH` costs nothing, but an RPATH comes before it, and a script may change it.
    Path,
    /// `LD_AUDIT` always works, but on a glibc before 2.35 it slows every call of a library.
    Audit,
}

impl Method {
    /// From the parameter `plm_redirect`. `None` leaves the choice to [`apply`].
    pub fn from_setting(value: &str) -> Option<Method> {
        match value {
            "none" => Some(Method::None),
            "path" => Some(Method::Path),
            "audit" => Some(Method::Audit),
            _ => None,
        }
    }
}

/// Changes the environment of a program that is to start in `folder`, as far as it needs.
pub fn apply(forced: Option<Method>, program: &Path, folder: &Path, environment: &mut Environment) -> Result {
    let libraries = installation::prefix().join("lib");
    let module = libraries.join(AUDIT_MODULE);
    if !module.exists() && forced != Some(Method::None) {
        return check_without_libraries(program, folder, environment, &libraries);
    }
    match forced.unwrap_or_else(|| choose(closure_of(program, folder, environment), &libraries)) {
        Method::None => {}
        Method::Path => put_first(environment, "LD_LIBRARY_PATH", &libraries.join(LINKS)),
        Method::Audit => {
            put_first(environment, "LD_AUDIT", &module);
            // With an audit module, glibc's clean-up for valgrind frees what it never allocated.
            let flags = ["--run-libc-freeres=no".into(), environment.get("VALGRIND_OPTS").unwrap_or_default()];
            environment.set("VALGRIND_OPTS", flags.join(OsStr::new(" ")));
        }
    }
    Ok(())
}

/// For a launcher from `cargo install`. Under it, another MPI would make a job of each rank.
fn check_without_libraries(program: &Path, folder: &Path, environment: &Environment, libraries: &Path) -> Result {
    const REMEDY: &str = "Use the mpiexec of a full installation, from `make install` or `pip install`";
    let is_tutti = |object: &Object| object.has_note(tutti_boot::NOTE_NAME);
    let closure = closure_of(program, folder, environment);
    let name = program.display();
    if let Some(closure) = &closure {
        if closure.objects.iter().any(is_tutti) {
            return Ok(());
        }
        let mut found = closure.mpi.iter().filter_map(|library| library.found.as_deref());
        if let Some(other) = found.find(|path| !Object::read(path).is_some_and(|library| is_tutti(&library))) {
            let other = other.display();
            return Err(format!(
                "{name} loads {other}, and this launcher has no libraries to put in its place. {REMEDY}"
            ));
        }
        if !closure.mpi.is_empty() {
            return Ok(());
        }
    }
    if choose(closure, libraries) != Method::None {
        let risk = format!("if {name} leads to another MPI than Tutti, each rank will run alone");
        report(
            "mpiexec",
            &format!("warning: this launcher has no libraries, so {risk}. {REMEDY}, or `--mca plm_redirect none`"),
        );
    }
    Ok(())
}

fn closure_of(program: &Path, folder: &Path, environment: &Environment) -> Option<Closure> {
    let library_path = environment.get("LD_LIBRARY_PATH").unwrap_or_default();
    let preloads = environment.get("LD_PRELOAD").unwrap_or_default();
    Closure::of(program, &Context { folder, library_path: &library_path, preloads: &preloads })
}

fn choose(closure: Option<Closure>, libraries: &Path) -> Method {
    let Some(closure) = closure else { return Method::Audit };
    let (holders, others): (Vec<_>, Vec<_>) =
        closure.objects.iter().partition(|object| object.has_note(tutti_boot::NOTE_NAME));
    let loads_more = || others.iter().any(|object| object.may_call(&LOADING_FUNCTIONS));
    if closure.mpi.is_empty() && holders.is_empty() {
        // It may be an interpreter or a wrapper. Go starts programs without the C library.
        let starts_more = others.iter().any(|object| object.has_note("Go") || object.may_call(&STARTING_FUNCTIONS));
        return if starts_more || loads_more() { Method::Audit } else { Method::None };
    }
    match closure.mpi.iter().map(|library| method_for(library, libraries)).max().unwrap_or(Method::None) {
        Method::None if loads_more() && libraries.join(LINKS).exists() => Method::Path,
        Method::None if loads_more() => Method::Audit,
        method => method,
    }
}

fn method_for(library: &MpiLibrary, libraries: &Path) -> Method {
    let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    let found = library.found.as_deref().and_then(identity);
    let name = Path::new(&library.name).file_name().unwrap_or_default();
    if found.is_some() && found == identity(&libraries.join(name)) {
        Method::None
    } else if !library.is_pinned && libraries.join(LINKS).join(name).exists() {
        Method::Path
    } else {
        Method::Audit
    }
}

/// Puts `entry` at the head of a list of paths.
fn put_first(environment: &mut Environment, variable: &str, entry: &Path) {
    let mut list = OsString::from(entry);
    if let Some(others) = environment.get(variable).filter(|others| !others.is_empty()) {
        // The entry may be there from a launcher above this one.
        for other in std::env::split_paths(&others).filter(|other| other != entry && !other.ends_with(AUDIT_MODULE)) {
            list.push(":");
            list.push(other);
        }
    }
    environment.set(variable, list);
}

//! Fortran's modules work only with the compiler that has built them. Those for any compiler but the installation's
//! own are built on first use, and kept in the user's cache.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, io};

use tutti_launch::Result;
use tutti_launch::installation::prefix;

/// It holds the version of the gfortran that has built the installed modules.
const INSTALLED_VERSION: &str = "share/tutti/gfortran-version";

/// The folder with the modules and the archive `library` for a compiler. `None` if the installed ones serve.
pub fn folder_for(compiler: &[String], headers: &Path, library: &str) -> Result<Option<PathBuf>> {
    let installed = fs::read_to_string(prefix().join(INSTALLED_VERSION));
    let banner = match command(compiler).arg("--version").output() {
        Ok(output) => String::from_utf8_lossy(&output.stdout).into_owned(),
        // A query needs no compiler.
        Err(_) if installed.is_ok() => return Ok(None),
        Err(cause) => return Err(format!("cannot run {}: {cause}; TUTTI_FC chooses another", compiler[0])),
    };
    let gnu_major = banner.strip_prefix("GNU Fortran").and_then(|rest| Some(major(rest.split_once(") ")?.1)));
    if installed.is_ok_and(|version| Some(major(&version)) == gnu_major) {
        return Ok(None);
    }
    let source = headers.join(if gnu_major.is_some() { "mpi.f90" } else { "mpi-portable.f90" });
    let text = fs::read(&source).map_err(|cause| format!("cannot read {}: {cause}", source.display()))?;
    // Hosts of several kinds may share a home.
    let mut hasher = DefaultHasher::new();
    (env::consts::ARCH, compiler, &banner, &text).hash(&mut hasher);
    let folder = cache()?.join(format!("{:016x}", hasher.finish()));
    if !folder.exists() {
        let flags: &[&str] = if gnu_major.is_some() { &["-ffree-line-length-none"] } else { &[] };
        let mut compile = command(compiler);
        compile.args(["-c", "-O1", "-fPIC", "-o", "mpi.o"]).args(flags).arg(source);
        build(&mut compile, &format!("lib{library}.a"), &folder).map_err(|cause| {
            format!("cannot build the Fortran modules for {} in {}: {cause}", compiler.join(" "), folder.display())
        })?;
    }
    Ok(Some(folder))
}

fn major(version: &str) -> &str {
    version.split(['.', '\n']).next().unwrap_or_default()
}

fn command(compiler: &[String]) -> Command {
    // It is to run in another folder.
    let is_path = compiler[0].contains('/');
    let program = std::path::absolute(&compiler[0]).ok().filter(|_| is_path);
    let mut command = Command::new(program.unwrap_or(compiler[0].clone().into()));
    command.args(&compiler[1..]).stdin(Stdio::null());
    command
}

fn cache() -> Result<PathBuf> {
    let chosen = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let folder = chosen.or_else(|| Some(env::home_dir()?.join(".cache")));
    Ok(folder.ok_or("set XDG_CACHE_HOME to a folder for the Fortran modules")?.join("tutti/fortran"))
}

/// The folder appears whole or not at all.
fn build(compile: &mut Command, archive: &str, folder: &Path) -> io::Result<()> {
    let parent = folder.parent().expect("it is in the cache");
    fs::create_dir_all(parent)?;
    // The lock only spares the other jobs of a `make -j` the same work, so a file system without locks does no harm.
    let lock = File::create(folder.with_extension("lock"))?;
    let _ = lock.lock();
    if folder.exists() {
        return Ok(());
    }
    let scratch = tempfile::tempdir_in(parent)?;
    run(compile.current_dir(&scratch))?;
    // The installed archive also has the other spellings of the routines' names.
    let installed = prefix().join("lib").join(archive);
    if installed.exists() {
        fs::write(scratch.path().join(archive), fs::read(installed)?)?;
    }
    run(Command::new("ar").args(["rcs", archive, "mpi.o"]).current_dir(&scratch))?;
    match fs::rename(&scratch, folder) {
        Err(_) if folder.exists() => Ok(()),
        renamed => renamed,
    }
}

fn run(command: &mut Command) -> io::Result<()> {
    let output = command.output().map_err(|cause| io::Error::other(format!("{command:?}: {cause}")))?;
    if output.status.success() {
        return Ok(());
    }
    let complaints = String::from_utf8_lossy(&output.stderr);
    let first_lines = Vec::from_iter(complaints.lines().take(20)).join("\n");
    Err(io::Error::other(format!("{command:?}: {}\n{first_lines}", output.status)))
}

//! Programs and tests that start their own ranks. The program runs again, as the launcher and then as each rank.

use std::env;
use std::ffi::OsString;
use std::process::{self, Command};

use tutti_base::{Error, Result, ensure, error};
use tutti_boot::Ticket;

use crate::{Comm, init};

/// It is set in the copy that is to be the launcher, and so in that one's ranks.
const IS_COPY: &str = "TUTTI_LAUNCH";
/// Each shows that some launcher has started this process.
const RANK_VARIABLES: [&str; 4] = [Ticket::VARIABLE, "PMI_SIZE", "PMIX_RANK", "SLURM_STEP_ID"];
/// They make a test binary run only the test that is named.
const TEST_FLAGS: [&str; 5] = ["--exact", "--include-ignored", "--nocapture", "--quiet", "--test-threads=1"];

fn is_set(variable: &str) -> bool {
    env::var_os(variable).is_some()
}

/// Runs `body` on every rank of a job, and gives whether all succeeded.
///
/// Under a launcher, that is the job that this process is in. Otherwise it starts the program `ranks` times, with the same
/// arguments, and waits. So call it first in `main`: what comes before it runs in each process, and what comes after it
/// in this one and in no other. An error on one rank ends the job.
///
/// Starting ranks takes the default feature `launcher`.
pub fn run(ranks: usize, body: impl FnOnce(&Comm) -> Result) -> Result {
    if !RANK_VARIABLES.into_iter().any(is_set) {
        let status = launcher(ranks, env::args_os().skip(1).collect())?.status().map_err(not_started)?;
        ensure!(status.success(), ProcAborted, "the job failed with {status}");
        return Ok(());
    }
    take_part(body)?;
    if is_set(IS_COPY) {
        process::exit(0);
    }
    Ok(())
}

/// What `#[tutti::test]` expands to.
pub fn run_test(path: &str, ranks: usize, body: impl FnOnce(&Comm) -> Result) {
    let name = path.split_once("::").map_or(path, |(_, name)| name);
    let is_rank = is_set(IS_COPY) && is_set(Ticket::VARIABLE);
    let result = if is_rank { take_part(body) } else { launch_test(name, ranks) };
    if let Err(error) = result {
        panic!("{}", error.message());
    }
}

fn take_part(body: impl FnOnce(&Comm) -> Result) -> Result {
    let world = init()?;
    if let Err(error) = body(&world) {
        world.abort(1, &error.to_string());
    }
    world.finalize()
}

fn launch_test(name: &str, ranks: usize) -> Result {
    let arguments = [name].into_iter().chain(TEST_FLAGS).map(OsString::from).collect();
    let output = launcher(ranks, arguments)?.output().map_err(not_started)?;
    let text = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), ProcAborted, "the job failed:\n{text}");
    eprint!("{text}");
    Ok(())
}

/// The command for a copy of this program that is to be the launcher. In that copy, it runs the job and exits.
#[cfg(feature = "launcher")]
fn launcher(ranks: usize, arguments: Vec<OsString>) -> Result<Command> {
    let program = env::current_exe().map_err(not_started)?;
    if is_set(IS_COPY) {
        let flags = ["-n", &ranks.to_string(), "--literal", &(arguments.len() + 1).to_string()].map(OsString::from);
        let words = flags.into_iter().chain([program.into()]).chain(arguments).collect();
        process::exit(tutti_launch::exit_status("tutti", tutti_launch::mpiexec(words)).into());
    }
    let mut command = Command::new(program);
    command.args(arguments).env(IS_COPY, "1");
    Ok(command)
}

#[cfg(not(feature = "launcher"))]
fn launcher(ranks: usize, _: Vec<OsString>) -> Result<Command> {
    Err(error!(Spawn, "this program was built without tutti's feature `launcher`; start it with `mpiexec -n {ranks}`"))
}

fn not_started(cause: std::io::Error) -> Error {
    error!(Spawn, "cannot start this program again: {cause}")
}

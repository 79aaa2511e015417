//! Programs and tests that start their own ranks. The program runs again, as the launcher and then as each rank.

use std::env;
use std::ffi::OsString;
use std::process::{self, Command};
use std::sync::Mutex;

use tutti_base::{Error, Result, ensure, error};
use tutti_boot::{Launch, Ticket};

use crate::comm::Comm;
use crate::mutex::lock;
use crate::universe::init;

/// It is set in the copy that is to be the launcher, and so in that one's ranks.
///
/// It has a letter for each earlier call of [`run`], which says how that has ended.
const IS_COPY: &str = "TUTTI_LAUNCH";
const SUCCEEDED: char = 's';
const FAILED: char = 'f';
/// Each shows that some launcher has started this process.
const RANK_VARIABLES: [&str; 4] = [Ticket::VARIABLE, "PMI_SIZE", "PMIX_RANK", "SLURM_STEP_ID"];
/// They make a test binary run only the test that is named.
const TEST_FLAGS: [&str; 5] = ["--exact", "--include-ignored", "--nocapture", "--quiet", "--test-threads=1"];

/// The letters for the calls of [`run`] that have returned in this process.
static EARLIER_RUNS: Mutex<String> = Mutex::new(String::new());

fn is_set(variable: &str) -> bool {
    env::var_os(variable).is_some()
}

/// Runs `body` on every rank of a job, and gives whether all succeeded.
///
/// Under a launcher, that is the job that this process is in. Otherwise it starts the program `ranks` times, with the same
/// arguments, and waits. So call it first in `main`: what comes before it runs in each process, and what comes after it
/// in this one and in no other. An error on one rank ends the job.
///
/// Without a launcher it can be called again. The processes of a later job pass over the earlier calls, which give them an
/// error or none as they did here.
///
/// Starting ranks takes the default feature `launcher`.
pub fn run(ranks: usize, body: impl FnOnce(&Comm) -> Result) -> Result {
    let result = repeat_earlier_run().unwrap_or_else(|| launch_or_take_part(ranks, body));
    lock(&EARLIER_RUNS).push(if result.is_ok() { SUCCEEDED } else { FAILED });
    result
}

/// In a copy that was started for a later call of [`run`], how this call has ended.
fn repeat_earlier_run() -> Option<Result> {
    let letter = env::var(IS_COPY).ok()?.chars().nth(lock(&EARLIER_RUNS).len())?;
    // A spawned process inherits the variable, but is no copy.
    if is_set(Ticket::VARIABLE) && Launch::get().ok()?.native()?.parent.is_some() {
        return None;
    }
    Some(if letter == SUCCEEDED { Ok(()) } else { Err(error!(ProcAborted, "the job failed")) })
}

fn launch_or_take_part(ranks: usize, body: impl FnOnce(&Comm) -> Result) -> Result {
    if !RANK_VARIABLES.into_iter().any(is_set) {
        let status = launcher(ranks, &[], env::args_os().skip(1).collect())?.status().map_err(not_started)?;
        ensure!(status.success(), ProcAborted, "the job failed with {status}");
        return Ok(());
    }
    take_part(body)?;
    if is_set(IS_COPY) {
        process::exit(0);
    }
    Ok(())
}

/// As [`run_test_with`], with no flags.
pub fn run_test(path: &str, ranks: usize, body: impl FnOnce(&Comm) -> Result) {
    run_test_with(path, ranks, &[], body);
}

/// What `#[tutti::test]` expands to.
pub fn run_test_with(path: &str, ranks: usize, flags: &[&str], body: impl FnOnce(&Comm) -> Result) {
    let name = path.split_once("::").map_or(path, |(_, name)| name);
    let is_rank = is_set(IS_COPY) && is_set(Ticket::VARIABLE);
    let result = if is_rank { take_part(body) } else { launch_test(name, ranks, flags) };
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

fn launch_test(name: &str, ranks: usize, flags: &[&str]) -> Result {
    let arguments = [name].into_iter().chain(TEST_FLAGS).map(OsString::from).collect();
    let output = launcher(ranks, flags, arguments)?.output().map_err(not_started)?;
    let text = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), ProcAborted, "the job failed:\n{text}");
    eprint!("{text}");
    Ok(())
}

/// The command for a copy of this program that is to be the launcher. In that copy, it runs the job and exits.
#[cfg(feature = "launcher")]
fn launcher(ranks: usize, flags: &[&str], arguments: Vec<OsString>) -> Result<Command> {
    let program = env::current_exe().map_err(not_started)?;
    if is_set(IS_COPY) {
        let own_flags = ["-n", &ranks.to_string(), "--literal", &(arguments.len() + 1).to_string()].map(OsString::from);
        let words =
            flags.iter().map(OsString::from).chain(own_flags).chain([program.into()]).chain(arguments).collect();
        process::exit(tutti_launch::exit_status("tutti", tutti_launch::mpiexec(words)).into());
    }
    let mut command = Command::new(program);
    command.args(arguments).env(IS_COPY, &*lock(&EARLIER_RUNS));
    Ok(command)
}

#[cfg(not(feature = "launcher"))]
fn launcher(ranks: usize, _: &[&str], _: Vec<OsString>) -> Result<Command> {
    Err(error!(Spawn, "this program was built without tutti's feature `launcher`; start it with `mpiexec -n {ranks}`"))
}

fn not_started(cause: std::io::Error) -> Error {
    error!(Spawn, "cannot start this program again: {cause}")
}

//! Programs and tests that start their own ranks. The program runs again, as the launcher and then as each rank.

use std::ffi::OsString;
use std::process::Command;

use tutti_base::{Result, ensure, error};
use tutti_boot::Ticket;

use crate::{Comm, init};

/// Holds the arguments of `mpiexec`, a line each, for the copy that is to be the launcher.
const LAUNCH: &str = "TUTTI_LAUNCH";

/// Runs `body` on every rank of a job, and gives whether all succeeded.
///
/// Under a launcher, that is the job that this process is in. Otherwise it starts the program `ranks` times, with the same
/// arguments, and waits. So call it first in `main`: what comes before it runs in each process, and what comes after it
/// in this one and in no other. An error on one rank ends the job.
pub fn run(ranks: usize, body: impl FnOnce(&Comm) -> Result) -> Result {
    let is_launched =
        [Ticket::VARIABLE, "PMI_SIZE", "PMIX_RANK", "SLURM_STEP_ID"].iter().any(|it| std::env::var_os(it).is_some());
    if !is_launched {
        return start_ranks(ranks, std::env::args_os().skip(1).collect(), false);
    }
    take_part(body)?;
    if std::env::var_os(LAUNCH).is_some() { std::process::exit(0) } else { Ok(()) }
}

fn take_part(body: impl FnOnce(&Comm) -> Result) -> Result {
    let world = init()?;
    body(&world).unwrap_or_else(|error| world.abort(1, &error.to_string()));
    world.finalize()
}

/// What `#[tutti::test]` expands to.
pub fn run_test(path: &str, ranks: usize, body: impl FnOnce(&Comm) -> Result) {
    let name = path.split_once("::").map_or(path, |(_, name)| name);
    let result = match std::env::var_os(LAUNCH).and(std::env::var_os(Ticket::VARIABLE)) {
        Some(_) => take_part(body),
        None => start_ranks(
            ranks,
            [name, "--exact", "--include-ignored", "--nocapture", "--quiet", "--test-threads=1"].map(Into::into).into(),
            true,
        ),
    };
    result.unwrap_or_else(|error| panic!("{}", error.message()));
}

fn start_ranks(ranks: usize, arguments: Vec<OsString>, captures: bool) -> Result {
    let failure = |cause| error!(Spawn, "cannot start this program again: {cause}");
    let program = std::env::current_exe().map_err(failure)?;
    if std::env::var_os(LAUNCH).is_some() {
        let words = [
            "-n".into(),
            ranks.to_string().into(),
            "--literal".into(),
            (arguments.len() + 1).to_string().into(),
            program.into(),
        ];
        tutti_cli::become_launcher(words.into_iter().chain(arguments).collect());
    }
    let mut command = Command::new(program);
    command.args(arguments).env(LAUNCH, "1");
    if captures {
        let output = command.output().map_err(failure)?;
        let text = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), ProcAborted, "the job failed:\n{text}");
        eprint!("{text}");
        return Ok(());
    }
    let status = command.status().map_err(failure)?;
    ensure!(status.success(), ProcAborted, "the job failed with {status}");
    Ok(())
}

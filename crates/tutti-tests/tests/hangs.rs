//! What Tutti says about jobs that stand still, and where it says that their ranks are.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use tutti_tests::{Abi, Program, assert_line, installed, line_of, output_of, source};

const C: &str = "faulty/hangs.c";
const PYTHON: &str = "faulty/hangs.py";
const JAVA: &str = "faulty/Hangs.java";

fn program() -> Program {
    Program::build(&source(C), Abi::Standard)
}

/// The exit status, and standard error.
fn run(command: &mut Command) -> (i32, String) {
    let output = command.stdin(Stdio::null()).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8_lossy(&output.stderr).into())
}

/// Starts a job, and asks for its stacks until they have a line for each of the `lines`.
fn await_stacks(job: &mut Command, lines: &[&[&str]]) {
    let mut job = job.stdin(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let mut text = String::new();
    while job.try_wait().unwrap().is_none() && !lines.iter().copied().flatten().all(|part| text.contains(part)) {
        std::thread::sleep(std::time::Duration::from_millis(300));
        let answer = Command::new(installed("bin/tutti")).args(["stack", &job.id().to_string()]).output().unwrap();
        if answer.status.success() {
            text = String::from_utf8(answer.stdout).unwrap();
        }
    }
    job.kill().unwrap();
    job.wait().unwrap();
    for parts in lines {
        assert_line(&text, parts);
    }
}

fn mpiexec() -> Command {
    let mut command = Command::new(installed("bin/mpiexec"));
    command.args(["--timeout", "60", "-n", "2"]);
    command
}

fn python(mistake: &str) -> Command {
    let mut command = mpiexec();
    command.arg("python3").arg(source(PYTHON)).arg(installed("lib/libmpi_abi.so")).arg(mistake);
    command
}

#[test]
fn a_deadlock_shows_the_near_miss_the_callers_and_where_the_communicator_was_made() {
    let (status, text) = run(program().mpiexec(2, &[]).arg("tag"));
    assert_eq!(status, 1);
    let made = line_of(C, "dup");
    assert_line(
        &text,
        &["rank 1: waits in MPI_Recv from rank 0 with tag 7", "MPI_Comm_dup", &made, &line_of(C, "receive")],
    );
    assert_line(&text, &["called from main", &line_of(C, "caller")]);
    assert_line(&text, &["a message from rank 0 is here, with tag 8", &made]);
}

#[test]
fn collectives_go_by_their_own_names() {
    let program = program();
    assert_line(&run(program.mpiexec(2, &[]).arg("ibcast")).1, &["rank 0: waits in MPI_Wait for MPI_Ibcast (root 1"]);
    let (_, text) = run(program.mpiexec(2, &[]).arg("fence"));
    assert_line(&text, &["mismatched collectives", "called MPI_Win_f", "called MPI_Win_f"]);
}

#[test]
fn a_sleeping_thread_draws_one_warning_and_the_job_goes_on() {
    let (status, text) = run(program().mpiexec(2, &["--mca", "mpi_hang_time", "2"]).arg("thread"));
    assert_eq!((status, text.matches("warning: likely deadlock").count()), (0, 1), "{text}");
    assert_line(&text, &["rank 0: waits in MPI_Recv from rank 1", &line_of(C, "receive")]);
}

#[test]
fn an_idle_thread_does_not_make_a_checked_job_hang() {
    let (status, text) = run(program().mpiexec(2, &["--check", "--mca", "mpi_hang_time", "2"]).arg("buffered"));
    assert!(status != 124 && text.contains(&line_of(C, "send")), "{text}");
}

#[test]
fn ranks_that_poll_compute_and_sleep_have_lines_and_equal_ones_fold() {
    await_stacks(
        program().mpiexec(12, &[]).arg("mixed"),
        &[
            &["rank 0: polls in MPI_Iprobe from rank 1 with tag 7", &line_of(C, "probe")],
            &["rank 1: polls in MPI_Test from rank 0 with tag 9", &line_of(C, "test")],
            &["rank 2: runs outside MPI, in spin", &line_of(C, "spin"), "(process "],
            &["called from main", &line_of(C, "spinner")],
            &["ranks 3-5: sleeps in sleep", &line_of(C, "sleep")],
            &["rank 11: waits in MPI_Recv from"],
        ],
    );
}

#[test]
fn the_odd_rank_stands_out_among_many() {
    await_stacks(
        program().mpiexec(64, &[]).arg("mixed"),
        &[&["rank 2: runs outside MPI"], &["ranks 6-62: waits in MPI_Recv from their rank +1"]],
    );
}

#[test]
fn asking_for_stacks_cuts_no_sleep_short() {
    let program = program();
    let mut job = program.mpiexec(1, &[]).arg("nap").stdout(Stdio::piped()).spawn().unwrap();
    BufReader::new(job.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    let text = output_of(Command::new(installed("bin/tutti")).args(["stack", &job.id().to_string()]));
    assert!(job.wait().unwrap().success() && text.contains("hangs.c:"), "{text}");
}

#[test]
fn a_frame_without_a_symbol_shows_its_offset() {
    let (_, text) = run(program().mpiexec(1, &[]).arg("strlen"));
    let first = text.lines().find(|line| line.contains("#0 ")).unwrap_or_else(|| panic!("{text}"));
    assert!(first.contains("#0 0x") || first.contains("strlen"), "{text}");
    assert_line(&text, &["#1 main", &line_of(C, "strlen")]);
}

#[test]
fn an_uncaught_exception_ends_the_job_despite_idle_threads() {
    let (status, text) = run(&mut python("raise"));
    assert_eq!(status, 1, "{text}");
    assert_line(&text, &["rank 1 died of an uncaught exception"]);
    assert_line(&text, &["rank 0: waits in MPI_Barrier", &line_of(PYTHON, "barrier")]);
}

#[test]
fn python_has_its_own_lines_when_it_sleeps_and_when_it_crashes() {
    await_stacks(&mut python("sleep"), &[&["rank 1: sleeps outside MPI", &line_of(PYTHON, "sleep")]]);
    assert_line(&run(&mut python("crash")).1, &["in <module>", &line_of(PYTHON, "crash")]);
}

#[test]
#[ignore = "needs a JDK"]
fn java_has_its_own_lines() {
    let folder = tempfile::tempdir().unwrap();
    output_of(Command::new(installed("bin/mpijavac")).arg("-d").arg(folder.path()).arg(source(JAVA)));
    await_stacks(
        mpiexec().args(["java", "-Xcheck:jni", "Hangs"]).current_dir(folder.path()),
        &[&["rank 0: waits in MPI_Recv", &line_of(JAVA, "receive")], &["rank 1: sleeps", &line_of(JAVA, "sleep")]],
    );
}

#[test]
#[ignore = "needs gfortran"]
fn fortran_has_its_own_lines() {
    let file = "faulty/hangs.f90";
    let program = Program::build_with(Command::new(installed("bin/mpifort")).arg("-g"), &source(file));
    assert_line(&run(&mut program.mpiexec(2, &[])).1, &["rank 0: waits in MPI_Recv", &line_of(file, "receive")]);
}

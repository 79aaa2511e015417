//! What Tutti says about programs that go wrong, and that it says nothing about those that do not.

use std::process::{Command, Stdio};
use std::time::Duration;

use tutti_tests::{Abi, Program, installed, mpicc, output_of, source};

#[test]
fn each_mistake_is_named_with_its_line() {
    let program = Program::build(&source("faulty/mistakes.c"), Abi::Standard);
    for (mistake, flags, parts) in [
        ("deadlock", &[][..], &["deadlock", "rank 0: waits in MPI_Recv from rank 1 with tag 7", "mistakes.c:13"][..]),
        ("roots", &[], &["mismatched collectives", "MPI_Bcast (root"]),
        ("calls", &[], &["called MPI_Allreduce (MPI_SUM, 4 bytes)", "rank 1 called MPI_Barrier"]),
        ("crash", &[], &["SIGSEGV", "#0 fall", "mistakes.c:4"]),
        ("abort", &[], &["rank 1", "error code 5", "mistakes.c:17"]),
        ("rank", &[], &["MPI_Send: there is no rank 2 among 2", "mistakes.c:18"]),
        ("leak", &["--check"], &["never freed", "mistakes.c:19"]),
        ("types", &["--check"], &["type signature", "mistakes.c:20"]),
        ("buffered", &["--check"], &["is buffered"]),
        ("changed", &["--check"], &["send buffer changed", "mistakes.c:26"]),
    ] {
        let output = program.mpiexec(2, flags).arg(mistake).output().unwrap();
        let text = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && parts.iter().all(|part| text.contains(part)), "{mistake}: {text}");
    }
}

#[test]
fn a_profile_counts_calls_and_writes_a_timeline() {
    let program = Program::build(&source("faulty/mistakes.c"), Abi::Mpich);
    let output = program.mpiexec(2, &["--profile", "--timeline", "trace.json"]).arg("buffered").output().unwrap();
    let text = String::from_utf8_lossy(&output.stderr);
    assert!(text.lines().any(|line| line.split_whitespace().take(3).eq(["MPI_Send", "2", "8"])), "{text}");
    let count = "import json, sys; print(sum(e['name'] == 'MPI_Recv' for e in json.load(open(sys.argv[1]))))";
    assert_eq!(
        output_of(Command::new("python3").args(["-c", count]).arg(program.path().with_file_name("trace.json"))),
        "2\n"
    );
}

#[test]
fn a_running_job_can_be_listed_and_asked() {
    let program = Program::build(&source("faulty/mistakes.c"), Abi::Standard);
    let mut job = program.mpiexec(2, &["--mca", "mpi_verdicts", "warn"]);
    let mut job = job.arg("deadlock").stderr(Stdio::null()).spawn().unwrap();
    let ask = |words: &[&str]| {
        String::from_utf8(Command::new(installed("bin/tutti")).args(words).output().unwrap().stdout).unwrap()
    };
    let has_answered = (0..600).any(|_| {
        std::thread::sleep(Duration::from_millis(50));
        ask(&["stack", &job.id().to_string()]).contains("MPI_Recv from rank 0")
    });
    let list = ask(&["ps"]);
    job.kill().unwrap();
    job.wait().unwrap();
    assert!(has_answered && list.contains(program.path().to_str().unwrap()), "{list}");
}

#[test]
fn a_job_survives_the_death_of_any_rank_at_any_moment() {
    let program = Program::build(&source("../../examples/survive.c"), Abi::Standard);
    for run in 0..200 {
        let victim = [run % 4, 1 + run * 7919 % 3000].map(|it| it.to_string());
        let output = program.mpiexec(4, &["--with-ft", "ulfm"]).args(&victim).output().unwrap();
        assert!(output.status.success() && output.stdout == b"3 survivors found 500500\n", "{victim:?}: {output:?}");
    }
}

const VALGRIND: [&str; 4] = ["valgrind", "-q", "--leak-check=full", "--error-exitcode=9"];

#[test]
#[ignore = "needs valgrind"]
fn correct_programs_are_clean_under_memory_checkers() {
    for name in ["requests", "windows"] {
        let file = source(&format!("programs/{name}.c"));
        assert_eq!(output_of(&mut Program::build(&file, Abi::Standard).mpiexec(2, &VALGRIND)), "");
        let program = Program::build_with(mpicc(Abi::Standard).args(["-g", "-fsanitize=address"]), &file);
        assert_eq!(output_of(&mut program.mpiexec(2, &[])), "");
    }
}

#[test]
#[ignore = "needs valgrind"]
fn the_launcher_serves_names_and_ports_without_a_fault() {
    let program = Program::build(&source("programs/connect.c"), Abi::Standard);
    (0..100).for_each(|_| assert_eq!(output_of(&mut program.mpiexec(2, &[])), ""));
    let mut checked = Command::new("valgrind");
    checked.args(["-q", "--error-exitcode=9"]).arg(installed("bin/mpiexec")).args(["-n", "2"]).arg(program.path());
    assert_eq!(output_of(&mut checked), "");
}

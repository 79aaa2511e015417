//! What windows cost, which paths they take, and how they end when a job goes wrong.

use std::process::Output;

use tutti_tests::{Abi, Program, source};

const TCP: [&str; 3] = ["--mca", "btl", "tcp,self"];

fn scenes() -> Program {
    Program::build(&source("windows/scenes.c"), Abi::Standard)
}

fn run(program: &Program, scene: &str, ranks: u32, flags: &[&str]) -> Output {
    program.mpiexec(ranks, flags).arg(scene).output().unwrap()
}

#[test]
fn making_a_window_is_one_allgather_and_locks_go_with_the_first_access() {
    // Up to 8 ranks, an allgather in one round costs no more than one in several.
    let output = run(&scenes(), "count", 16, &TCP);
    assert!(output.status.success(), "{output:?}");
}

#[test]
fn a_local_flush_needs_nothing_of_its_target() {
    let program = scenes();
    for flags in [&TCP[..], &[]] {
        let output = run(&program, "stop", 2, flags);
        assert!(output.status.success(), "{output:?}");
    }
}

#[test]
fn each_target_has_its_own_path() {
    let starter = source("hosts/start");
    let flags = ["--launcher-exec", starter.to_str().unwrap(), "--host", "one:2,two:1", "--mca", "mpi_trace", "window"];
    let output = run(&scenes(), "put", 3, &flags);
    let paths = ["mapped memory", "mailboxes and peer copies", "messages"];
    let line = |(rank, path)| format!("tutti: rank 0: window: rank {rank} is reached through {path}\n");
    assert_eq!(String::from_utf8_lossy(&output.stderr), paths.iter().enumerate().map(line).collect::<String>());
}

#[test]
fn a_deadlock_of_locks_is_reported() {
    let program = scenes();
    for (flags, call) in [(&TCP[..], "MPI_Win_flush for rank 1 on a window"), (&[], "MPI_Win_lock on a window")] {
        let text = String::from_utf8(run(&program, "deadlock", 2, flags).stderr).unwrap();
        assert!(text.contains("deadlock") && text.contains(call), "{text}");
    }
}

#[test]
fn a_dead_target_fails_its_own_accesses_and_no_others() {
    let program = scenes();
    for flags in [&TCP[..], &[]] {
        let output = run(&program, "death", 3, &[flags, &["--with-ft", "ulfm"]].concat());
        assert!(output.status.success() && output.stdout == b"survived\nsurvived\n", "{output:?}");
    }
}

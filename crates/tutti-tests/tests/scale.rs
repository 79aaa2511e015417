//! What matters on large hosts and with much pending work, counted and not timed.

use std::process::Command;

use tutti_tests::{Abi, Program, installed, output_of, source};

/// The standard error of a job that must succeed.
fn trace_of(job: &mut Command) -> String {
    let output = job.output().unwrap();
    let trace = String::from_utf8_lossy(&output.stderr).into_owned();
    assert!(output.status.success(), "{trace}");
    trace
}

#[test]
fn the_busiest_senders_get_the_private_rings() {
    let program = Program::build(&source("scale/busy_senders.c"), Abi::Standard);
    let trace = trace_of(&mut program.mpiexec(20, &["--mca", "mpi_trace", "connection"]));
    for sender in 17..20 {
        assert!(trace.contains(&format!("rank {sender}: connection: writes to a private ring of rank 0 ")), "{trace}");
    }
}

#[test]
fn many_ranks_run_under_a_limit_on_address_space() {
    let program = Program::build(&source("programs/collectives.c"), Abi::Standard);
    let job = program.mpiexec(40, &[]);
    let mut limited = Command::new("prlimit");
    limited.arg(format!("--as={}", 600 << 20)).arg(job.get_program()).args(job.get_args());
    assert_eq!(output_of(&mut limited), "");
}

#[test]
#[ignore = "needs valgrind"]
fn pending_work_costs_instructions_in_proportion() {
    let program = Program::build(&source("scale/pending_work.c"), Abi::Standard);
    let instructions = |kind: &str, count: u32| -> u64 {
        let mut valgrind = Command::new(installed("bin/mpiexec"));
        valgrind.args([
            "-n",
            "1",
            "valgrind",
            "--tool=cachegrind",
            "--cache-sim=no",
            "--cachegrind-out-file=/dev/null",
        ]);
        let report = trace_of(valgrind.arg(program.path()).args([kind, &count.to_string()]));
        let line = report.lines().find(|line| line.contains("refs:")).unwrap();
        line.rsplit(' ').next().unwrap().replace(',', "").parse().unwrap()
    };
    for kind in ["receives", "sends", "blocks"] {
        let [few, many] = [4000, 16_000].map(|count| instructions(kind, count));
        assert!(many < 5 * few && many > 2 * few, "{kind}: {few} and {many}");
    }
}

#[test]
fn a_rules_file_chooses_algorithms_and_a_bad_one_is_refused() {
    let program = Program::build(&source("programs/collectives.c"), Abi::Standard);
    let file = program.path().with_extension("rules");
    let job =
        || program.mpiexec(3, &["--mca", "coll_rules_file", file.to_str().unwrap(), "--mca", "coll_base_verbose", "1"]);
    std::fs::write(&file, "allreduce 3 - rabenseifner\r\n").unwrap();
    let trace = trace_of(&mut job());
    let mut allreduces =
        trace.lines().filter(|line| line.contains("MPI_Allreduce") && line.contains("on 3 ranks")).peekable();
    assert!(allreduces.peek().is_some() && allreduces.all(|line| line.ends_with("a rule, rabenseifner")), "{trace}");
    std::fs::write(&file, "allreduce 3 - ring\n").unwrap();
    let refusal = job().output().unwrap();
    assert!(
        !refusal.status.success()
            && String::from_utf8_lossy(&refusal.stderr).contains("line 1: `ring` is no algorithm")
    );
}

//! Ranks under the launchers of MPICH and Open MPI.

use std::process::Command;

use tutti_tests::{Abi, Program, assert_line, line_of, output_of, source};

use crate::job::{run, sorted_lines};

fn program() -> Program {
    Program::build(&source("launcher/foreign.c"), Abi::Standard)
}

fn launcher(peer: &str) -> Command {
    let peers = output_of(Command::new(source("../../scripts/peers")).arg(peer));
    let mut command = Command::new("timeout");
    command.args(["-k", "3", "100", &format!("{}/{peer}/bin/mpiexec", peers.trim())]);
    command.envs([
        ("OMPI_ALLOW_RUN_AS_ROOT", "1"),
        ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"),
        ("PMIX_MCA_psec", "native"),
    ]);
    command.env("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe");
    command
}

#[test]
#[ignore = "needs the vendors' launchers"]
fn ranks_that_go_round_two_hosts_twice_share_memory_in_pairs() {
    let program = program();
    let mut job = launcher("mpich");
    job.args(["-launcher", "fork", "-hosts", "127.0.0.2,127.0.0.3", "-n", "4"]).arg(program.path()).arg("return");
    assert_eq!(sorted_lines(&mut job), ["2 share memory"; 4]);
}

#[test]
#[ignore = "needs the vendors' launchers"]
fn ranks_in_containers_of_their_own_share_memory_or_end_the_job() {
    let program = program();
    let job = |namespaces: &str| {
        let mut job = launcher("mpich");
        job.args(["-n", "3", "unshare", "--map-root-user"])
            .args(namespaces.split(' '))
            .arg(program.path())
            .arg("return");
        job
    };
    for namespaces in ["--user", "--pid --fork --mount-proc"] {
        assert_eq!(sorted_lines(&mut job(namespaces)), ["3 share memory"; 3], "{namespaces}");
    }
    let ended = run(&mut job("--net --pid --fork --mount-proc"));
    assert!(ended.status == Some(1) && ended.stderr.contains("one network namespace"), "{}", ended.stderr);
}

#[test]
#[ignore = "needs the vendors' launchers"]
fn a_rank_may_end_in_any_way_after_finalize() {
    let program = program();
    for peer in ["mpich", "openmpi"] {
        for ending in ["_exit", "exec", "fork", "session"] {
            let lines = sorted_lines(launcher(peer).args(["-n", "2"]).arg(program.path()).arg(ending));
            assert_eq!(lines, ["2 share memory"; 2], "{peer} {ending}");
        }
        let mut over_tcp = launcher(peer);
        over_tcp.env("TUTTI_BTL", "tcp,self").args(["-n", "2"]).arg(program.path()).arg("session");
        assert_eq!(sorted_lines(&mut over_tcp).len(), 2, "{peer}");
    }
}

#[test]
fn a_rank_whose_launcher_has_no_pmi_does_not_run_alone() {
    let program = program();
    let ended = run(Command::new(program.path()).arg("return").env("PALS_RANKID", "1"));
    assert!(ended.status != Some(0) && ended.stderr.contains("PALS_RANKID=1"), "{}", ended.stderr);
}

#[test]
#[ignore = "needs the vendors' launchers"]
fn ranks_print_their_own_crash_stacks_and_one_profile() {
    let crashing = Program::build(&source("faulty/hangs.c"), Abi::Standard);
    let uneven = Program::build(&source("faulty/uneven.c"), Abi::Standard);
    for peer in ["mpich", "openmpi"] {
        let crashed = run(launcher(peer).args(["-n", "1"]).arg(crashing.path()).arg("strlen"));
        assert_line(&crashed.stderr, &["tutti: rank 0 died of SIGSEGV"]);
        assert_line(&crashed.stderr, &["main", &line_of("faulty/hangs.c", "strlen")]);
        let mut job = launcher(peer);
        let profiled = run(job.env("TUTTI_MPI_PROFILE", "1").args(["-n", "3"]).arg(uneven.path()).arg("allreduce"));
        assert_eq!(profiled.stderr.matches("profile of 3 ranks").count(), 1, "{}", profiled.stderr);
        assert_line(&profiled.stderr, &["rank 2 came late", &line_of("faulty/uneven.c", "allreduce")]);
    }
}

#[test]
#[ignore = "needs the vendors' launchers"]
fn ranks_report_their_own_mistakes_and_fail() {
    let program = Program::build(&source("faulty/checked.c"), Abi::Standard);
    for peer in ["mpich", "openmpi"] {
        let checked =
            run(launcher(peer).env("TUTTI_MPI_CHECK", "1").args(["-n", "3"]).arg(program.path()).arg("counts"));
        assert_line(&checked.stderr, &["tutti: rank 0: ", "rank 1 gives 4 bytes", "checked.c:"]);
        assert_ne!(checked.status, Some(0));
    }
}

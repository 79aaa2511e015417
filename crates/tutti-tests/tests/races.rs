//! `mpiexec --record`, `--replay` and `--shuffle`.

use std::collections::BTreeSet;
use std::fs;

use tutti_tests::{Abi, Program, output_of, source};

fn races() -> Program {
    Program::build(&source("faulty/races.c"), Abi::Standard)
}

/// The standard output and error of a job that must fail.
fn failure(program: &Program, ranks: u32, flags: &[&str], argument: &str) -> [String; 2] {
    let output = program.mpiexec(ranks, flags).arg(argument).output().unwrap();
    assert!(!output.status.success(), "{output:?}");
    [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap())
}

#[test]
fn a_replay_repeats_every_kind_of_outcome_in_every_thread() {
    let program = races();
    for argument in ["all", "threads"] {
        let recorded = output_of(program.mpiexec(4, &["--record", "record"]).arg(argument));
        assert!(recorded.contains("tests"));
        for flags in [&[][..], &["--check"], &["--mca", "btl", "self,tcp"]] {
            assert_eq!(
                output_of(program.mpiexec(4, &[flags, &["--replay", "record"]].concat()).arg(argument)),
                recorded
            );
        }
    }
}

#[test]
fn the_record_of_a_killed_rank_is_whole() {
    let program = races();
    let [recorded, _] = failure(&program, 4, &["--record", "record"], "killed");
    let [replayed, complaint] = failure(&program, 4, &["--replay", "record"], "killed");
    assert!(recorded.contains("tests") && replayed == recorded && complaint.contains("SIGKILL"), "{complaint}");
}

#[test]
fn a_departure_and_a_bad_record_are_explained() {
    let program = races();
    output_of(program.mpiexec(3, &["--record", "record"]).arg("receive"));
    let complaint = |ranks, argument| failure(&program, ranks, &["--replay", "record"], argument)[1].clone();
    let departure = complaint(3, "probe");
    let what = "at outcome 1 of this rank: the record has a receive from any source, but the run has a probe";
    assert!(departure.contains(what) && departure.contains("races.c:"), "{departure}");
    assert!(complaint(3, "nothing").contains("but the run has the end of MPI"));
    assert!(complaint(2, "receive").contains("is of a job of 3 ranks, but this one has 2"));
    let path = program.path().with_file_name("record");
    let mut bytes = fs::read(&path).unwrap();
    bytes[4096 + 32] ^= 1;
    fs::write(&path, &bytes).unwrap();
    assert!(complaint(3, "receive").contains("is damaged"));
    bytes[16] = 2;
    fs::write(&path, &bytes).unwrap();
    assert!(complaint(3, "receive").contains("has format version 2, but this Tutti reads version 1"));
    assert!(failure(&program, 2, &["--record", "no/folder"], "receive")[1].contains("cannot write the record"));
}

#[test]
fn shuffling_brings_out_other_orders_which_can_be_replayed() {
    let program = races();
    let mut orders = BTreeSet::new();
    for seed in 0..50 {
        let order =
            output_of(program.mpiexec(4, &["--shuffle", &seed.to_string(), "--record", "record"]).arg("hidden"));
        assert_eq!(output_of(program.mpiexec(4, &["--replay", "record"]).arg("hidden")), order);
        assert_eq!(BTreeSet::from_iter(order.chars()), BTreeSet::from(['1', '2', '3']));
        orders.insert(order);
        if orders.len() == 3 {
            break;
        }
    }
    assert_eq!(orders.len(), 3);
    output_of(program.mpiexec(3, &["--shuffle", "1"]).arg("all"));
}

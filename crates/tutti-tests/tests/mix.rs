//! `stress/mix.c`, a seeded program that checks every byte that it moves. `TUTTI_TEST_SEEDS` asks for more seeds.

use tutti_tests::{Abi, Program, mpicc, output_of, slowdown, source};

const TCP: [&str; 3] = ["--mca", "btl", "tcp,self"];

fn run_seeds(extra_source: Option<&str>, flags: &[&str]) {
    let mut compiler = mpicc(Abi::Standard);
    compiler.args(["-O2", "-g", "-pthread"]).args(extra_source.map(source));
    let program = Program::build_with(&mut compiler, &source("stress/mix.c"));
    let seeds: u32 = std::env::var("TUTTI_TEST_SEEDS").map_or(4, |text| text.parse().unwrap());
    for seed in 0..seeds {
        // Over 39 seeds, each count from 2 to 40 has its turn.
        let ranks = 2 + seed * 4 % 39;
        let rounds = if ranks <= 8 { "60" } else { "20" };
        let mut job = program.mpiexec(ranks, flags);
        // Whatever its size, a job has some 300 resets a second, or as many for the same work on an emulator.
        // A TLS handshake takes far longer, and on a busy machine few would end before the next reset.
        let reset_period = slowdown() * ranks * if flags.contains(&"--encrypt") { 15 } else { 3 };
        output_of(job.args([&seed.to_string(), rounds]).env("RESET_MILLISECONDS", reset_period.to_string()));
    }
}

#[test]
fn every_byte_arrives_over_shared_memory() {
    run_seeds(None, &[]);
}

#[test]
fn every_byte_arrives_over_tcp() {
    run_seeds(None, &TCP);
}

#[test]
fn every_byte_arrives_while_encrypted_connections_are_reset() {
    run_seeds(Some("stress/resets.c"), &[&TCP[..], &["--encrypt"]].concat());
}

#[test]
fn every_byte_arrives_while_connections_are_reset() {
    run_seeds(Some("stress/resets.c"), &TCP);
}

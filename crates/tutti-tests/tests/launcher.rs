//! `mpiexec` with programs that need no MPI.

use std::process::Command;

use tutti_tests::{installed, output_of, source};

fn mpiexec(words: &[&str]) -> Command {
    let mut command = Command::new(installed("bin/mpiexec"));
    command.args(words);
    command
}

fn sorted_lines(words: &[&str]) -> Vec<String> {
    let mut lines: Vec<String> = output_of(&mut mpiexec(words)).lines().map(Into::into).collect();
    lines.sort();
    lines
}

#[test]
fn each_program_gets_its_ranks_variables_and_folder() {
    let words = ["-l", "-x", "A=a $b", "-n", "2", "printenv", "A", ":", "-n", "1", "-wdir", "/usr", "pwd"];
    assert_eq!(sorted_lines(&words), ["[0] a $b", "[1] a $b", "[2] /usr"]);
}

#[test]
fn lines_arrive_whole() {
    assert_eq!(sorted_lines(&["-n", "4", "sh", "-c", "for i in $(seq 50); do printf a; echo b; done"]).len(), 200);
}

#[test]
fn bad_input_is_named() {
    for (words, part) in [
        (&["-n", "two", "true"][..], "two"),
        (&["-n", "1", "no-such-program"], "cannot find the program no-such-program"),
        (&["--mca", "btl_sm_eager_limit", "much", "true"], "btl_sm_eager_limit"),
        (&["--hostfile", "/no/such/file", "true"], "/no/such/file"),
        (&["-n", "2", "--timeout", "1", "sleep", "100"], "rank"),
    ] {
        let output = mpiexec(words).output().unwrap();
        assert!(!output.status.success() && String::from_utf8_lossy(&output.stderr).contains(part), "{output:?}");
    }
}

#[test]
fn the_manual_lists_the_parameters_as_they_are() {
    let table = output_of(Command::new(installed("bin/tutti")).args(["info", "--markdown"]));
    let page = std::fs::read_to_string(source("../../docs/settings.md")).unwrap();
    assert!(page.contains(&table), "paste the output of `tutti info --markdown` into docs/settings.md");
}

//! What `mpiexec --check` reports. `programs/easily_accused.c` has what it must not.

use std::process::Command;
use std::{fs, thread};

use tutti_tests::{Abi, Program, assert_line, source};

/// Some cases wait seconds for a standstill, so several run at once.
const CASES_AT_ONCE: usize = 4;

struct Case {
    name: String,
    /// What the report must have.
    parts: Vec<String>,
}

fn cases() -> Vec<Case> {
    let mut cases: Vec<Case> = Vec::new();
    for (index, line) in fs::read_to_string(source("faulty/checked.c")).unwrap().lines().enumerate() {
        if let ["    CASE(", name, _, words, _] = Vec::from_iter(line.split('"'))[..] {
            cases.push(Case { name: name.into(), parts: vec![words.into()] });
        } else if line.ends_with("// here") {
            cases.last_mut().unwrap().parts.push(format!("checked.c:{})", index + 1));
        }
    }
    cases
}

#[test]
fn each_mistake_is_explained_with_all_its_lines() {
    let program = Program::build(&source("faulty/checked.c"), Abi::Standard);
    let cases = cases();
    assert!(cases.len() > 30);
    let run = |Case { name, parts }: &Case| {
        let output = program.mpiexec(3, &["--check"]).arg(name).output().unwrap();
        let text = String::from_utf8_lossy(&output.stderr);
        let has_failed = output.status.code().is_some_and(|code| code != 0 && code != 124);
        let missing = parts.iter().find(|part| !text.contains(*part));
        (!has_failed || missing.is_some()).then(|| format!("{name}: {}, lacks {missing:?}\n{text}", output.status))
    };
    let failures: String = thread::scope(|scope| {
        let share = |first| cases.iter().skip(first).step_by(CASES_AT_ONCE).filter_map(run).collect::<String>();
        let threads = Vec::from_iter((0..CASES_AT_ONCE).map(|first| scope.spawn(move || share(first))));
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    assert!(failures.is_empty(), "{failures}");
}

/// The launcher reads the program's lines while the ranks wait for its word that their held sends may go.
#[test]
fn a_slow_launcher_still_releases_a_held_send() {
    let program = Program::build(&source("faulty/checked.c"), Abi::Standard);
    let slow = Program::build_with(Command::new("cc").args(["-shared", "-fPIC"]), &source("faulty/slow_files.c"));
    let output = program.mpiexec(3, &["--check"]).arg("unreceived").env("LD_PRELOAD", slow.path()).output().unwrap();
    assert_line(&String::from_utf8_lossy(&output.stderr), &["with tag 9 was never received"]);
}

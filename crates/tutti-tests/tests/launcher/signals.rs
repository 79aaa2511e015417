//! Signals reach each rank once, and leave it time.

use std::fs;
use std::process::Command;
use std::thread::sleep;
use std::time::Duration;

use tutti_tests::{Program, installed, output_of};

use crate::job::{Running, beside, kill, mpiexec, rank_program, run, three_hosts};

/// Three ranks on three hosts, and their process ids.
fn start(program: &Program, words: &[&str]) -> (Running, Vec<String>) {
    let mut job = Running::start(&mut beside(program, &[&three_hosts(), words].concat()));
    let pids = job.expect(3, "ready ");
    (job, pids)
}

fn let_end(program: &Program) {
    fs::write(program.path().with_file_name("end"), "").unwrap();
}

/// A field of `/proc/PID/stat`, counted from the state on.
fn stat(pid: &str, field: usize) -> String {
    let text = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
    text.rsplit(") ").next().unwrap().split(' ').nth(field).unwrap().into()
}

/// The ranks, and the launcher's processes above them.
fn with_launchers(ranks: &[String], job: &Running) -> Vec<String> {
    let mut pids = vec![job.pid().to_string()];
    for rank in ranks {
        let mut pid = rank.clone();
        while !pids.contains(&pid) {
            pids.push(pid.clone());
            pid = stat(&pid, 1);
        }
    }
    pids
}

#[test]
fn each_rank_gets_each_signal_once_and_writes_its_checkpoint() {
    // The shell dies of an interrupt, and `cat` would die of any of the signals.
    let wrapper = ["sh", "-c", "trap : USR1 USR2 ALRM; ./program signals | cat"];
    for command in [&["./program", "signals"][..], &wrapper] {
        let program = rank_program();
        let (mut job, _) = start(&program, command);
        for (name, number) in
            [("USR1", 10), ("USR2", 12), ("ALRM", 14), ("USR1", 10), ("TERM", 15), ("INT", 2), ("HUP", 1)]
        {
            job.signal(name);
            job.expect(3, &format!("signal {number}"));
        }
        job.signal("TERM");
        let_end(&program);
        let ended = job.finish();
        assert_eq!((ended.status, ended.stdout), (Some(143), "checkpoint\n".repeat(3)), "{}", ended.stderr);
    }
}

#[test]
fn a_checkpoint_survives_a_signal_to_every_process() {
    let program = rank_program();
    let (job, ranks) = start(&program, &["./program", "signals"]);
    kill("TERM", with_launchers(&ranks, &job).iter().rev());
    let_end(&program);
    let ended = job.finish();
    assert_eq!((ended.status, ended.stdout.matches("checkpoint").count()), (Some(143), 3), "{}", ended.stderr);
}

#[test]
fn the_time_for_a_checkpoint_has_an_end() {
    let program = rank_program();
    let (job, _) = start(&program, &["--mca", "plm_grace_time", "1", "./program", "signals"]);
    job.signal("TERM");
    let ended = job.finish();
    assert!(ended.status == Some(143) && ended.stderr.contains("killing ranks 0-2"), "{}", ended.stderr);
}

#[test]
fn mpi_abort_ends_the_time_for_a_checkpoint() {
    let program = rank_program();
    let (job, _) = start(&program, &["./program", "abort-later"]);
    job.signal("TERM");
    let ended = job.finish();
    assert!(ended.status == Some(143) && !ended.stderr.contains("killing"), "{}", ended.stderr);
}

#[test]
fn ctrl_c_comes_once_and_a_second_one_ends_the_job() {
    // It types a line for rank 0, and then Ctrl-C twice.
    let typist = r#"import os, pty, sys
pid, terminal = pty.fork()
if pid == 0: os.execv(sys.argv[1], sys.argv[1:])
seen = b""
def await_text(text, count):
    global seen
    while seen.count(text) < count: seen += os.read(terminal, 4096)
os.write(terminal, b"typed\n")
await_text(b"ready", 2)
os.write(terminal, b"\x03")
await_text(b"another Ctrl-C", 1)
os.write(terminal, b"\x03")
await_text(b"ended by SIGINT", 1)
print(seen.count(b"read typed"), seen.count(b"signal 2\r"), seen.count(b"killing"), os.wait()[1] >> 8)"#;
    let program = rank_program();
    let mut python = Command::new("python3");
    python.args(["-c", typist]).arg(installed("bin/mpiexec"));
    python.args(["--timeout", "120", "-n", "2", "sh", "-c", r#"read line; echo "read $line"; exec "$0" signals"#]);
    assert_eq!(output_of(python.arg(program.path())), "1 2 0 130\n");
}

#[test]
fn sigint_ends_a_job_that_a_script_has_put_in_the_background() {
    let script = r#"trap '' INT; exec "$0" -n 1 sh -c 'echo ready; exec sleep 1000'"#;
    let mut job = Running::start(Command::new("sh").args(["-c", script]).arg(installed("bin/mpiexec")));
    job.expect(1, "ready");
    job.signal("INT");
    let ended = job.finish();
    assert!(ended.status == Some(130) && !ended.stderr.contains("killing"), "{}", ended.stderr);
}

#[test]
fn ctrl_z_stops_every_rank_and_the_job_goes_on() {
    let program = rank_program();
    let (mut job, ranks) = start(&program, &["./program", "signals"]);
    job.signal("TSTP");
    while ranks.iter().chain([&job.pid().to_string()]).any(|pid| stat(pid, 0) != "T") {
        sleep(Duration::from_millis(10));
    }
    job.signal("CONT");
    let mut numbers = job.expect(6, "signal ");
    numbers.sort();
    assert_eq!(numbers, ["18", "18", "18", "20", "20", "20"]);
    let_end(&program);
    assert_eq!(job.finish().status, Some(0));
}

#[test]
fn no_timeout_counts_while_the_job_is_stopped() {
    let program = rank_program();
    let (job, ranks) = start(&program, &["--timeout", "6", "--mca", "plm_host_timeout", "3", "./program", "signals"]);
    let pids = with_launchers(&ranks, &job);
    kill("STOP", &pids);
    sleep(Duration::from_secs(7));
    kill("CONT", pids.iter().rev());
    let_end(&program);
    let ended = job.finish();
    assert_eq!(ended.status, Some(0), "{}", ended.stderr);
}

#[test]
fn a_killed_launcher_leaves_nothing_behind_a_wrapper() {
    let mut job = Running::start(&mut mpiexec(&["-n", "1", "sh", "-c", "sleep 1000 & echo ready $!; wait"]));
    let pid = job.expect(1, "ready ").remove(0);
    job.signal("KILL");
    job.finish();
    assert_eq!(run(Command::new("sh").args(["-c", "kill -0 $0", &pid])).status, Some(1));
}

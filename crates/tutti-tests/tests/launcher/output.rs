//! What ranks write arrives, whole.

use std::process::Command;

use tutti_tests::{Program, installed, output_of, source};

use crate::job::{beside, mpiexec, rank_program, run, sorted_lines, three_hosts};

#[test]
fn lines_arrive_whole() {
    let script = r#"for i in $(seq 100 199); do printf "rank $PMI_RANK "; printf "line $i "; echo end; done"#;
    let expected = (0..4).flat_map(|rank| (100..200).map(move |line| format!("rank {rank} line {line} end")));
    assert_eq!(sorted_lines(&mut mpiexec(&["-n", "4", "sh", "-c", script])), Vec::from_iter(expected));
}

#[test]
fn a_prompt_is_shown_before_its_line_ends() {
    let folder = tempfile::tempdir().unwrap();
    let script = "printf 'name? '; until grep -q name out; do sleep 0.01; done; echo seen";
    let out = std::fs::File::create(folder.path().join("out")).unwrap();
    output_of(mpiexec(&["-n", "1", "sh", "-c", script]).current_dir(folder.path()).stdout(out));
    assert_eq!(std::fs::read_to_string(folder.path().join("out")).unwrap(), "name? seen\n");
}

/// The filter begins only when its rank is gone.
const LATE_FILTER: &str = "exec > >(while kill -0 $$ 2>/dev/null; do sleep 0.01; done; cat); seq 1000";

#[test]
fn output_through_a_filter_is_complete_on_every_host() {
    let words = [&three_hosts()[..], &["bash", "-c", LATE_FILTER]].concat();
    assert_eq!(output_of(&mut mpiexec(&words)).lines().count(), 3000);
}

#[test]
fn a_filter_passes_on_the_last_words_of_a_failed_rank() {
    let ended = run(&mut mpiexec(&["-n", "1", "bash", "-c", &format!("{LATE_FILTER}; kill -KILL $$")]));
    assert_eq!((ended.status, ended.stdout.lines().count()), (Some(137), 1000));
}

#[test]
fn a_background_process_may_write_late_but_not_for_ever() {
    let script = "(while kill -0 $$ 2>/dev/null; do sleep 0.01; done; echo late; exec sleep 1000) &";
    let ended = run(&mut mpiexec(&["-n", "1", "sh", "-c", script]));
    assert_eq!((ended.status, &*ended.stdout), (Some(0), "late\n"));
    assert!(ended.stderr.contains("killed sleep"), "{}", ended.stderr);
}

#[test]
fn a_daemon_ends_with_the_job() {
    let pid = output_of(&mut mpiexec(&["-n", "1", "sh", "-c", "sleep 1000 >/dev/null 2>&1 & echo $!"]));
    assert!(!std::fs::exists(format!("/proc/{}", pid.trim())).unwrap());
}

#[test]
fn what_python_has_printed_survives_its_death() {
    let mut job = mpiexec(&["-n", "1", "python3", "-c", "import os; print('step 1'); os.kill(os.getpid(), 9)"]);
    assert_eq!(run(job.env_remove("PYTHONUNBUFFERED")).stdout, "step 1\n");
}

#[test]
#[ignore = "needs gfortran"]
fn an_abort_writes_out_the_files_of_c_and_fortran() {
    let fortran = Program::build_with(&mut Command::new(installed("bin/mpifort")), &source("launcher/abort.f90"));
    for program in [rank_program(), fortran] {
        assert_eq!(run(&mut beside(&program, &["-n", "1", "./program", "abort"])).status, Some(3));
        assert_eq!(std::fs::read_to_string(program.path().with_file_name("log")).unwrap().trim(), "last words");
    }
}

#[test]
fn a_program_without_finalize_fails_but_keeps_its_output() {
    let ended = run(&mut beside(&rank_program(), &["-n", "2", "./program", "leave"]));
    assert_eq!((ended.status, &*ended.stdout), (Some(1), "the result\n"));
    assert!(ended.stderr.contains("without calling MPI_Finalize"), "{}", ended.stderr);
}

#[test]
fn output_goes_to_the_files_that_are_asked_for() {
    let folder = tempfile::tempdir().unwrap();
    let job = |flags: &[&str]| {
        let mut job = mpiexec(&[&three_hosts()[..], flags, &["sh", "-c", "echo out $PMI_RANK; echo err >&2"]].concat());
        run(job.current_dir(folder.path()))
    };
    let file = |name: &str| std::fs::read_to_string(folder.path().join(name)).unwrap();
    assert_eq!(job(&["--output-filename", "100%"]).stdout.lines().count(), 3);
    assert_eq!([file("100%/1/rank.2/stdout"), file("100%/1/rank.0/stderr")], ["out 2\n", "err\n"]);
    for _ in 0..2 {
        let ended = job(&["-outfile-pattern", "o.%h.%r", "-errfile-pattern", "errors"]);
        assert_eq!(ended.stdout + &ended.stderr, "");
        assert_eq!([file("o.two.2"), file("errors")], ["out 2\n", "err\nerr\nerr\n"]);
    }
    job(&["--output", "rank,merge-stderr-to-stdout,file=both:nocopy"]);
    assert_eq!(file("both.1.1.out"), "[1]<stdout>: out 1\n[1]<stdout>: err\n");
}

#[test]
fn a_line_can_begin_with_its_time() {
    let year = || output_of(Command::new("date").arg("+%Y")).trim().to_owned();
    let before = year();
    let line = output_of(&mut mpiexec(&["-n", "1", "--timestamp-output", "--tag-output", "echo", "hi"]));
    let is_stamped = |year: String| line.starts_with('[') && line.ends_with(&format!(" {year}][1,0]<stdout>: hi\n"));
    assert!(is_stamped(before) || is_stamped(year()), "{line}");
}

#[test]
fn exit_codes_are_listed_by_host() {
    let ended = run(&mut mpiexec(
        &[&three_hosts()[..], &["-print-all-exitcodes", "sh", "-c", "exit $((PMI_RANK / 2 * 7))"]].concat(),
    ));
    assert!(ended.stderr.contains("exit codes on host two: 7\n"), "{}", ended.stderr);
}

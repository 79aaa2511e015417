//! `--profile`, with its page and its timeline.

use std::fs;
use std::process::{Command, Stdio};

use tutti_tests::{Abi, Program, assert_line, line_of, output_of, source};

const FILE: &str = "faulty/uneven.c";

fn program() -> Program {
    Program::build(&source(FILE), Abi::Standard)
}

fn report_of(job: &mut Command) -> String {
    let output = job.stdin(Stdio::null()).output().unwrap();
    let text = String::from_utf8_lossy(&output.stderr).into_owned();
    assert!(output.status.success(), "{text}");
    text
}

#[test]
fn the_late_rank_is_named_first_with_the_place_where_others_waited() {
    let program = program();
    for way in ["allreduce", "reduce", "bcast", "ibarrier", "freed", "chain", "halo"] {
        let text = report_of(program.mpiexec(4, &["--profile"]).arg(way));
        assert_line(text.lines().nth(1).unwrap(), &["rank 2 came late"]);
        assert_line(&text, &["rank 2 came late", &line_of(FILE, way)]);
    }
}

#[test]
fn rows_are_by_call_site_and_tell_waiting_from_transfer() {
    let text = report_of(program().mpiexec(4, &["--profile"]).arg("allreduce"));
    let row = |comment| {
        let is_wanted = |line: &&str| line.starts_with("  MPI_Allreduce") && line.contains(&line_of(FILE, comment));
        let words = text.lines().find(is_wanted).unwrap().split_whitespace();
        Vec::from_iter(words.filter_map(|word| word.parse::<f64>().ok()))
    };
    assert_eq!(row("even")[0], 2000.0, "{text}");
    let [count, _, waiting, transfer, _]: [f64; 5] = row("allreduce").try_into().unwrap();
    assert!(count == 20.0 && waiting > transfer, "{text}");
}

#[test]
fn a_profile_of_many_communicators_ends_whatever_the_protocol() {
    let program = program();
    for flags in [&["--profile"][..], &["--profile", "--mca", "pml_unexpected_limit", "1k", "--mca", "btl", "tcp,self"]]
    {
        assert_line(&report_of(program.mpiexec(4, flags).arg("many")), &["MPI_Comm_split", " 1200 "]);
    }
}

#[test]
fn names_from_the_program_stay_text_in_the_page_and_the_timeline() {
    let program = program();
    report_of(program.mpiexec(3, &["--profile-html", "page.html", "--timeline", "trace.json"]).arg("names"));
    let page = fs::read_to_string(program.path().with_file_name("page.html")).unwrap();
    assert!(page.contains(r#"&lt;script&gt;alert("&amp;")"#) && !page.contains("<script"), "{page}");
    assert!(page.contains("rank 2 to rank 0: 4 B in 1 message") && !page.contains("rank 0 to rank 2"), "{page}");
    let sites =
        "import json, sys; print(sum('alert(\"' in e['args'].get('site', '') for e in json.load(open(sys.argv[1]))))";
    let timeline = program.path().with_file_name("trace.json");
    assert_eq!(output_of(Command::new("python3").args(["-c", sites]).arg(timeline)), "6\n");
}

#[test]
fn a_page_that_cannot_be_written_fails_the_job_but_leaves_the_table() {
    let output = program().mpiexec(1, &["--profile-html", "absent/page.html"]).arg("names").output().unwrap();
    let text = String::from_utf8_lossy(&output.stderr);
    assert!(!output.status.success() && text.contains("MPI_Sendrecv"), "{text}");
    assert_line(&text, &["cannot write the profile to absent/page.html"]);
}

#[test]
fn a_program_without_a_launcher_prints_its_own_profile() {
    let program = program();
    let text = report_of(Command::new(program.path()).arg("nothing").env("TUTTI_MPI_PROFILE", "1"));
    assert_line(&text, &["tutti: profile of 1 rank"]);
    assert_line(&text, &["MPI_Barrier", "uneven.c:"]);
}

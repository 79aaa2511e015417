//! The command line, and its limits.

use std::process::Command;

use tutti_tests::{installed, output_of, source};

use crate::job::{mpiexec, run, sorted_lines};

#[test]
fn each_program_gets_its_ranks_variables_and_folder() {
    let words = ["-l", "-x", "A=a $b", "-n", "2", "printenv", "A", ":", "-n", "1", "-wdir", "/usr", "pwd"];
    assert_eq!(sorted_lines(&mut mpiexec(&words)), ["[0] a $b", "[1] a $b", "[2] /usr"]);
}

#[test]
fn bad_input_is_named() {
    for (words, part) in [
        (&["-n", "two", "true"][..], "two"),
        (&["-n", "1", "no-such-program"], "cannot find the program no-such-program"),
        (&["--mca", "btl_sm_eager_limit", "much", "true"], "btl_sm_eager_limit"),
        (&["--hostfile", "/no/such/file", "true"], "/no/such/file"),
        (&["-n", "2", "--timeout", "1", "sleep", "100"], "rank"),
        (&["-n", "2", "--stdin", "2", "true"], "the last rank is 1"),
        (&["-usize", "many", "true"], "many"),
        (&["--initial-errhandler", "ignore", "true"], "mpi_errors_return"),
    ] {
        let ended = run(&mut mpiexec(words));
        assert!(ended.status != Some(0) && ended.stderr.contains(part), "{words:?}: {}", ended.stderr);
    }
}

#[test]
fn a_request_past_a_limit_is_refused_in_little_memory() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("long"), "a\n".repeat(8_000_000)).unwrap();
    std::fs::write(folder.path().join("wide"), "a slots=1000000\n".repeat(5000)).unwrap();
    for (flags, part) in [
        ("-n 16000000", "a job can have at most 4194304 ranks"),
        ("-n 4000000", "a host can have at most 16384 ranks"),
        ("-n 99999999999", "at most 2147483647"),
        ("-n 10000 true : -n 10000", "a host can have at most 16384 ranks"),
        ("-N 2000000000 --host a,b,c", "a job can have at most"),
        ("--map-by ppr:20000:node", "a host can have at most"),
        ("--host a:1048577", "a host can have at most 1048576"),
        ("--host a:1000000", "a host can have at most 16384"),
        ("--hostfile long", "at most 1048576 hosts"),
        ("--hostfile wide --map-by node", "a job can have at most"),
        ("--hostfile /dev/zero", "longer than 16 MiB"),
        ("-n 100", "ulimit -n"),
    ] {
        let mut shell = Command::new("sh");
        shell.arg("-c").arg(format!(r#"ulimit -v 300000; ulimit -n 200; exec "$0" {flags} echo started"#));
        let ended = run(shell.arg(installed("bin/mpiexec")).current_dir(folder.path()));
        assert!(ended.status != Some(0) && ended.stderr.contains(part), "{flags}: {}", ended.stderr);
        assert_eq!(ended.stdout, "");
    }
}

#[test]
fn the_manual_lists_the_parameters_as_they_are() {
    let table = output_of(Command::new(installed("bin/tutti")).args(["info", "--markdown"]));
    let page = std::fs::read_to_string(source("../../docs/settings.md")).unwrap();
    assert!(page.contains(&table), "paste the output of `tutti info --markdown` into docs/settings.md");
}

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
fn x_holds_for_all_programs_only_before_the_first() {
    let line = "-l -n 1 -x A=all printenv A : -n 1 -x A=own printenv A : -n 1 printenv A";
    assert_eq!(sorted_lines(&mut mpiexec(&Vec::from_iter(line.split(' ')))), ["[0] all", "[1] own", "[2] all"]);
}

#[test]
fn programs_and_variables_come_from_files() {
    let folder = tempfile::tempdir().unwrap();
    let programs =
        "\u{feff}# two programs\r\n-n 1 -x A=own \\\r\n  sh -c 'echo $A $B # both' :\r\n\r\n-n 1 sh -c \"echo $A$B\"";
    std::fs::write(folder.path().join("programs"), programs).unwrap();
    std::fs::write(folder.path().join("tune"), "-x B=tuned --mca orte_tag_output 1\n").unwrap();
    std::fs::write(folder.path().join("endless"), "--app endless\n").unwrap();
    for flag in ["--app", "-configfile"] {
        let lines = sorted_lines(mpiexec(&[flag, "programs", "--tune", "tune"]).current_dir(folder.path()));
        assert_eq!(lines, ["[1,0]<stdout>: own tuned", "[1,1]<stdout>: tuned"]);
    }
    for (words, part) in
        [(&["--app", "endless"][..], "endless, line 1"), (&["--app", "programs", "true"], "can have none")]
    {
        assert!(run(mpiexec(words).current_dir(folder.path())).stderr.contains(part), "{words:?}");
    }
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
        (&["--xterm", "0", "true"], "--xterm is not supported"),
        (&["--mca", "rmaps_base_mapping_policy", "odd", "true"], "parameter rmaps_base_mapping_policy takes"),
        (&["-outfile-pattern", "%q", "true"], "%q"),
        (&["-outfile-pattern", "/dev/null/o", "true"], "cannot make /dev/null/o"),
        (&["-outfile-pattern", "/dev/full", "echo"], "output is lost"),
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

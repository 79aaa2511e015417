//! What a rank starts with.

use std::process::Command;

use tutti_tests::{installed, output_of};

use crate::job::{beside, mpiexec, rank_program, sorted_lines, three_hosts};

#[test]
fn signals_and_limits_are_those_of_the_caller() {
    let caller = "import os, resource, signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1, signal.SIGRTMIN])
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
for name in sys.argv[1].split(): signal.signal(getattr(signal, name), signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_NOFILE, (500, 600))
os.execvp(sys.argv[2], sys.argv[2:])";
    let probe = ["grep", "-hE", "^(SigBlk|SigIgn|Max)", "/proc/self/status", "/proc/self/limits"];
    for ignored in ["", "SIGPIPE SIGCHLD SIGHUP SIGINT SIGUSR2"] {
        let python = || {
            let mut command = Command::new("python3");
            command.args(["-c", caller, ignored]);
            command
        };
        let mut expected = sorted_lines(python().args(probe));
        expected = expected.into_iter().flat_map(|line| vec![line; 3]).collect();
        assert_eq!(sorted_lines(python().arg(installed("bin/mpiexec")).args(three_hosts()).args(probe)), expected);
    }
}

#[test]
fn pwd_keeps_the_name_that_the_shell_gave_the_folder() {
    let folder = tempfile::tempdir().unwrap();
    let link = folder.path().join("link");
    std::os::unix::fs::symlink("/usr", &link).unwrap();
    let mut job = mpiexec(&["-n", "1", "printenv", "PWD", ":", "-n", "1", "-wdir", "../etc", "printenv", "PWD"]);
    assert_eq!(sorted_lines(job.current_dir(&link).env("PWD", &link)), ["/etc", link.to_str().unwrap()]);
}

#[test]
fn a_rank_starts_behind_a_wrapper_that_closes_descriptors() {
    let program = rank_program();
    for wrapper in [
        "import subprocess; subprocess.run(['./program', 'size'], check=True)",
        "import os; os.closerange(3, 1000); os.execv('./program', ['program', 'size'])",
    ] {
        let words = [&three_hosts()[..], &["-n", "4", "python3", "-c", wrapper]].concat();
        assert_eq!(sorted_lines(&mut beside(&program, &words)), ["size 4"; 4]);
    }
}

#[test]
fn a_program_that_a_rank_starts_is_a_job_of_its_own() {
    let program = rank_program();
    let rank = ["./program", "size", "./program size"];
    for wrapper in [&[][..], &["python3", "-c", "import subprocess, sys; subprocess.run(sys.argv[1:], check=True)"]] {
        let words = [&["-n", "2"], wrapper, &rank].concat();
        assert_eq!(sorted_lines(&mut beside(&program, &words)), ["size 1", "size 1", "size 2", "size 2"]);
    }
}

#[test]
fn info_env_tells_how_each_program_was_started() {
    let program = rank_program();
    let path = program.path();
    let line = format!(
        "-n 2 ./program info maxprocs : -n 1 -wdir /usr {} info wdir : \
         -n 1 --initial-errhandler return ./program info mpi_initial_errhandler",
        path.display()
    );
    let lines = sorted_lines(&mut beside(&program, &Vec::from_iter(line.split(' '))));
    assert_eq!(lines, ["maxprocs=2", "maxprocs=2", "mpi_initial_errhandler=mpi_errors_return", "wdir=/usr"]);
    assert_eq!(output_of(Command::new(path).args(["info", "wdir"]).current_dir("/usr")), "wdir=/usr\n");
}

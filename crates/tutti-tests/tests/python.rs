//! The manual's task farms in Python.

use std::process::{Command, Stdio};

use tutti_tests::{installed, output_of, source};

/// Runs Python in `examples/`, and gives what it has printed. Dask logs to standard error.
fn run_python(ranks: &str, arguments: &[&str]) -> String {
    let python = output_of(&mut Command::new(source("../../scripts/python-packages")));
    let mut mpiexec = Command::new(installed("bin/mpiexec"));
    mpiexec
        .args(["--timeout", "120", "-n", ranks, python.trim()])
        .args(arguments)
        .current_dir(source("../../examples"));
    let output = mpiexec.env("PYTHONDONTWRITEBYTECODE", "1").stdin(Stdio::null()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
#[ignore = "needs mpi4py"]
fn a_pool_of_mpi4py_uses_the_jobs_ranks_or_spawns_its_own() {
    assert_eq!(run_python("3", &["-m", "mpi4py.futures", "pool.py"]), "2 workers have found 328350\n");
    assert_eq!(run_python("1", &["pool.py"]), "3 workers have found 328350\n");
}

#[test]
#[ignore = "needs dask-mpi"]
fn dask_mpi_makes_a_cluster_of_a_job() {
    assert_eq!(run_python("4", &["dask_cluster.py", "lo"]), "the workers have found 328350\n");
}

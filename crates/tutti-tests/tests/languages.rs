//! The examples of the manual, and the bindings for Fortran and Java.

use std::process::Command;

use tutti_tests::{Program, installed, output_of, source};

#[test]
fn compiled_examples_run_on_every_abi() {
    for (wrapper, file) in [("bin/mpicxx", "sum.cpp"), ("bin/mpifort", "sum.f90")] {
        for abi in ["--abi=standard", "--abi=mpich", "--abi=openmpi"] {
            let program =
                Program::build_with(Command::new(installed(wrapper)).arg(abi), &source("../../examples").join(file));
            assert_eq!(output_of(&mut program.mpiexec(4, &[])), "the ranks add up to 6\n");
        }
    }
}

fn run_java(file: &str, class: &str, flags: &[&str], times: usize) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    output_of(Command::new(installed("bin/mpijavac")).arg("-d").arg(folder.path()).arg(source(file)));
    let mut job = Command::new(installed("bin/mpiexec"));
    job.args(["--timeout", "120"]).args(flags).args(["java", class]).current_dir(folder.path());
    (0..times).map(|_| output_of(&mut job)).collect()
}

#[test]
fn the_java_example_runs() {
    assert_eq!(run_java("../../examples/Sum.java", "Sum", &["-n", "4"], 1), ["the ranks add up to 6\n"]);
}

#[test]
fn the_java_bindings_work_and_end_cleanly_with_memkind() {
    assert_eq!(run_java("java/Tour.java", "Tour", &["-n", "2", "--mca", "mpool", "memkind"], 5), [""; 5]);
}

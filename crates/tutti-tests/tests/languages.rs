//! The examples of the manual, and the bindings for Fortran and Java.

use std::process::Command;

use tutti_tests::{Program, installed, output_of, source};

#[test]
#[ignore = "needs g++ and gfortran"]
fn compiled_examples_run_on_every_abi() {
    for (wrapper, file) in [("bin/mpicxx", "sum.cpp"), ("bin/mpifort", "sum.f90")] {
        for abi in ["--abi=standard", "--abi=mpich", "--abi=openmpi"] {
            let program =
                Program::build_with(Command::new(installed(wrapper)).arg(abi), &source("../../examples").join(file));
            assert_eq!(output_of(&mut program.mpiexec(4, &[])), "the ranks add up to 6\n");
        }
    }
}

#[test]
#[ignore = "needs Debian's MPICH and Open MPI"]
fn fortran_that_was_built_with_a_vendors_modules_runs() {
    for compiler in ["mpifort.mpich", "mpifort.openmpi"] {
        let program = Program::build_with(&mut Command::new(compiler), &source("fortran/prebuilt.f90"));
        assert_eq!(output_of(&mut program.mpiexec(2, &[])), "");
    }
}

/// Builds a file of `fortran/`, and runs it on two ranks.
fn check_fortran(file: &str, flags: &[&str]) {
    let modules = tempfile::tempdir().unwrap();
    let mut compiler = Command::new(installed("bin/mpifort"));
    compiler.args(flags).arg("-J").arg(modules.path());
    let program = Program::build_with(&mut compiler, &source("fortran").join(file));
    assert_eq!(output_of(&mut program.mpiexec(2, &[])), "", "{flags:?}");
}

#[test]
#[ignore = "needs gfortran"]
fn mpif_h_works_under_the_flags_of_old_programs() {
    for flag in ["-std=f95", "-fno-underscoring", "-fsecond-underscore", "-fdefault-real-8", "-freal-4-real-8"] {
        check_fortran("classic.f", &[flag]);
    }
    for abi in ["--abi=mpich", "--abi=openmpi"] {
        check_fortran("classic.f", &["-fno-underscoring", abi]);
    }
}

#[test]
#[ignore = "needs gfortran"]
fn mpif_h_has_mpi_sizeof() {
    for flag in ["-std=f2003", "-fno-underscoring", "-freal-4-real-8"] {
        check_fortran("sizes.f90", &[flag]);
    }
}

#[test]
#[ignore = "needs gfortran"]
fn mpi_f08_takes_any_array_section() {
    for abi in ["--abi=standard", "--abi=mpich", "--abi=openmpi"] {
        check_fortran("modern.f90", &["-O2", abi]);
    }
    check_fortran("modern.f90", &["-fno-underscoring"]);
}

#[test]
#[ignore = "needs flang"]
fn another_compiler_gets_its_modules_on_first_use() {
    let cache = tempfile::tempdir().unwrap();
    let run = |file: &str, abi: &str| {
        let mut compiler = Command::new(installed("bin/mpifort"));
        compiler.env("TUTTI_FC", "flang-new-19").env("XDG_CACHE_HOME", cache.path()).current_dir(cache.path());
        let program = Program::build_with(compiler.args(["-O2", abi]), &source("fortran").join(file));
        output_of(&mut program.mpiexec(2, &[]))
    };
    std::thread::scope(|scope| {
        for file in ["classic.f", "sizes.f90"] {
            scope.spawn(move || assert_eq!(run(file, "--abi=standard"), ""));
        }
    });
    assert_eq!(run("portable.f90", "--abi=standard"), "F\n");
    assert_eq!(run("portable.f90", "--abi=openmpi"), "F\n");
    let entries = std::fs::read_dir(cache.path().join("tutti/fortran")).unwrap();
    assert_eq!(entries.filter(|entry| entry.as_ref().unwrap().path().is_dir()).count(), 2);
}

#[test]
fn a_compiler_that_cannot_build_the_modules_is_named() {
    let cache = tempfile::tempdir().unwrap();
    let mut compiler = Command::new(installed("bin/mpifort"));
    let output = compiler.args(["-fc=false", "any.f90"]).env("XDG_CACHE_HOME", cache.path()).output().unwrap();
    let text = String::from_utf8_lossy(&output.stderr);
    assert!(!output.status.success() && text.contains("cannot build the Fortran modules for false"), "{text}");
}

/// A job that runs the words in a folder of compiled classes.
fn java(words: &[&str]) -> (Command, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let files = ["../../examples/Sum", "java/Tour", "java/Rest", "java/Overloads", "java/Corners", "java/Uncalled"];
    output_of(
        Command::new(installed("bin/mpijavac"))
            .arg("-d")
            .arg(folder.path())
            .args(files.map(|name| source(name).with_extension("java"))),
    );
    let mut job = Command::new(installed("bin/mpiexec"));
    job.args(["--timeout", "120"]).args(words).current_dir(folder.path());
    (job, folder)
}

#[test]
#[ignore = "needs a JDK"]
fn the_java_example_runs() {
    assert_eq!(output_of(&mut java(&["-n", "4", "java", "Sum"]).0), "the ranks add up to 6\n");
}

#[test]
#[ignore = "needs a JDK and memkind"]
fn the_java_bindings_work_and_end_cleanly_with_memkind() {
    let (mut tour, _folder) = java(&["-n", "2", "--mca", "mpool", "memkind", "java", "Tour"]);
    for _ in 0..5 {
        assert_eq!(output_of(&mut tour), "");
    }
    let starter = source("hosts/start");
    let two_hosts = ["--launcher-exec", starter.to_str().unwrap(), "--host", "one,two"];
    let (mut tour, _folder) =
        java(&[&two_hosts[..], &["-n", "2", "--mca", "mpool", "memkind", "java", "Tour"]].concat());
    assert_eq!(output_of(&mut tour), "");
    let (mut rest, _folder) = java(&["-n", "1", "java", "Rest"]);
    assert_eq!(output_of(&mut rest), "");
    assert_eq!(rest.arg("abort").output().unwrap().status.code(), Some(7));
}

#[test]
#[ignore = "needs a JDK"]
fn unusual_java_calls_work_and_pass_the_jni_checker() {
    assert_eq!(output_of(&mut java(&["-n", "2", "java", "-Xcheck:jni", "Corners"]).0), "");
}

#[test]
#[ignore = "needs a JDK"]
fn every_java_method_is_called() {
    assert_eq!(output_of(&mut java(&["-n", "1", "java", "Overloads"]).0), "");
    assert_eq!(output_of(java(&["-n", "1", "java", "Uncalled"]).0.arg(installed("lib/mpi.jar"))), "");
}

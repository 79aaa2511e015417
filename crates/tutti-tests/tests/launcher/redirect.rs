//! A prebuilt program loads Tutti, and any other starts as it would from a shell.

use std::path::Path;
use std::process::Command;

use tutti_tests::{Abi, Program, mpicc, output_of, source};

use crate::job::beside;

/// The folder of Debian's Open MPI.
fn vendor_folder() -> String {
    output_of(Command::new("mpicc.openmpi").arg("--showme:libdirs")).trim().into()
}

fn build(compiler: &mut Command) -> Program {
    Program::build_with(compiler, &source("launcher/loaded.c"))
}

fn prebuilt(flags: &[&str]) -> Program {
    build(Command::new("mpicc.openmpi").args(flags))
}

fn with_rpath(flags: &[&str]) -> Program {
    // It has the library under its soname.
    let folder = Path::new(&vendor_folder()).join("../..");
    assert!(folder.join("libmpi.so.40").exists());
    prebuilt(&[&[&*format!("-Wl,--disable-new-dtags,-rpath,{}", folder.display())], flags].concat())
}

/// What one rank prints, if the caller has set none of the loader's variables.
fn launch(program: &Program, words: &[&str]) -> String {
    let mut job = beside(program, &[&["-n", "1"], words].concat());
    output_of(job.env_remove("LD_LIBRARY_PATH").env_remove("LD_PRELOAD")).trim().into()
}

/// Flags for libraries that keep much thread-local data, in the model that needs room from the start.
const LARGE_TLS: [&[&str]; 2] = [&["-Wl,--no-as-needed", "-l:libjemalloc.so.2"], &["-fsanitize=thread"]];

#[test]
#[ignore = "needs Debian's Open MPI and jemalloc"]
fn a_program_that_needs_no_redirection_gets_none() {
    for flags in LARGE_TLS {
        assert_eq!(launch(&build(mpicc(Abi::Standard).args(flags)), &["./program"]), "Tutti");
    }
    let program = build(&mut mpicc(Abi::Mpich));
    assert_eq!(launch(&program, &["./program"]), "Tutti");
    assert!(
        !launch(&program, &["printenv"]).lines().any(|line| line.starts_with("LD_") || line.starts_with("VALGRIND"))
    );
}

#[test]
#[ignore = "needs Debian's Open MPI and jemalloc"]
fn a_prebuilt_program_gets_the_mildest_means_that_works() {
    assert_eq!(launch(&prebuilt(&[]), &["./program"]), "Tutti LD_LIBRARY_PATH");
    assert_eq!(launch(&with_rpath(&[]), &["./program"]), "Tutti LD_AUDIT");
    assert_eq!(launch(&prebuilt(&[]), &["env", "./program"]), "Tutti LD_AUDIT");
    assert_eq!(launch(&prebuilt(&[]), &["--mca", "plm_redirect", "path", "env", "./program"]), "Tutti LD_LIBRARY_PATH");
}

#[test]
#[ignore = "needs Debian's Open MPI and jemalloc"]
fn libraries_with_large_thread_local_data_load_under_redirection() {
    for flags in LARGE_TLS {
        let program = with_rpath(flags);
        assert_eq!(launch(&program, &["./program"]), "Tutti LD_AUDIT");
        assert_eq!(launch(&program, &["sh", "-c", "./program; true"]), "Tutti LD_AUDIT");
    }
}

#[test]
#[ignore = "needs Debian's Open MPI and jemalloc"]
fn a_library_of_a_program_is_redirected_too() {
    let library = with_rpath(&["-shared", "-fPIC"]);
    let linked = Program::build_with(&mut Command::new("cc"), &library.path());
    assert_eq!(launch(&linked, &["./program"]), "Tutti LD_AUDIT");
    let python =
        ["-x", "LD_PRELOAD=libjemalloc.so.2", "python3", "-c", "import ctypes; ctypes.CDLL('./program').main()"];
    assert_eq!(launch(&library, &python), "Tutti LD_AUDIT LD_PRELOAD");
}

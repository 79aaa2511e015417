//! Libraries of several ABIs in one process, and the ways in which programs find Tutti without its wrappers.

use std::fs;
use std::process::Command;

use tutti_tests::{Abi, Program, installed, mpicc, output_of, source};

fn library(compiler: &mut Command, file: &str) -> Program {
    compiler.args(["-shared", "-fPIC", "-O2", "-I"]).arg(source("programs"));
    Program::build_with(compiler, &source("linking").join(file))
}

struct Part {
    abi: Abi,
    library: Program,
}

fn part(abi: Abi, flags: &[&str]) -> Part {
    Part { abi, library: library(mpicc(abi).args(flags), "part.c") }
}

/// The job of `mixed.c`.
fn mixed(program: &Program, mpiexec_flags: &[&str], mode: [&str; 2], parts: &[&Part]) -> Command {
    let mut job = program.mpiexec(2, mpiexec_flags);
    job.args(mode);
    for part in parts {
        job.arg(part.abi.name()).arg(part.library.path());
    }
    job
}

#[test]
fn libraries_of_all_abis_can_be_opened_in_any_order_and_manner() {
    let program = Program::build_with(&mut Command::new("cc"), &source("linking/mixed.c"));
    for flag in ["-Wl,-z,lazy", "-Wl,-z,now", "-fno-plt"] {
        let early = Abi::ALL.map(|abi| part(abi, &[flag]));
        // Loading these runs no constructor of Tutti's.
        let late = Abi::ALL.map(|abi| part(abi, &[flag]));
        for mode in [["local", "now"], ["global", "now"], ["global", "lazy"]] {
            for first in 0..3 {
                let parts: Vec<&Part> = early.iter().cycle().skip(first).take(3).chain(&late).collect();
                assert_eq!(output_of(&mut mixed(&program, &[], mode, &parts)), "", "{flag} {mode:?} {first}");
            }
        }
    }
}

#[test]
#[ignore = "needs Debian's MPICH and Open MPI"]
fn a_program_can_be_linked_with_libraries_that_both_vendors_have_built() {
    let prebuilt = |abi, compiler| Part { abi, library: library(&mut Command::new(compiler), "part.c") };
    let parts =
        [&prebuilt(Abi::Mpich, "mpicc.mpich"), &prebuilt(Abi::Ompi, "mpicc.openmpi"), &part(Abi::Standard, &[])];
    for abi in Abi::ALL {
        let mut compiler = mpicc(abi);
        // GNU ld takes libmpi.so.12 and libmpi.so.40 for two versions of one library, and warns.
        compiler.args(["-DHAS_MPI", "-Wl,--no-as-needed,--no-warnings"]).args(parts.map(|part| part.library.path()));
        let program = Program::build_with(&mut compiler, &source("linking/mixed.c"));
        assert_eq!(output_of(&mut mixed(&program, &[], ["local", "lazy"], &parts)), "", "{abi:?}");
    }
}

#[test]
#[ignore = "needs Debian's MPICH and Open MPI"]
fn fortran_libraries_of_both_vendors_take_a_communicator_of_any_abi() {
    let libraries = ["mpich", "openmpi"].map(|vendor| {
        let mut compiler = Command::new(format!("mpifort.{vendor}"));
        library(compiler.args(["-cpp", "-w", &format!("-DNAME='with_{vendor}'")]), "part.f90")
    });
    for abi in Abi::ALL {
        let mut compiler = mpicc(abi);
        compiler.arg("-I").arg(source("programs")).arg("-Wl,--no-as-needed").args(libraries.iter().map(Program::path));
        let program = Program::build_with(&mut compiler, &source("linking/calls_fortran.c"));
        assert_eq!(output_of(&mut program.mpiexec(3, &[])), "", "{abi:?}");
    }
}

#[test]
fn a_profiler_sees_the_calls_of_its_own_abi_and_no_others() {
    let program = Program::build_with(&mut Command::new("cc"), &source("linking/mixed.c"));
    let profiler = library(&mut mpicc(Abi::Mpich), "profiler.c");
    let preload = format!("LD_PRELOAD={}", profiler.path().display());
    let parts = [&part(Abi::Mpich, &[]), &part(Abi::Ompi, &[])];
    // The library makes one barrier when it is opened, and two with the other's handles.
    assert_eq!(output_of(&mut mixed(&program, &["-x", &preload], ["local", "now"], &parts)), "3 barriers\n".repeat(2));
}

#[test]
#[ignore = "needs Debian's MPICH and Open MPI"]
fn a_c_profiler_for_mpich_sees_fortran_calls() {
    let program = Program::build_with(&mut Command::new("mpifort.mpich"), &source("linking/profiled.f90"));
    let profiler = library(&mut Command::new("mpicc.mpich"), "profiler.c");
    let preload = format!("LD_PRELOAD={}", profiler.path().display());
    assert_eq!(output_of(&mut program.mpiexec(2, &["-x", &preload])), "2 barriers\n".repeat(2));
}

#[test]
#[ignore = "needs a JDK"]
fn java_shares_mpi_with_a_library_of_any_abi() {
    let classes = tempfile::tempdir().unwrap();
    output_of(Command::new(installed("bin/mpijavac")).arg("-d").arg(classes.path()).arg(source("linking/Beside.java")));
    for abi in Abi::ALL {
        let library = library(&mut mpicc(abi), "beside.c");
        let mut job = Command::new(installed("bin/mpiexec"));
        job.args(["--timeout", "120", "-n", "2", "java", "Beside"]).arg(library.path()).current_dir(classes.path());
        assert_eq!(output_of(&mut job), "");
    }
}

#[test]
fn a_copy_of_tutti_that_cannot_share_is_refused() {
    let program = Program::build(&source("linking/second_copy.c"), Abi::Standard);
    let copy = program.path().with_file_name("copy.so");
    fs::copy(installed("lib/libmpi_abi.so.1"), &copy).unwrap();
    let ended = program.mpiexec(1, &[]).arg(copy).output().unwrap();
    let message = String::from_utf8_lossy(&ended.stderr);
    assert!(!ended.status.success() && message.contains("MPI_Init: another copy of Tutti, in /"), "{message}");
}

#[test]
fn a_program_with_the_header_of_another_abi_is_told_so() {
    let mut compiler = Command::new(installed("bin/mpicc"));
    compiler.arg("-include").arg(installed("include/mpich/mpi.h"));
    let ended = Program::build_with(&mut compiler, &source("../../examples/pi.c")).mpiexec(1, &[]).output().unwrap();
    let message = String::from_utf8_lossy(&ended.stderr);
    assert!(message.contains("MPI_COMM_WORLD of the MPICH ABI, but the caller has the standard ABI"), "{message}");
}

#[test]
#[ignore = "needs Debian's MPICH and Open MPI"]
fn prebuilt_programs_need_only_the_library_path() {
    for vendor in ["mpich", "openmpi"] {
        for (compiler, file) in [("mpicxx", "sum.cpp"), ("mpifort", "sum.f90")] {
            let mut compiler = Command::new(format!("{compiler}.{vendor}"));
            let program = Program::build_with(&mut compiler, &source("../../examples").join(file));
            let output = output_of(Command::new(program.path()).env("LD_LIBRARY_PATH", installed("lib")));
            assert_eq!(output, "the ranks add up to 0\n");
            let libraries = output_of(Command::new("ldd").arg(program.path()).env("LD_LIBRARY_PATH", installed("lib")));
            let is_foreign =
                |line: &&str| line.contains("libmpi") && !line.contains(installed("lib").to_str().unwrap());
            assert_eq!(libraries.lines().find(is_foreign), None);
        }
    }
}

#[test]
#[ignore = "needs Debian's MPICH and Open MPI"]
fn lmpi_is_the_library_that_fits_the_header() {
    let lib = installed("lib").display().to_string();
    let flags = [format!("-I{lib}/../include"), format!("-L{lib}"), format!("-Wl,-rpath,{lib}"), "-lmpi".into()];
    let folder = tempfile::tempdir().unwrap();
    let run = |compiler: &mut Command| {
        output_of(compiler.arg("-o").arg("program").current_dir(folder.path()));
        output_of(Command::new(installed("bin/mpiexec")).args(["-n", "4", "./program"]).current_dir(folder.path()))
    };
    for (compiler, file) in [("c++", "sum.cpp"), ("gfortran", "sum.f90")] {
        let file = source("../../examples").join(file);
        assert_eq!(run(Command::new(compiler).arg(file).args(&flags)), "the ranks add up to 6\n");
    }
    // pkg-config gives such flags for libraries that were built with the system's MPI.
    let vendor_folder = format!("-L{}", output_of(Command::new("mpicc.openmpi").arg("--showme:libdirs")).trim());
    for abi in [Abi::Mpich, Abi::Ompi] {
        assert!(run(mpicc(abi).arg(source("../../examples/pi.c")).args([&vendor_folder, "-lmpi"])).contains("3.14159"));
    }
}

#[test]
#[ignore = "needs PETSc, MUMPS and hypre"]
fn a_new_program_uses_debians_petsc_mumps_and_hypre() {
    let petsc = output_of(Command::new("pkg-config").args(["--cflags", "--libs", "petsc"]));
    let mut compiler = mpicc(Abi::Ompi);
    compiler.args(["-O1", "-I/usr/include/hypre", "-I"]).arg(source("programs")).arg("-Wl,--no-as-needed");
    compiler.args(petsc.split_whitespace()).args(["-ldmumps", "-lHYPRE"]);
    let program = Program::build_with(&mut compiler, &source("linking/solvers.c"));
    assert_eq!(output_of(&mut program.mpiexec(3, &[])), "");
}

//! Buffers in GPU memory, on a stand-in for the CUDA driver. With `TUTTI_TEST_REAL_GPU` set, the tests of `any_driver`
//! use the machine's own.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;
use tutti_tests::{Abi, Program, installed, mpicc, output_of, source};

const TCP: &[&str] = &["--mca", "btl", "tcp,self"];
const OFI: &[&str] = &["--mca", "btl", "ofi,self", "-x", "FI_PROVIDER=tcp"];
const UCX: &[&str] = &["--mca", "btl", "ucx,self", "-x", "UCX_TLS=tcp"];
const THREAD: &[&str] = &["--mca", "btl_tcp_progress_thread", "1"];

/// A folder with a stand-in, or else the machine's driver.
struct Driver(Option<TempDir>);

impl Driver {
    fn stand_in(definitions: &[&str]) -> Driver {
        let driver = Driver(Some(tempfile::tempdir().unwrap()));
        let mut compiler = Command::new("cc");
        compiler.args(["-shared", "-fPIC", "-O1", "-g", "-Wall", "-Werror", "-Wl,-soname,libcuda.so.1", &headers()]);
        output_of(compiler.args(definitions).arg(source("gpu/stand_in.c")).arg("-o").arg(driver.path()));
        driver
    }

    fn any(definitions: &[&str]) -> Driver {
        if env::var_os("TUTTI_TEST_REAL_GPU").is_some() { Driver(None) } else { Driver::stand_in(definitions) }
    }

    fn path(&self) -> PathBuf {
        self.0.as_ref().expect("it is a stand-in").path().join("libcuda.so.1")
    }

    fn link(&self, compiler: &mut Command, file: &str) -> Program {
        if let Some(folder) = &self.0 {
            compiler.arg("-L").arg(folder.path()).arg(format!("-Wl,-rpath,{}", folder.path().display()));
        }
        Program::build_with(compiler.args(["-Wl,--no-as-needed", "-l:libcuda.so.1"]), &source(file))
    }

    fn build(&self, name: &str) -> Program {
        self.link(&mut c_compiler(Abi::Standard), &format!("gpu/{name}.c"))
    }
}

fn headers() -> String {
    format!("-I{}", output_of(&mut Command::new(source("../../scripts/cuda-headers"))).trim())
}

fn c_compiler(abi: Abi) -> Command {
    let mut compiler = mpicc(abi);
    compiler.args(["-O1", "-g", "-Wall", "-Werror", "-pthread", &headers(), "-I"]).arg(source("programs"));
    compiler
}

#[track_caller]
fn passes(job: &mut Command) {
    assert_eq!(output_of(job), "");
}

mod any_driver {
    use super::*;

    fn passes_on_every_transport(program: &Program) {
        let starter = source("hosts/start");
        let two_hosts = ["--launcher-exec", starter.to_str().unwrap(), "--host", "one:2,two:2"];
        for flags in [&[], TCP, OFI, UCX, THREAD] {
            passes(&mut program.mpiexec(3, flags));
        }
        passes(&mut program.mpiexec(4, &[&two_hosts, THREAD].concat()));
    }

    #[test]
    #[ignore = "needs CUDA's headers, UCX and libfabric"]
    fn messages() {
        let driver = Driver::any(&[]);
        let program = driver.build("messages");
        passes_on_every_transport(&program);
        passes(&mut program.mpiexec(2, &["--mca", "mpi_gpu_ipc_cache", "0", "--mca", "mpi_gpu_pool_size", "0"]));
        passes(&mut program.mpiexec(2, &["--mca", "pml_unexpected_limit", "0"]));
    }

    #[test]
    #[ignore = "needs CUDA's headers, UCX and libfabric"]
    fn datatypes_packing_and_files() {
        let driver = Driver::any(&[]);
        passes_on_every_transport(&driver.build("datatypes"));
        let old_driver = Driver::any(&["-DWITHOUT_BATCH"]);
        passes(&mut old_driver.build("datatypes").mpiexec(2, &[]));
    }

    #[test]
    #[ignore = "needs CUDA's headers, UCX and libfabric"]
    fn collectives() {
        let driver = Driver::any(&[]);
        passes_on_every_transport(&driver.build("collectives"));
    }

    #[test]
    #[ignore = "needs CUDA's headers, UCX and libfabric"]
    fn windows() {
        let driver = Driver::any(&[]);
        passes_on_every_transport(&driver.build("windows"));
    }

    #[test]
    #[ignore = "needs CUDA's headers, UCX and libfabric"]
    fn contexts_may_end_before_or_after_mpi() {
        let driver = Driver::any(&[]);
        let program = driver.build("contexts");
        passes(&mut program.mpiexec(2, &[]));
        passes(program.mpiexec(2, &[]).arg("before"));
    }

    #[test]
    #[ignore = "needs CUDA's headers, UCX and libfabric"]
    fn fortran_arrays_and_sections() {
        let driver = Driver::any(&[]);
        passes(&mut driver.link(&mut Command::new(installed("bin/mpifort")), "gpu/section.f90").mpiexec(2, &[]));
    }
}

#[test]
#[ignore = "needs CUDA's headers, UCX and libfabric"]
fn copies_are_few_and_long_and_avoid_the_host_where_they_can() {
    let driver = Driver::stand_in(&[]);
    let program = driver.build("work");
    let limits = ["--mca", "mpi_gpu_pool_size", "2m", "--mca", "mpi_gpu_ipc_cache", "4"];
    let job = |flags: &[&str]| program.mpiexec(3, &[&limits, flags].concat());
    passes(job(&[]).arg("direct"));
    let refusals = [["-x", "STAND_IN_REFUSES=export"], ["-x", "STAND_IN_REFUSES=import"]];
    for flags in [TCP, OFI, UCX, &["--mca", "mpi_gpu_ipc", "0"], &refusals[0], &refusals[1]] {
        passes(job(flags).arg("staged"));
    }
}

#[test]
#[ignore = "needs CUDA's headers, UCX and libfabric"]
fn a_failure_of_the_driver_is_the_error_of_its_call() {
    let driver = Driver::stand_in(&[]);
    let program = driver.build("errors");
    for when in ["started", "awaited"] {
        let output = program.mpiexec(2, &[]).arg(when).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        let is_explained =
            said.lines().count() == 2 && said.lines().all(|line| line.contains("uncorrectable ECC error"));
        assert!(output.status.success() && is_explained, "{said}");
    }
}

#[test]
#[ignore = "needs CUDA's headers, UCX and libfabric"]
fn the_driver_may_be_loaded_late_and_is_left_alone_if_support_is_off() {
    let driver = Driver::stand_in(&[]);
    for abi in Abi::ALL {
        let program = Program::build_with(&mut c_compiler(abi), &source("gpu/loading.c"));
        passes(program.mpiexec(2, &[]).arg(driver.path()).arg("on"));
        for off in ["MPIR_CVAR_ENABLE_GPU=0", "TUTTI_MPI_GPU_SUPPORT=false", "OMPI_MCA_accelerator=null"] {
            passes(program.mpiexec(2, &["-x", off]).arg(driver.path()).arg("off"));
        }
    }
}

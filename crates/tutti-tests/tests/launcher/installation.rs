//! What an installation offers a site: its defaults, its module file, and the other MPIs' ways to ask about it.

use std::fs;
use std::process::Command;

use tutti_tests::{Abi, Program, installed, output_of, source};

use crate::job::{run, write_file};

#[test]
fn an_installation_has_defaults_of_its_own() {
    let copy = tempfile::tempdir().unwrap();
    let prefix = copy.path();
    fs::create_dir(prefix.join("bin")).unwrap();
    fs::copy(installed("bin/tutti"), prefix.join("bin/tutti")).unwrap();
    output_of(Command::new("cp").arg("-a").arg(installed("lib")).arg(prefix));
    write_file(&prefix.join("etc/openmpi-mca-params.conf"), "orte_tag_output = 1\nplm_fanout = 5\n");
    write_file(&prefix.join("etc/tutti/params.conf"), "plm_fanout = 7\n");
    let job = ["run", "-n", "1", "printenv", "TUTTI_MCA_plm_fanout"];
    assert_eq!(output_of(Command::new(prefix.join("bin/tutti")).args(job)), "[1,0]<stdout>: 7\n");

    // A rank that another launcher starts reads them too.
    write_file(&prefix.join("etc/tutti/params.conf"), "btl = nonsense\n");
    let program = Program::build(&source("launcher/rank.c"), Abi::Standard);
    let ended = run(Command::new(program.path()).arg("size").env("LD_LIBRARY_PATH", prefix.join("lib")));
    assert!(ended.stderr.contains("etc/tutti/params.conf, line 1"), "{}", ended.stderr);
}

#[test]
#[ignore = "needs Environment Modules"]
fn the_module_file_finds_its_installation_through_a_link() {
    let modules = tempfile::tempdir().unwrap();
    let file = fs::read_dir(installed("share/modulefiles/tutti")).unwrap().next().unwrap().unwrap().path();
    std::os::unix::fs::symlink(file, modules.path().join("mpi")).unwrap();
    let script = ". /usr/share/modules/init/bash && module use $0 && module load mpi && command -v mpiexec";
    let found = output_of(Command::new("bash").args(["-c", script]).arg(modules.path()).env("PATH", "/usr/bin:/bin"));
    assert_eq!(found.trim(), installed("bin").canonicalize().unwrap().join("mpiexec").to_str().unwrap());
}

#[test]
fn build_scripts_can_read_the_vendors_reports() {
    let answer = |script: &str| {
        let path = format!("{}:/usr/bin:/bin", installed("bin").display());
        output_of(Command::new("bash").args(["-o", "pipefail", "-c", script]).env("PATH", path)).trim().to_owned()
    };
    let prefix = installed("").canonicalize().unwrap();
    assert_eq!(answer("ompi_info | grep 'Open MPI:' | awk '{print $3}'"), "5.0.0");
    assert_eq!(answer("ompi_info --version | sed -n 1p"), "Open MPI v5.0.0");
    assert_eq!(answer("ompi_info --path libdir --parsable | cut -d: -f3"), prefix.join("lib").to_str().unwrap());
    assert_eq!(answer("ompi_info | grep -c 'MPI_THREAD_MULTIPLE: yes'"), "1");
    assert_eq!(answer("mpichversion -v | tr -s ' ' | cut -d' ' -f1,3"), "MPICH 5.0.0");
    assert!(answer("mpichversion").contains("Tutti"));

    let reported = answer("ompi_info --parsable --all | grep mpi_built_with_cuda_support:value | cut -d: -f7");
    let program = Program::build(&source("launcher/takes_gpu_memory.c"), Abi::Standard);
    assert_eq!(reported, output_of(&mut Command::new(program.path())));
}

#[test]
fn a_launcher_without_libraries_never_splits_a_job_in_silence() {
    let prefix = tempfile::tempdir().unwrap();
    let launcher = prefix.path().join("bin/mpiexec");
    output_of(Command::new("install").arg("-D").arg(installed("bin/tutti")).arg(&launcher));
    let job = |words: &[&str]| run(Command::new(&launcher).args(["-n", "2"]).args(words).current_dir(prefix.path()));

    let ours = Program::build(&source("programs/ring.c"), Abi::Ompi);
    let ended = job(&[ours.path().to_str().unwrap()]);
    assert_eq!((ended.status, &*ended.stderr), (Some(0), ""));

    let build = "cc -shared -xc /dev/null -o libmpi.so.40 && \
        echo 'int main(void) {}' | cc -xc - -L. -Wl,--no-as-needed,-rpath,$PWD -l:libmpi.so.40 -o theirs";
    output_of(Command::new("sh").args(["-c", build]).current_dir(prefix.path()));
    let ended = job(&["./theirs"]);
    assert!(ended.status != Some(0) && ended.stderr.contains("libmpi.so.40, and this launcher has no libraries"));
    assert!(job(&["env", "./theirs"]).stderr.contains("each rank will run alone"));
    assert_eq!(job(&["--mca", "plm_redirect", "none", "./theirs"]).stderr, "");
}

//! `mpiexec` in an allocation of a real Slurm, and ranks under `srun`.

use std::process::Command;

use tutti_tests::{Program, installed, source};

use crate::job::{rank_program, run};

#[test]
#[ignore = "needs root and Slurm"]
fn a_launch_is_one_job_step() {
    let program = rank_program();
    let sums = [("mpicxx.openmpi", "sum.cpp"), ("mpifort.openmpi", "sum.f90"), ("mpifort.mpich", "sum.f90")]
        .map(|(compiler, file)| Program::build_with(&mut Command::new(compiler), &source("../../examples").join(file)));
    let mut cluster = Command::new("timeout");
    cluster.arg("300").arg(source("../../scripts/cluster")).args(["--hosts", "3", "--slurm", "--", "bash"]);
    let ended = run(cluster
        .arg(source("launcher/slurm.sh"))
        .arg(installed("bin"))
        .args(sums.iter().map(Program::path))
        .current_dir(program.path().parent().unwrap()));
    assert_eq!((ended.status, &*ended.stdout), (Some(0), "done\n"), "{}", ended.stderr);
}

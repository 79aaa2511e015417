//! The command that starts agents on other hosts.

use std::process::Command;

use crate::protocol::{Host, Remote, StarterKind};

const SSH_FLAGS: [&str; 6] = ["-x", "-T", "-o", "BatchMode=yes", "-o", "ConnectTimeout=8"];

/// One task on each host, which has all that the job has there, beside any other step.
#[rustfmt::skip]
const SRUN_FLAGS: [&str; 8] = [
    "--ntasks-per-node=1", "--overlap", "--whole", "--mpi=none", "--cpu-bind=none", "--export=ALL",
    "--kill-on-bad-exit=1", "--wait=0",
];

/// They are meant for the user's own steps. They would change the agents' streams, or take a part of the job from them.
const SRUN_VARIABLES: &str = "SLURM_LABELIO SLURM_UNBUFFEREDIO SLURM_STDINMODE SLURM_STDOUTMODE SLURM_STDERRMODE \
    SRUN_INPUT SRUN_OUTPUT SRUN_ERROR SLURM_BCAST SLURM_DISTRIBUTION SLURM_DIST_PLANESIZE SLURM_HOSTFILE \
    SLURM_ARBITRARY_NODELIST SLURM_EXACT SLURM_EXCLUSIVE SLURM_HINT SLURM_MEM_BIND SLURM_GPU_BIND SLURM_TRES_BIND \
    SLURM_THREADS_PER_CORE SLURM_CPUS_PER_TASK SRUN_CPUS_PER_TASK SLURM_TRES_PER_TASK SLURM_GPUS_PER_TASK \
    SLURM_NTASKS_PER_CORE SLURM_NTASKS_PER_SOCKET SLURM_NTASKS_PER_GPU";

/// A job step reaches all the `hosts`, and any other starter the first.
pub fn command(remote: &Remote, hosts: &[Host]) -> Command {
    let Remote { starter, program, .. } = remote;
    let host = &hosts[0];
    let mut command = Command::new(&starter.command);
    command.args(&starter.flags);
    match starter.kind {
        StarterKind::Shell => {
            if let Some(port) = host.port {
                command.args(["-p", &port.to_string()]);
            }
            if starter.command.ends_with("ssh") {
                command.args(SSH_FLAGS);
            }
            command.arg(&host.name).arg(format!("exec '{}' agent", program.replace('\'', r"'\''")));
        }
        StarterKind::Batch => _ = command.args([&host.name, program, "agent"]),
        StarterKind::Fork => _ = command.arg("agent"),
        StarterKind::Step => {
            for name in SRUN_VARIABLES.split_whitespace() {
                command.env_remove(name);
            }
            let names = Vec::from_iter(hosts.iter().map(|host| &*host.name)).join(",");
            command.args(SRUN_FLAGS).args([format!("--nodes={}", hosts.len()), format!("--ntasks={}", hosts.len())]);
            command.args(["--nodelist", &names, program, "agent", "--step"]);
        }
    }
    command
}

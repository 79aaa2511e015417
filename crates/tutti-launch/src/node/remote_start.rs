//! The command that starts an agent on another host.

use std::process::Command;

use crate::protocol::{Remote, Starter};

const SSH_FLAGS: [&str; 6] = ["-x", "-T", "-o", "BatchMode=yes", "-o", "ConnectTimeout=8"];
const SRUN_FLAGS: [&str; 6] = ["--nodes=1", "--ntasks=1", "--overlap", "--whole", "--mpi=none", "--cpu-bind=none"];

pub fn command(remote: &Remote, host: &str) -> Command {
    match &remote.starter {
        Starter::Shell { command: shell, flags } => {
            let mut command = Command::new(shell);
            command.args(flags);
            if shell.ends_with("ssh") {
                command.args(SSH_FLAGS);
            }
            command.arg(host).arg(format!("exec '{}' agent", remote.program.replace('\'', r"'\''")));
            command
        }
        Starter::Slurm => {
            let mut command = Command::new("srun");
            command.args(SRUN_FLAGS).args(["--nodelist", host, &remote.program, "agent"]);
            command
        }
    }
}

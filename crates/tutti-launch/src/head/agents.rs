//! How the head reaches other hosts, and what it asks them before it plans.

use std::env;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tutti_settings::Settings;

use super::ending::TIMED_OUT;
use crate::error::{self, Result};
use crate::hosts::LocalNames;
use crate::hosts::batch::{Allocation, System};
use crate::installation;
use crate::node::Node;
use crate::options::{Launcher, Options};
use crate::plan::{HostTable, Planner};
use crate::protocol::{HEAD_HOST, Order, Remote, Report, Starter, StarterKind};
use crate::sys::guard::Arrival;
use crate::sys::signals::{self, INTERRUPTS};

/// Slurm puts it in the launchers' variables, whichever launcher is then used.
const SRUN_ONLY_FLAG: &str = "--external-launcher";

pub struct Agents {
    launcher: Launcher,
    /// The hosts up to this number have one.
    connected_hosts: usize,
}

pub fn agent_program() -> PathBuf {
    installation::prefix().join("bin/tutti")
}

fn find_command(name: &str) -> Option<PathBuf> {
    if name.contains('/') {
        return Some(PathBuf::from(name)).filter(|file| file.is_file());
    }
    let folders = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&folders).map(|folder| folder.join(name)).find(|file| file.is_file())
}

/// The command of LSF or Grid Engine that starts a process within the job.
fn batch_command(launcher: Launcher) -> Option<PathBuf> {
    let (name, folder) = match launcher {
        Launcher::Lsf => ("blaunch", env::var_os("LSF_BINDIR").map(PathBuf::from)),
        _ => {
            let parts = env::var_os("SGE_ROOT").zip(env::var_os("ARC"));
            ("qrsh", parts.map(|(root, kind)| Path::new(&root).join("bin").join(kind)))
        }
    };
    folder.map(|folder| folder.join(name)).filter(|file| file.is_file()).or_else(|| find_command(name))
}

impl Agents {
    pub fn new(options: &Options, allocation: Option<&Allocation>, settings: &Settings) -> Agents {
        let is_usable = |launcher: &Launcher| !settings.btl_tcp_encrypt && batch_command(*launcher).is_some();
        let of_allocation = || match allocation?.system {
            System::Slurm => Some(Launcher::Slurm),
            System::Lsf => Some(Launcher::Lsf).filter(is_usable),
            System::GridEngine => Some(Launcher::GridEngine).filter(is_usable),
            System::Other => None,
        };
        let launcher =
            options.launcher.or_else(of_allocation).filter(|found| !options.avoided_launchers.contains(found));
        Agents { launcher: launcher.unwrap_or(Launcher::Ssh), connected_hosts: 1 }
    }

    /// Slurm's name for this host, if its ranks are to be in the launch's job step. Only there do they get the signals
    /// that Slurm sends to steps, and their share of a Slingshot network.
    pub fn own_step_name(&self, options: &Options, allocation: Option<&Allocation>) -> Option<String> {
        let hosts =
            &allocation.filter(|found| found.system == System::Slurm && self.launcher == Launcher::Slurm)?.hosts;
        let is_in_step_already = hosts.len() == 1 && env::var_os("SLURM_STEP_ID").is_some();
        if is_in_step_already || options.parent.is_some() || env::var_os("SLURM_JOB_ID").is_none() {
            return None;
        }
        // A container may have Slurm's variables without its commands.
        find_command("srun")?;
        let local = LocalNames::find();
        hosts.iter().map(|host| &host.name).find(|name| local.contains(name)).cloned()
    }

    /// Starts agents on the hosts that are new in the table.
    pub fn connect(&mut self, node: &mut Node, hosts: &HostTable, options: &Options, settings: &Settings) -> Result {
        let below = hosts.since(self.connected_hosts).to_vec();
        if below.is_empty() {
            return Ok(());
        }
        let starter = self.starter(options, settings)?;
        let remote = Remote {
            fanout: if starter.kind == StarterKind::Batch { usize::MAX } else { settings.plm_fanout },
            starter,
            program: agent_program().display().to_string(),
            timeout: Duration::from_secs(settings.plm_host_timeout),
        };
        self.connected_hosts += below.len();
        node.obey(Order::Connect { host: HEAD_HOST, remote, below });
        Ok(())
    }

    fn starter(&self, options: &Options, settings: &Settings) -> Result<Starter> {
        let split = |text: &str| shlex::split(text).ok_or_else(|| format!("a quote is not closed in {text:?}"));
        // Among flags, a colon counts only as a word of its own.
        let has_flags = settings.plm_ssh_agent.contains(" -");
        let choices = split(&settings.plm_ssh_agent.replace(':', if has_flags { ":" } else { " : " }))?;
        let choices: Vec<&[String]> = choices.split(|word| word == ":").filter(|words| !words.is_empty()).collect();
        let chosen = choices.iter().find(|words| find_command(&words[0]).is_some()).or(choices.first());
        let mut shell = chosen.map_or(vec!["ssh".into()], |words| words.to_vec());
        let batch = |name: &str| batch_command(self.launcher).map_or(name.into(), |path| path.display().to_string());
        let (kind, mut words) = match self.launcher {
            Launcher::Rsh | Launcher::Ssh => {
                if self.launcher == Launcher::Rsh && shell == ["ssh"] {
                    shell = vec!["rsh".into()];
                }
                (StarterKind::Shell, [shell, split(&settings.plm_ssh_args)?].concat())
            }
            Launcher::Slurm => {
                let srun = if shell[0].ends_with("srun") { shell } else { vec!["srun".into()] };
                (StarterKind::Step, [srun, split(&settings.plm_slurm_args)?].concat())
            }
            Launcher::Lsf => (StarterKind::Batch, vec![batch("blaunch")]),
            Launcher::GridEngine => (StarterKind::Batch, vec![batch("qrsh"), "-inherit".into(), "-V".into()]),
            Launcher::Fork => {
                let command = agent_program().display().to_string();
                return Ok(Starter { kind: StarterKind::Fork, command, flags: Vec::new() });
            }
        };
        if settings.btl_tcp_encrypt && (kind == StarterKind::Batch || Path::new(&words[0]).ends_with("rsh")) {
            return Err(format!("{} would carry an encrypted job's keys and output as plain text; use ssh", words[0]));
        }
        words.extend(split(options.launcher_arguments.as_deref().unwrap_or_default())?);
        words.retain(|word| word != SRUN_ONLY_FLAG);
        Ok(Starter { kind, command: words.remove(0), flags: words })
    }

    /// Asks the hosts for their hardware, if the plan depends on it. An error has the exit status too.
    pub fn measure(
        &mut self,
        node: &mut Node,
        planner: &mut Planner,
        options: &Options,
        settings: &Settings,
    ) -> std::result::Result<(), (u8, String)> {
        let failure = |problem| (1, problem);
        let count = planner.hosts_to_measure(options).map_err(failure)?.len();
        if count == 0 {
            return Ok(());
        }
        self.connect(node, &planner.hosts, options, settings).map_err(failure)?;
        node.obey(Order::Measure);
        let interruption =
            |signal: i32| (128 + signal as u8, format!("the job was ended by {}", signals::name(signal)));
        loop {
            for report in node.reports.drain(..) {
                match report {
                    Report::Measured { host, shape } => _ = planner.shapes.insert(host, shape),
                    Report::Lost { problem, .. } => return Err(failure(problem)),
                    Report::Interrupted(signal) => return Err(interruption(signal)),
                    Report::Warning(text) => error::report("mpiexec", &format!("warning: {text}")),
                    _ => {}
                }
            }
            if planner.shapes.len() == count {
                return Ok(());
            }
            if let Some(timeout) = options.timeout.filter(|timeout| *timeout <= node.now()) {
                return Err((
                    TIMED_OUT,
                    format!("the job has run out of its {timeout:?}, before all hosts have answered"),
                ));
            }
            for arrival in node.wait(Vec::new(), None, true).signals {
                if let Arrival::Relayed(signal) | Arrival::Direct(signal) = arrival
                    && (INTERRUPTS.contains(signal) || signal == libc::SIGKILL)
                {
                    return Err(interruption(signal));
                }
            }
        }
    }
}

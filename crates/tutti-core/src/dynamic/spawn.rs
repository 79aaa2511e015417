//! Spawning: the launcher starts a job that connects to a port of the root's.

use std::ffi::OsString;
use std::process::{self, Stdio};
use std::sync::{Arc, OnceLock};

use tutti_base::{Result, error};
use tutti_engine::{poll_once, until};

use super::ports::OtherSide;
use crate::dynamic_state::Launcher;
use crate::{Comm, Info, Runtime};

/// The info keys that are flags of `mpiexec`.
const FLAGS: [(&str, &str); 5] = [
    ("host", "--host"),
    ("hostfile", "--hostfile"),
    ("path", "--path"),
    ("add-host", "--host"),
    ("mpi_initial_errhandler", "--initial-errhandler"),
];

/// One of the programs of a new job.
pub struct Command {
    /// The program and its arguments.
    pub words: Vec<OsString>,
    pub count: u32,
    pub info: Info,
}

impl Command {
    /// The arguments of `mpiexec` for this program.
    fn arguments(&self) -> Vec<OsString> {
        let here = std::env::current_dir().unwrap_or_default();
        let folder = self.info.get("wdir").map_or(here.clone(), |folder| here.join(folder));
        let mut words = vec!["-n".into(), self.count.to_string().into(), "-wdir".into(), folder.into()];
        for (key, flag) in FLAGS {
            if let Some(value) = self.info.get(key) {
                words.extend([flag.into(), value.into()]);
            }
        }
        for line in self.info.get("env").unwrap_or_default().lines() {
            // A bare name passes on the launcher's value.
            let flag = if line.contains('=') { "-env" } else { "-x" };
            words.extend([flag.into(), line.into()]);
        }
        words.extend(["--path".into(), here.into(), "--literal".into(), self.words.len().to_string().into()]);
        words.extend(self.words.clone());
        words
    }
}

impl Comm {
    /// Only the root's `commands` count.
    pub fn spawn(&self, commands: Result<Vec<Command>>, root: u32) -> Result<Arc<Comm>> {
        let runtime = self.runtime();
        self.connect_groups(root, async |ours| {
            let programs: Vec<_> = commands?.iter().map(Command::arguments).collect();
            let port = runtime.open_port()?;
            let mut words = vec!["--parent".into(), port.clone().into()];
            if runtime.engine().config().settings.btl_tcp_encrypt {
                words.push("--encrypt".into());
            }
            words.extend(programs.join(&OsString::from(":")));
            let answer = runtime.launch_and_accept(&words, &port, ours).await;
            runtime.close_port(&port).and(answer)
        })
    }
}

impl Runtime {
    async fn launch_and_accept(&self, words: &[OsString], port: &str, ours: &str) -> Result<OtherSide> {
        if let Some(launcher) = self.launch.native() {
            launcher.spawn(words)?;
            return self.accept_at(port, ours).await;
        }
        let mut command = mpiexec();
        let child = command.args(words).env_remove("TUTTI_ALONE").stdin(Stdio::null()).spawn();
        let path = command.get_program();
        let mut launcher = Launcher(child.map_err(|cause| error!(Spawn, "cannot run {}: {cause}", path.display()))?);
        let mut answering = Box::pin(self.accept_at(port, ours));
        let mut answer = None;
        until(|| {
            answer = poll_once(answering.as_mut());
            (answer.is_some() || launcher.has_ended()).then_some(())
        })
        .await;
        let answer = answer.ok_or_else(|| error!(Spawn, "the new processes ended before they connected"))?;
        let mut launchers = self.dynamic.launchers.lock();
        launchers.retain_mut(|earlier| !earlier.has_ended());
        launchers.push(launcher);
        answer
    }
}

static OFFERED_LAUNCHER: OnceLock<fn() -> Option<process::Command>> = OnceLock::new();

/// Names what gives a command that acts as `mpiexec`, for a program that has the launcher in it.
pub fn offer_launcher(command: fn() -> Option<process::Command>) {
    OFFERED_LAUNCHER.get_or_init(|| command);
}

/// The launcher of the installation that this code is from, or else the one on the path. If that is not Tutti's, the
/// program's own comes first, though it cannot start other hosts or prebuilt programs.
fn mpiexec() -> process::Command {
    let own = tutti_boot::own_path().unwrap_or_default();
    if let Some(prefix) = own.ancestors().skip(2).take(2).find(|prefix| prefix.join("bin/tutti").exists()) {
        return process::Command::new(prefix.join("bin/mpiexec"));
    }
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folder = std::env::split_paths(&path).find(|folder| folder.join("mpiexec").exists());
    if !folder.is_some_and(|folder| folder.join("tutti").exists())
        && let Some(command) = OFFERED_LAUNCHER.get().and_then(|command| command())
    {
        return command;
    }
    process::Command::new("mpiexec")
}

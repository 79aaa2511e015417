//! Spawning: the launcher starts a job that connects to a port of the root's.

use std::path::PathBuf;
use std::process::{self, Child, Stdio};
use std::sync::Arc;

use tutti_coll::{poll_once, until};
use tutti_error::{Result, ensure, error};

use crate::{Comm, Info, Runtime};

/// One of the programs of a new job.
pub struct Command {
    /// The program and its arguments.
    pub words: Vec<String>,
    pub count: u32,
    pub info: Info,
}

/// An `mpiexec` that this process has started, for want of one above it. It is awaited when dropped.
pub(super) struct Launcher(Child);

impl Drop for Launcher {
    fn drop(&mut self) {
        let _ = self.0.wait();
    }
}

impl Command {
    /// The arguments of `mpiexec` for this program.
    fn arguments(&self) -> Vec<String> {
        let here = std::env::current_dir().unwrap_or_default();
        let folder = here.join(self.info.get("wdir").unwrap_or("."));
        let mut words = vec!["-n".into(), self.count.to_string(), "-wdir".into(), folder.display().to_string()];
        for (key, flag) in [("host", "--host"), ("hostfile", "--hostfile"), ("path", "--path"), ("add-host", "--host")]
        {
            words.extend(self.info.get(key).into_iter().flat_map(|value| [flag.into(), value.into()]));
        }
        words.extend(self.info.get("env").into_iter().flat_map(str::lines).flat_map(|it| ["-x".into(), it.into()]));
        words.extend(["--path".into(), here.display().to_string(), "--literal".into(), self.words.len().to_string()]);
        words.into_iter().chain(self.words.clone()).collect()
    }
}

impl Comm {
    /// Only the root's `commands` count.
    pub fn spawn(&self, commands: Result<Vec<Command>>, root: u32) -> Result<Arc<Comm>> {
        let runtime = self.runtime();
        self.meet(root, async |cards| {
            let programs: Vec<_> = commands?.iter().map(Command::arguments).collect();
            let port = runtime.open_port()?;
            let words = [vec!["--parent".into(), port.clone()], programs.join(&String::from(":"))].concat();
            let answer = runtime.launch_and_answer(&words, &port, cards).await;
            runtime.close_port(&port).and(answer)
        })
    }
}

impl Runtime {
    async fn launch_and_answer(&self, words: &[String], port: &str, cards: &str) -> Result<String> {
        if let Some(launcher) = self.launch.native() {
            launcher.spawn(words)?;
            return self.answer(port, cards).await;
        }
        let path = mpiexec();
        let child = process::Command::new(&path).args(words).env_remove("TUTTI_ALONE").stdin(Stdio::null()).spawn();
        let mut child = Launcher(child.map_err(|cause| error!(Spawn, "cannot run {}: {cause}", path.display()))?);
        let mut answer = Box::pin(self.answer(port, cards));
        let answer =
            until(|| poll_once(answer.as_mut()).map(Some).or_else(|| child.0.try_wait().ok()?.map(|_| None))).await;
        ensure!(answer.is_some(), Spawn, "the new processes ended before they connected");
        let mut launchers = self.dynamic.launchers.lock();
        launchers.retain_mut(|launcher| matches!(launcher.0.try_wait(), Ok(None)));
        launchers.push(child);
        answer.expect("it was just checked")
    }
}

/// The launcher of the installation that this code is from, or else the one on the path.
fn mpiexec() -> PathBuf {
    let own = tutti_boot::own_path().unwrap_or_default();
    let mut installed = own.ancestors().skip(2).take(2).map(|prefix| prefix.join("bin/tutti")).filter(|it| it.exists());
    installed.next().map_or("mpiexec".into(), |tutti| tutti.with_file_name("mpiexec"))
}

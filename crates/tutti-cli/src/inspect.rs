//! `tutti ps` and `tutti stack`. Each launcher listens on an abstract socket, which goes when it does.

use std::collections::BTreeSet;
use std::io::{Read, Write};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::time::Duration;

use crate::Result;

const NAME: &str = "tutti-job-";

fn address(pid: &str) -> Option<SocketAddr> {
    SocketAddr::from_abstract_name(format!("{NAME}{pid}")).ok()
}

fn is_own(stream: &UnixStream) -> bool {
    rustix::net::sockopt::socket_peercred(stream).is_ok_and(|peer| peer.uid == rustix::process::geteuid())
}

/// The job goes by the process id that its user has seen, which is that of this process's guard.
pub fn listen() -> Option<UnixListener> {
    let listener = UnixListener::bind_addr(&address(&std::os::unix::process::parent_id().to_string())?).ok()?;
    listener.set_nonblocking(true).ok().map(|()| listener)
}

pub fn accept(listener: &UnixListener) -> Option<UnixStream> {
    listener.accept().ok().map(|it| it.0).filter(is_own)
}

pub fn answer(mut asker: UnixStream, summary: &str, table: &str) {
    // An asker that has gone or does not read is no concern of the job's.
    let _ = asker.set_nonblocking(true).and_then(|()| write!(asker, "{summary}\n{table}"));
}

fn ask(pid: &str) -> Option<(String, String)> {
    let (stream, mut text) = (UnixStream::connect_addr(&address(pid)?).ok().filter(is_own)?, String::new());
    stream.set_read_timeout(Some(Duration::from_secs(10))).ok()?;
    stream.take(1 << 20).read_to_string(&mut text).ok()?;
    text.split_once('\n').map(|(summary, table)| (summary.into(), table.into()))
}

/// Each job's process id, summary and table.
fn jobs() -> Vec<(String, (String, String))> {
    let sockets = String::from_utf8_lossy(&std::fs::read("/proc/net/unix").unwrap_or_default()).into_owned();
    let pids: BTreeSet<&str> =
        sockets.lines().filter_map(|line| line.split_once(&format!("@{NAME}")).map(|it| it.1)).collect();
    pids.into_iter().filter_map(|pid| Some((pid.into(), ask(pid)?))).collect()
}

pub fn list() -> String {
    let rows = jobs().into_iter().map(|(pid, (summary, _))| format!("{pid:>8} {summary}\n"));
    ["     PID  RANKS  HOSTS     TIME  COMMAND\n".into()].into_iter().chain(rows).collect()
}

pub fn stack(pid: Option<&str>) -> Result<String> {
    match pid {
        Some(pid) => {
            ask(pid).map(|it| it.1).ok_or_else(|| format!("you have no job {pid} on this host; `tutti ps` lists them"))
        }
        None => match &jobs()[..] {
            [(_, (_, table))] => Ok(table.clone()),
            jobs => Err(format!("you have {} jobs on this host; give the PID from `tutti ps`", jobs.len())),
        },
    }
}

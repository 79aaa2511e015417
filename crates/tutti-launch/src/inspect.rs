//! `tutti ps` and `tutti stack`. Each launcher listens on an abstract socket, which goes when it does.

use std::collections::BTreeSet;
use std::io::{Read, Write};
use std::os::fd::AsFd;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::time::Duration;

use crate::error::Result;

const NAME: &str = "tutti-job-";
const ANSWER_TIME: Duration = Duration::from_secs(10);
const MAX_ANSWER: u64 = 1 << 20;

/// What a launcher says of its job.
pub(crate) struct Answer {
    /// One line.
    pub summary: String,
    /// What each rank is doing.
    pub table: String,
}

fn address(pid: &str) -> Option<SocketAddr> {
    SocketAddr::from_abstract_name(format!("{NAME}{pid}")).ok()
}

fn is_own(stream: &UnixStream) -> bool {
    tutti_sys::is_own_user(stream.as_fd())
}

/// The job goes by the process id that its user has seen, which is that of this process's guard.
pub(crate) fn listen() -> Option<UnixListener> {
    let guard = std::os::unix::process::parent_id();
    let listener = UnixListener::bind_addr(&address(&guard.to_string())?).ok()?;
    listener.set_nonblocking(true).ok()?;
    Some(listener)
}

pub(crate) fn accept(listener: &UnixListener) -> Option<UnixStream> {
    let (asker, _) = listener.accept().ok()?;
    is_own(&asker).then_some(asker)
}

pub(crate) fn answer(mut asker: UnixStream, Answer { summary, table }: &Answer) {
    // An asker that has gone or does not read is no concern of the job's.
    let _ = asker.set_nonblocking(true).and_then(|()| write!(asker, "{summary}\n{table}"));
}

fn ask(pid: &str) -> Option<Answer> {
    let stream = UnixStream::connect_addr(&address(pid)?).ok().filter(is_own)?;
    stream.set_read_timeout(Some(ANSWER_TIME)).ok()?;
    let mut text = String::new();
    stream.take(MAX_ANSWER).read_to_string(&mut text).ok()?;
    let (summary, table) = text.split_once('\n')?;
    Some(Answer { summary: summary.into(), table: table.into() })
}

/// The answers of the user's jobs on this host, each with its process id.
fn ask_all() -> Vec<(String, Answer)> {
    let sockets = std::fs::read("/proc/net/unix").unwrap_or_default();
    let sockets = String::from_utf8_lossy(&sockets);
    let mark = format!("@{NAME}");
    let pids: BTreeSet<&str> = sockets.lines().filter_map(|line| line.split(&mark).nth(1)).collect();
    pids.into_iter().filter_map(|pid| Some((pid.into(), ask(pid)?))).collect()
}

/// A table of the user's jobs on this host.
pub fn list() -> String {
    let mut table = String::from("     PID  RANKS  HOSTS     TIME  COMMAND\n");
    for (pid, answer) in ask_all() {
        table += &format!("{pid:>8} {}\n", answer.summary);
    }
    table
}

/// What each rank of a job is doing. Without a process id, the user must have only one job.
pub fn stack(pid: Option<&str>) -> Result<String> {
    if let Some(pid) = pid {
        let answer = ask(pid).ok_or_else(|| format!("you have no job {pid} on this host; `tutti ps` lists them"))?;
        return Ok(answer.table);
    }
    match &ask_all()[..] {
        [(_, answer)] => Ok(answer.table.clone()),
        jobs => Err(format!("you have {} jobs on this host; give the PID from `tutti ps`", jobs.len())),
    }
}

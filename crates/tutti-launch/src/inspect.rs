//! `tutti ps` and `tutti stack`. Each launcher listens on an abstract socket, which goes when it does.

use std::collections::BTreeSet;
use std::io::{Read, Write};
use std::os::fd::AsFd;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::time::Duration;

use crate::error::Result;

const NAME: &str = "tutti-job-";
const QUESTION_TIME: Duration = Duration::from_millis(500);
const ANSWER_TIME: Duration = Duration::from_secs(30);
const MAX_ANSWER: u64 = 1 << 20;

/// An asker sends it as one byte.
#[derive(Clone, Copy)]
pub(crate) enum Question {
    /// A line for `tutti ps`, for which no rank is stopped.
    Summary,
    Stacks,
}

pub(crate) struct Asker {
    pub stream: UnixStream,
    pub question: Question,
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

pub(crate) fn accept(listener: &UnixListener) -> Option<Asker> {
    let (mut stream, _) = listener.accept().ok().filter(|(stream, _)| is_own(stream))?;
    stream.set_read_timeout(Some(QUESTION_TIME)).ok()?;
    let mut byte = [0];
    stream.read_exact(&mut byte).ok()?;
    let question = if byte[0] == Question::Stacks as u8 { Question::Stacks } else { Question::Summary };
    Some(Asker { stream, question })
}

pub(crate) fn answer(mut asker: UnixStream, text: &str) {
    // An asker that has gone or does not read is no concern of the job's.
    let _ = asker.set_nonblocking(true).and_then(|()| asker.write_all(text.as_bytes()));
}

fn ask(pid: &str, question: Question) -> Option<String> {
    let mut stream = UnixStream::connect_addr(&address(pid)?).ok().filter(is_own)?;
    stream.set_read_timeout(Some(ANSWER_TIME)).ok()?;
    stream.write_all(&[question as u8]).ok()?;
    let mut text = String::new();
    stream.take(MAX_ANSWER).read_to_string(&mut text).ok()?;
    Some(text).filter(|text| !text.is_empty())
}

/// The summaries of the user's jobs on this host, each with its process id.
fn ask_all() -> Vec<(String, String)> {
    let sockets = std::fs::read("/proc/net/unix").unwrap_or_default();
    let sockets = String::from_utf8_lossy(&sockets);
    let mark = format!("@{NAME}");
    let pids: BTreeSet<&str> = sockets.lines().filter_map(|line| line.split(&mark).nth(1)).collect();
    pids.into_iter().filter_map(|pid| Some((pid.into(), ask(pid, Question::Summary)?))).collect()
}

/// A table of the user's jobs on this host.
pub fn list() -> String {
    let mut table = String::from("     PID  RANKS  HOSTS     TIME  COMMAND\n");
    for (pid, summary) in ask_all() {
        table += &format!("{pid:>8} {summary}\n");
    }
    table
}

/// What each rank of a job is doing. Without a process id, the user must have only one job.
pub fn stack(pid: Option<&str>) -> Result<String> {
    let Some(pid) = pid else {
        return match &ask_all()[..] {
            [(pid, _)] => stack(Some(pid)),
            jobs => Err(format!("you have {} jobs on this host; give the PID from `tutti ps`", jobs.len())),
        };
    };
    ask(pid, Question::Stacks).ok_or_else(|| format!("you have no job {pid} on this host; `tutti ps` lists them"))
}

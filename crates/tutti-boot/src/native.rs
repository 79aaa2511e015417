//! A rank's side of Tutti's own launcher.

use std::ffi::{OsStr, OsString};
use std::os::fd::BorrowedFd;
use std::os::unix::ffi::OsStrExt;
use std::time::Duration;

use tutti_base::{JobId, Result, ensure, error};

use crate::connection::Connection;
use crate::inherited::{self, Attachment};
use crate::place::Place;
use crate::pmi::{Line, MAX_VALUE, hex};
use crate::stack::{ScriptThread, Stack};
use crate::ticket::Ticket;
use crate::{attach, streams};

/// What a rank inherits from its agent.
#[derive(Debug)]
pub struct Native {
    pub(crate) job: JobId,
    pub(crate) connection: Connection,
    pub(crate) segment: BorrowedFd<'static>,
    pub(crate) usable_cpus: u32,
    /// The process that started all ranks of this host.
    pub agent_pid: u32,
    /// The port of the job that spawned this one.
    pub parent: Option<String>,
}

/// A rank's report on a wait in which nothing moves.
pub struct Blocked<'a> {
    /// It differs from that of the last report if anything has happened since.
    pub stamp: u64,
    /// The last round that the launcher named before everything was polled. `None` if the wait may end by
    /// itself, or by a process that the launcher does not know.
    pub round: Option<u64>,
    /// The bytes that the networks have written, less those that they have read.
    pub balance: i64,
    /// The wait will end if the launcher announces a release, in place of a deadlock.
    pub wants_release: bool,
    /// Whether a thread that is outside MPI might call it.
    pub has_other_threads: bool,
    /// Whether other threads have run since the last report.
    pub is_busy: bool,
    /// Whether the program is ending because of an uncaught exception.
    pub has_died: bool,
    pub text: &'a str,
    /// The messages that have no receive, a line each.
    pub unmatched: &'a str,
    pub stack: &'a Stack,
}

/// How far the launcher is in its search for a deadlock.
#[derive(Clone, Copy, Default)]
pub struct SearchState {
    pub round: u64,
    /// How often it has let the operations go that `--check` holds back.
    pub releases: u64,
    /// At how many of those times it had proven that no rank could go on.
    pub proofs: u64,
}

impl Native {
    /// `None` if this process has no ticket, or is a rank's child and no rank itself.
    pub(crate) fn join() -> Result<Option<(Native, Place)>> {
        let Some((ticket, attachment)) = inherited::ticket()? else { return Ok(None) };
        let attachment = if attachment.is_some() { attachment } else { attach::attach(&ticket)? };
        let Some(Attachment { socket, segment }) = attachment else { return Ok(None) };
        streams::flush_each_line();
        let Ticket { job, rank, map, appnum, universe_size, usable_cpus, agent_pid, parent, program, .. } = ticket;
        let native = Native { job, connection: Connection::new(socket), segment, usable_cpus, agent_pid, parent };
        let universe_size = Some(universe_size).filter(|size| *size > 0);
        Ok(Some((native, Place { rank, map, appnum: Some(appnum), universe_size, program })))
    }

    /// A launcher that is gone takes its ranks with it, so nobody is left to tell of a failure.
    pub(crate) fn notify(&self, line: &str) {
        let _ = self.connection.tell(line);
    }

    /// Says that this rank has called `MPI_Init`, which all others then must.
    pub fn join_world(&self) {
        self.notify("cmd=world");
    }

    pub(crate) fn abort(&self, code: i32, message: &str, stack: &Stack) -> Result {
        let message = text(message);
        self.connection.ask(&format!("cmd=abort exitcode={code} message={message} stack={}", stack.word()))?;
        Ok(())
    }

    pub(crate) fn publish_address(&self, address: &[u8]) -> Result {
        self.connection.tell(&format!("cmd=store value={}", hex(address)))
    }

    pub(crate) fn address_of(&self, rank: u32) -> Result<Option<Vec<u8>>> {
        let reply = self.connection.ask(&format!("cmd=fetch rank={rank}"))?;
        ensure!(reply.succeeded(), ProcFailed, "rank {rank} has ended");
        Ok(reply.bytes("value"))
    }

    pub fn report_blocked(&self, wait: Blocked) -> SearchState {
        let Blocked { stamp, round, balance, wants_release, has_other_threads, is_busy, has_died, .. } = wait;
        let mut line = format!("cmd=blocked stamp={stamp} balance={balance}");
        if let Some(round) = round {
            line += &format!(" round={round}");
        }
        line += &format!(" threads={has_other_threads} busy={is_busy} died={has_died} release={wants_release}");
        line += &format!(" message={} unmatched={} stack={}", text(wait.text), text(wait.unmatched), wait.stack.word());
        let Ok(reply) = self.connection.ask(&line) else { return SearchState::default() };
        let number = |key| reply.number(key).unwrap_or(0);
        SearchState { round: number("round"), releases: number("releases"), proofs: number("proofs") }
    }

    pub fn report_unblocked(&self) {
        self.notify("cmd=unblocked");
    }

    /// Reports tests that have long found nothing. The report holds for the given time.
    pub fn report_polling(&self, stamp: u64, holds: Duration, message: &str, unmatched: &str, stack: &Stack) {
        let what = format!("message={} unmatched={} stack={}", text(message), text(unmatched), stack.word());
        self.notify(&format!("cmd=polling stamp={stamp} holds={} {what}", holds.as_millis()));
    }

    /// Lets the launcher ask where a script is, for as long as the result lives.
    pub fn serve_script_stacks(&'static self) -> Option<ScriptThread> {
        let introduce = |thread| self.notify(&format!("cmd=interpreter thread={thread}"));
        ScriptThread::start(introduce, |stack| self.notify(&format!("cmd=script stack={}", stack.word())))
    }

    /// Sends a line of an instrument's that has no reply.
    pub fn tell(&self, line: &str) {
        self.notify(line);
    }

    /// Sends a line of an instrument's, and waits for the reply.
    pub fn ask(&self, line: &str) -> Result<Line> {
        self.connection.ask(line)
    }

    /// Starts another job, given as the arguments of `mpiexec`.
    pub fn spawn(&self, words: &[OsString]) -> Result {
        let request = words.join(OsStr::new("\0"));
        ensure!(request.len() <= MAX_VALUE, Spawn, "the commands and their arguments are over {MAX_VALUE} bytes");
        let reply = self.connection.ask(&format!("cmd=spawn message={}", hex(request.as_bytes())))?;
        ensure!(reply.succeeded(), Spawn, "{}", reply.string("message").unwrap_or_default());
        Ok(())
    }

    /// Names the other jobs that this process is connected to, which its failure would end.
    pub fn report_connections(&self, jobs: impl Iterator<Item = JobId>) {
        let jobs: String = jobs.map(|job| format!("{},", job.to_bits())).collect();
        self.notify(&format!("cmd=connected jobs={jobs}"));
    }

    /// `command` is `publish`, `unpublish` or `lookup`.
    pub(crate) fn name_service(&self, command: &str, name: &str, port: &str) -> Result<Line> {
        ensure!(name.len() + port.len() <= MAX_VALUE, Service, "the name and its port are over {MAX_VALUE} bytes");
        let line = format!("cmd={command} name={} port={}", text(name), text(port));
        self.connection.ask(&line).map_err(|cause| error!(Service, "{}", cause.message()))
    }
}

/// A message as one word, cut to the most that a line takes.
pub(crate) fn text(message: &str) -> String {
    hex(&message.as_bytes()[..message.len().min(MAX_VALUE)])
}

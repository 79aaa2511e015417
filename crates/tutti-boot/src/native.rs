//! A rank's side of Tutti's own launcher.

use std::ffi::{OsStr, OsString};
use std::os::fd::BorrowedFd;
use std::os::unix::ffi::OsStrExt;

use tutti_base::{JobId, Result, ensure, error};

use crate::connection::Connection;
use crate::inherited::{self, Attachment};
use crate::place::Place;
use crate::pmi::{Line, MAX_VALUE, hex};
use crate::ticket::Ticket;
use crate::{attach, streams, unwind};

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
    /// The last round that the launcher named before everything was polled. `None` if something else than another
    /// rank might end the wait.
    pub round: Option<u64>,
    /// The bytes that the networks have written, less those that they have read.
    pub balance: i64,
    /// The wait will end if the launcher announces a release, in place of a deadlock.
    pub wants_release: bool,
    pub text: &'a str,
    pub frames: &'a [usize],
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

    pub(crate) fn abort(&self, code: i32, message: &str) -> Result {
        let message = text(message);
        let frames = frames(&unwind::backtrace());
        self.connection.ask(&format!("cmd=abort exitcode={code} message={message} frames={frames}"))?;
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

    /// Gives the present round of the search for a deadlock, and how often the launcher has let standard sends go.
    pub fn report_blocked(&self, wait: Blocked) -> (u64, u64) {
        let mut line = format!("cmd=blocked stamp={} balance={}", wait.stamp, wait.balance);
        if let Some(round) = wait.round {
            line += &format!(" round={round}");
        }
        if wait.wants_release {
            line += " release=1";
        }
        line += &format!(" message={} frames={}", text(wait.text), frames(wait.frames));
        let Ok(reply) = self.connection.ask(&line) else { return (0, 0) };
        (reply.number("round").unwrap_or(0), reply.number("releases").unwrap_or(0))
    }

    pub fn report_unblocked(&self) {
        self.notify("cmd=unblocked");
    }

    /// Reports a mistake that `--check` has found, with the place that it concerns.
    pub fn report_finding(&self, message: &str, stack: &[usize]) {
        let _ = self.connection.ask(&format!("cmd=finding message={} frames={}", text(message), frames(stack)));
    }

    /// Hands over some lines of this rank's profile.
    pub fn report_profile(&self, lines: &str) {
        self.notify(&format!("cmd=profile message={}", text(lines)));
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
fn text(message: &str) -> String {
    hex(&message.as_bytes()[..message.len().min(MAX_VALUE)])
}

/// A backtrace as one word, with the process whose addresses it has.
fn frames(addresses: &[usize]) -> String {
    let mut list = format!("{}:", std::process::id());
    for address in addresses {
        list += &format!("{address:x},");
    }
    list
}

//! A rank's side of Tutti's own launcher.

use std::fs;
use std::os::fd::BorrowedFd;

use tutti_error::{Result, ensure, error};

use crate::launch::Launcher;
use crate::pmi::{Connection, Line, MAX_VALUE, hex};
use crate::{Descriptor, Launch, Ticket, sys};

/// What a rank inherits from its agent.
#[derive(Debug)]
pub struct Native {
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
    pub text: &'a str,
    pub frames: &'a [usize],
}

impl Native {
    /// Nothing, if this process is a rank's child and no rank itself.
    pub(crate) fn join(ticket: Ticket) -> Result<Option<Launch>> {
        let adopt = |descriptor: Descriptor| sys::adopt(descriptor.number, |file| file.st_ino == descriptor.inode);
        let (Some(socket), Some(segment)) = (adopt(ticket.socket), adopt(ticket.segment)) else {
            let advice =
                "let it pass them on (in Python, close_fds=False), or set TUTTI_ALONE=1 to run as a job of one";
            let is_alone = ticket.map.size() == 1 || has_rank_above(&ticket);
            ensure!(is_alone, Other, "a wrapper has closed the descriptors that mpiexec gave this rank; {advice}");
            return Ok(None);
        };
        sys::flush_each_line();
        let Ticket { job, rank, map, appnum, universe_size, usable_cpus, agent_pid, parent, .. } = ticket;
        let native = Native { connection: Connection::new(socket), segment, usable_cpus, agent_pid, parent };
        let (appnum, universe_size) = (Some(appnum), Some(universe_size).filter(|size| *size > 0));
        Ok(Some(Launch { job, rank, map, appnum, universe_size, launcher: Launcher::Native(native) }))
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
        let (message, frames) = (text(message), frames(&crate::backtrace()));
        self.connection.ask(&format!("cmd=abort exitcode={code} message={message} frames={frames}")).map(drop)
    }

    pub(crate) fn publish_card(&self, card: &[u8]) -> Result {
        self.connection.tell(&format!("cmd=store value={}", hex(card)))
    }

    pub(crate) fn card_of(&self, rank: u32) -> Result<Option<Vec<u8>>> {
        let reply = self.connection.ask(&format!("cmd=fetch rank={rank}"))?;
        ensure!(reply.succeeded(), ProcFailed, "rank {rank} has ended");
        Ok(reply.bytes("value"))
    }

    /// Gives the present round of the search for a deadlock, and how often the launcher has let standard sends go.
    pub fn report_blocked(&self, Blocked { stamp, round, balance, text: what, frames: stack }: Blocked) -> (u64, u64) {
        let round = round.map(|round| format!(" round={round}")).unwrap_or_default();
        let line = format!(
            "cmd=blocked stamp={stamp} balance={balance}{round} message={} frames={}",
            text(what),
            frames(stack)
        );
        self.connection.ask(&line).ok().and_then(|it| it.number("round").zip(it.number("releases"))).unwrap_or_default()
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
    pub fn spawn(&self, words: &[String]) -> Result {
        let reply = self.connection.ask(&format!("cmd=spawn message={}", text(&words.join("\0"))))?;
        ensure!(reply.succeeded(), Spawn, "{}", reply.string("message").unwrap_or_default());
        Ok(())
    }

    /// `command` is `publish`, `unpublish` or `lookup`.
    pub(crate) fn name_service(&self, command: &str, name: &str, port: &str) -> Result<Line> {
        let line = format!("cmd={command} name={} port={}", text(name), text(port));
        self.connection.ask(&line).map_err(|cause| error!(Service, "{}", cause.message()))
    }
}

fn text(text: &str) -> String {
    hex(&text.as_bytes()[..text.len().min(MAX_VALUE)])
}

fn frames(addresses: &[usize]) -> String {
    addresses.iter().fold(format!("{}:", std::process::id()), |list, address| list + &format!("{address:x},"))
}

/// Whether an ancestor has taken the ticket, which shows in that its socket closes on exec.
fn has_rank_above(ticket: &Ticket) -> bool {
    let field = |path: String, name: &str| {
        fs::read_to_string(path).ok()?.lines().find_map(|line| Some(line.strip_prefix(name)?.trim().to_owned()))
    };
    let parent = |pid: &u32| field(format!("/proc/{pid}/status"), "PPid:")?.parse().ok();
    let has_taken = |pid| {
        let flags = field(format!("/proc/{pid}/fdinfo/{}", ticket.socket.number), "flags:");
        flags.and_then(|flags| i32::from_str_radix(&flags, 8).ok()).is_some_and(|flags| flags & libc::O_CLOEXEC != 0)
    };
    let mut ancestors = std::iter::successors(parent(&std::process::id()), parent).peekable();
    // A rank's orphan belongs to the agent, and one that has left the job's tree to somebody else.
    let is_orphan =
        ancestors.peek() == Some(&ticket.agent_pid) || !ancestors.clone().any(|pid| pid == ticket.agent_pid);
    is_orphan || ancestors.take_while(|pid| *pid != ticket.agent_pid).any(has_taken)
}

//! A running rank: its processes, and its talk with the launcher.

use std::collections::VecDeque;
use std::process::ExitStatus;

use rustix::event::PollFd;
use tutti_boot::pmi::Line;
use tutti_boot::stack::Stack;

use super::output::Output;
use super::pipe::{Reader, Ready};
use crate::protocol::{RankId, Report};
use crate::sys::processes::{Pipes, Stat};
use crate::sys::signals::{self, SignalSet};

pub struct Rank {
    id: RankId,
    /// The process that was started, which may be a wrapper. It is also the number of the rank's process group.
    pub pid: u32,
    /// How that process has ended.
    pub status: Option<ExitStatus>,
    /// The process that has last started MPI.
    pub mpi_pid: Option<u32>,
    pub threads: Threads,
    /// The processes that have got an interrupt, and may be writing a checkpoint.
    interrupted: Vec<u32>,
    /// The one that the rank has inherited, and any that it has asked for. Replies go to the last.
    sockets: Vec<Reader>,
    pub output: Output,
    /// What it has asked that the node answers by itself.
    pub questions: Vec<Question>,
}

/// What a survey needs to know of the process that has started MPI.
#[derive(Default)]
pub struct Threads {
    /// The one that has done so.
    pub main: Option<u32>,
    /// The one that says where a script is.
    pub script: Option<u32>,
    /// Whether one has reported a wait, with its stack.
    pub is_blocked: bool,
}

pub enum Question {
    AddressOf(RankId),
    /// The state of the search for a deadlock.
    Search,
}

impl Rank {
    pub fn new(id: RankId, pid: u32, socket: Reader, output: Output) -> Rank {
        let sockets = vec![socket];
        Rank {
            id,
            pid,
            status: None,
            mpi_pid: None,
            threads: Threads::default(),
            interrupted: Vec::new(),
            sockets,
            output,
            questions: Vec::new(),
        }
    }

    pub fn interests(&self) -> impl Iterator<Item = PollFd<'_>> {
        self.sockets.iter().map(Reader::interest)
    }

    pub fn reply(&self, line: &str) {
        if let Some(socket) = self.sockets.last() {
            // The rank is waiting for this, so there is room. If it is gone, its exit tells the rest.
            let _ = rustix::io::write(socket, format!("{line}\n").as_bytes());
        }
    }

    pub fn serve(&mut self, ready: &Ready, reports: &mut VecDeque<Report>) {
        if self.sockets.iter().any(|socket| ready.has(socket)) {
            self.read_requests(reports);
        }
    }

    pub fn read_requests(&mut self, reports: &mut VecDeque<Report>) {
        self.sockets.retain_mut(|socket| {
            let is_open = socket.fill();
            for bytes in std::iter::from_fn(|| socket.line()).filter(|bytes| !bytes.is_empty()) {
                let line = Line::new(&bytes);
                let mut text = String::from_utf8_lossy(&bytes).into_owned();
                match line.command() {
                    "enter" => {
                        self.mpi_pid = line.number("pid").or(Some(self.pid));
                        self.threads.main = line.number("thread");
                    }
                    "leave" => self.threads.script = None,
                    "interpreter" => {
                        self.threads.script = line.number("thread");
                        continue;
                    }
                    "blocked" => {
                        self.threads.is_blocked = true;
                        self.questions.push(Question::Search);
                    }
                    "unblocked" => self.threads.is_blocked = false,
                    // Its addresses mean something only here, and only while it lives.
                    "crash" => text = format!("cmd=crash stack={}", Stack::of_crash(&line).unwrap_or_default().word()),
                    "fetch" => {
                        let rank = line.number("rank").unwrap_or(u32::MAX);
                        self.questions.push(Question::AddressOf(RankId { rank, ..self.id }));
                        continue;
                    }
                    _ => {}
                }
                reports.push_back(Report::Request { rank: self.id, line: text });
            }
            is_open
        });
    }

    /// Whether a live process acts as this rank. Any other that has its ticket is then only a child of it.
    pub fn is_taken(&self) -> bool {
        self.mpi_pid.and_then(Stat::of).is_some_and(|process| process.state != 'Z')
    }

    pub fn attach(&mut self, socket: Reader, pid: u32) {
        self.sockets.push(socket);
        self.mpi_pid = Some(pid);
    }

    pub fn signal_group(&self, signal: i32) {
        if !signals::send_to_group(self.pid, signal) && self.status.is_none() {
            signals::send(self.pid, signal); // it has left its group
        }
    }

    /// Signals the `members` of its group, except the filters that its output goes through. They would die of it, and
    /// take the output and the rank with them. Gives those that have got the signal.
    pub fn signal<'a>(&self, signal: i32, members: &'a [Stat]) -> Vec<&'a Stat> {
        let pipes: Vec<Pipes> = members.iter().map(|member| Pipes::of(member.pid)).collect();
        let mut targets = Vec::new();
        for (member, own_pipes) in members.iter().zip(&pipes) {
            let is_filter =
                own_pipes.input.is_some_and(|input| pipes.iter().any(|other| other.outputs.contains(&input)));
            if !is_filter || member.pid == self.pid || Some(member.pid) == self.mpi_pid {
                targets.push(member);
            }
        }
        if targets.len() == members.len() {
            self.signal_group(signal);
        } else {
            for target in &targets {
                signals::send(target.pid, signal);
            }
        }
        targets
    }

    /// `inherited` has the signals that the rank was started to ignore.
    pub fn interrupt(&mut self, signal: i32, members: &[Stat], inherited: SignalSet) {
        // A shell starts a background job with SIGINT ignored. A rank that has left it so would only sit out its time.
        let is_unheard = inherited.contains(signal) && members.iter().all(|member| member.ignored.contains(signal));
        let signal = if is_unheard { libc::SIGTERM } else { signal };
        for target in self.signal(signal, members) {
            if !target.ignored.contains(signal) || Some(target.pid) == self.mpi_pid {
                self.interrupted.push(target.pid);
            }
        }
    }

    /// Spares the rest of its group, so that a filter can still pass on its last words.
    pub fn kill(&mut self) {
        if self.status.is_none() {
            signals::send(self.pid, libc::SIGKILL);
        }
        for pid in self.interrupted.iter().chain(&self.mpi_pid) {
            if *pid != self.pid && self.has_member(*pid) {
                signals::send(*pid, libc::SIGKILL);
            }
        }
    }

    /// A wrapper may die of an interrupt that the program behind it handles.
    pub fn has_ended(&self) -> bool {
        self.status.is_some() && !self.interrupted.iter().any(|pid| self.has_member(*pid))
    }

    fn has_member(&self, pid: u32) -> bool {
        Stat::of(pid).is_some_and(|process| process.group == self.pid && process.state != 'Z')
    }
}

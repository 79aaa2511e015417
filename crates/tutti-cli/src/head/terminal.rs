//! The launcher's own standard streams. They may be shared with other programs, so they stay in blocking mode.

use std::collections::VecDeque;
use std::os::fd::BorrowedFd;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::{FileType, fstat};
use rustix::io::Errno;
use rustix::stdio::{stderr, stdin, stdout};

/// Past this much waiting output, the ranks are slowed down.
const MOST_WAITING: usize = 1 << 20;
/// A pipe that has room takes this much without blocking.
const PIPE_BYTES: usize = 4096;

pub struct Terminal {
    /// Whether each piece is for standard error. One queue keeps lines whole when both streams lead to one file.
    waiting: VecDeque<(bool, Vec<u8>)>,
    written: usize,
    len: usize,
    failure: Option<Errno>,
}

fn stream(is_error: bool) -> BorrowedFd<'static> {
    if is_error { stderr() } else { stdout() }
}

impl Terminal {
    pub fn new() -> Terminal {
        Terminal { waiting: VecDeque::new(), written: 0, len: 0, failure: None }
    }

    pub fn push(&mut self, is_error: bool, bytes: Vec<u8>) {
        self.len += bytes.len();
        self.waiting.push_back((is_error, bytes));
    }

    pub fn say(&mut self, text: &str) {
        self.push(true, format!("mpiexec: {}\n", text.trim_end()).into());
    }

    pub fn is_full(&self) -> bool {
        self.len > MOST_WAITING
    }

    pub fn interest(&self) -> Option<(BorrowedFd<'static>, PollFlags)> {
        self.waiting.front().map(|(is_error, _)| (stream(*is_error), PollFlags::OUT))
    }

    /// Writes what fits, and says whether anybody still reads standard output.
    pub fn flush(&mut self) -> bool {
        while self.write(false) {}
        self.failure != Some(Errno::PIPE)
    }

    /// Writes all, and gives the exit status, which shows lost output.
    pub fn drain(mut self, status: u8) -> u8 {
        while self.write(true) {}
        let Some(cause) = self.failure.take().filter(|cause| *cause != Errno::PIPE) else { return status };
        self.say(&format!("some of the job's output is lost: {cause}"));
        while self.write(true) {}
        status.max(1)
    }

    fn write(&mut self, blocks: bool) -> bool {
        let Some((is_error, bytes)) = self.waiting.front() else { return false };
        let (file, rest) = (stream(*is_error), &bytes[self.written..]);
        if poll(&mut [PollFd::new(&file, PollFlags::OUT)], Some(&Default::default()).filter(|_| !blocks)) == Ok(0) {
            return false;
        }
        let is_file = || fstat(file).is_ok_and(|it| FileType::from_raw_mode(it.st_mode) == FileType::RegularFile);
        let len = if rest.len() <= PIPE_BYTES || blocks || is_file() { rest.len() } else { PIPE_BYTES };
        self.written += match rustix::io::write(file, &rest[..len]) {
            Ok(len) => len,
            Err(Errno::INTR | Errno::AGAIN) => 0,
            Err(cause) => {
                self.failure = self.failure.or(Some(cause).filter(|_| !is_error));
                rest.len()
            }
        };
        if self.written == bytes.len() {
            (self.len, self.written) = (self.len - bytes.len(), 0);
            self.waiting.pop_front();
        }
        true
    }
}

/// A job in the background would be stopped for reading its terminal.
pub fn may_read() -> bool {
    rustix::termios::tcgetpgrp(stdin()).ok().is_none_or(|group| group == rustix::process::getpgrp())
}

/// Some of standard input, or nothing at its end.
pub fn read_input() -> Vec<u8> {
    let mut bytes = vec![0; 64 << 10];
    let len = rustix::io::retry_on_intr(|| rustix::io::read(stdin(), &mut bytes[..])).unwrap_or(0);
    bytes[..len].into()
}

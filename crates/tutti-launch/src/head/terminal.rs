//! The launcher's standard output and standard error. They may be shared with other programs, so they stay in blocking
//! mode.

use std::collections::VecDeque;
use std::os::fd::BorrowedFd;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{FileType, fstat};
use rustix::io::Errno;
use rustix::stdio::{stderr, stdout};

use crate::protocol::{RankId, Stream};

/// Past this much waiting output, the ranks are slowed down.
const MAX_QUEUED: usize = 1 << 20;
/// A pipe that has room takes this much without blocking.
const PIPE_BUF: usize = 4096;
/// For so long, the output of others waits for a rank to end a line that has been shown in part.
const LINE_TIME: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Terminal {
    /// One queue for both streams keeps lines whole when they lead to one file.
    queue: VecDeque<Piece>,
    /// How much of the first piece has been written.
    written: usize,
    open_line: Option<OpenLine>,
    /// The bytes of all pieces that are queued or held.
    len: usize,
    /// Why standard output could not be written.
    failure: Option<Errno>,
}

struct Piece {
    /// `None` for the launcher's own words.
    rank: Option<RankId>,
    stream: Stream,
    bytes: Vec<u8>,
}

struct OpenLine {
    rank: RankId,
    stream: Stream,
    /// What others have written meanwhile, and since when.
    held: Vec<Piece>,
    held_since: Option<Instant>,
}

fn descriptor(stream: Stream) -> BorrowedFd<'static> {
    match stream {
        Stream::Stdout => stdout(),
        Stream::Stderr => stderr(),
    }
}

impl Terminal {
    pub fn push(&mut self, rank: RankId, stream: Stream, bytes: Vec<u8>) {
        self.len += bytes.len();
        self.admit(Piece { rank: Some(rank), stream, bytes });
    }

    pub fn say(&mut self, text: &str) {
        let bytes = format!("mpiexec: {}\n", text.trim_end()).into_bytes();
        self.len += bytes.len();
        self.admit(Piece { rank: None, stream: Stream::Stderr, bytes });
    }

    fn admit(&mut self, piece: Piece) {
        if let Some(line) = self.open_line.as_mut().filter(|line| Some(line.rank) != piece.rank) {
            line.held_since.get_or_insert_with(Instant::now);
            line.held.push(piece);
            return;
        }
        let ends_line = matches!(piece.bytes.last(), Some(b'\n' | b'\r'));
        let ends_open_line = ends_line && self.open_line.as_ref().is_some_and(|line| line.stream == piece.stream);
        if let Some(rank) = piece.rank.filter(|_| !ends_line) {
            self.open_line.get_or_insert(OpenLine { rank, stream: piece.stream, held: Vec::new(), held_since: None });
        }
        self.queue.push_back(piece);
        if ends_open_line {
            self.release_held();
        }
    }

    fn release_held(&mut self) {
        for piece in self.open_line.take().map(|line| line.held).unwrap_or_default() {
            self.admit(piece);
        }
    }

    /// Nobody need wait for this rank to end its line.
    pub fn rank_has_ended(&mut self, rank: RankId) {
        if self.open_line.as_ref().is_some_and(|line| line.rank == rank) {
            self.release_held();
        }
    }

    pub fn holds_output(&self) -> bool {
        self.open_line.as_ref().is_some_and(|line| !line.held.is_empty())
    }

    pub fn is_full(&self) -> bool {
        self.len > MAX_QUEUED
    }

    pub fn interest(&self) -> Option<PollFd<'static>> {
        self.queue.front().map(|piece| PollFd::from_borrowed_fd(descriptor(piece.stream), PollFlags::OUT))
    }

    /// Writes what fits, and says whether anybody still reads standard output.
    pub fn flush(&mut self) -> bool {
        if self.open_line.as_ref().and_then(|line| line.held_since).is_some_and(|since| since.elapsed() >= LINE_TIME) {
            self.release_all();
        }
        while self.write(false) {}
        self.failure != Some(Errno::PIPE)
    }

    /// Gives up on the open line, and on any that the held pieces leave open.
    fn release_all(&mut self) {
        self.queue.extend(self.open_line.take().map(|line| line.held).unwrap_or_default());
    }

    /// Writes all, and gives the exit status, which shows lost output.
    pub fn drain(mut self, status: u8) -> u8 {
        self.release_all();
        while self.write(true) {}
        let Some(cause) = self.failure.take().filter(|cause| *cause != Errno::PIPE) else { return status };
        self.say(&format!("some of the job's output is lost: {cause}"));
        while self.write(true) {}
        status.max(1)
    }

    /// Says whether there was anything to write, and room for it.
    fn write(&mut self, blocks: bool) -> bool {
        let Some(piece) = self.queue.front() else { return false };
        let file = descriptor(piece.stream);
        let timeout = if blocks { None } else { Some(&Timespec::default()) };
        if poll(&mut [PollFd::new(&file, PollFlags::OUT)], timeout) == Ok(0) {
            return false;
        }
        let rest = &piece.bytes[self.written..];
        let is_file = || fstat(file).is_ok_and(|file| FileType::from_raw_mode(file.st_mode) == FileType::RegularFile);
        let len = if rest.len() <= PIPE_BUF || blocks || is_file() { rest.len() } else { PIPE_BUF };
        self.written += match rustix::io::write(file, &rest[..len]) {
            Ok(len) => len,
            Err(Errno::INTR | Errno::AGAIN) => 0,
            Err(cause) => {
                if piece.stream == Stream::Stdout {
                    self.failure.get_or_insert(cause);
                }
                rest.len()
            }
        };
        if self.written == piece.bytes.len() {
            self.len -= self.written;
            self.written = 0;
            self.queue.pop_front();
        }
        true
    }
}

//! A rank's standard output and standard error, cut into lines and labelled.

use std::collections::VecDeque;
use std::os::fd::OwnedFd;
use std::time::{Duration, Instant};

use rustix::event::PollFd;

use super::pipe::{Reader, Ready};
use crate::protocol::{RankId, Report, Stream};
use crate::sys::time;

/// A prompt has no line end, so after this long the start of a line is shown. Only rank 0 can be prompting.
pub const PROMPT_TIME: Duration = Duration::from_millis(100);
/// A longer line is passed on in pieces.
const LONGEST_LINE: usize = 1 << 20;
/// No pipe holds more than so many reads, and a child of the rank may go on writing for ever.
const MAX_FINAL_READS: usize = 8;

/// Both streams of one rank.
pub struct Output {
    rank: RankId,
    /// Those that are still open.
    pipes: Vec<Pipe>,
}

struct Pipe {
    stream: Stream,
    reader: Reader,
    label: Vec<String>,
    is_in_line: bool,
    /// Since when the start of a line has waited for its end.
    held_since: Option<Instant>,
}

impl Output {
    /// Each stream comes with its label: the pieces between the places for the time.
    pub fn new(rank: RankId, streams: impl Iterator<Item = (Stream, OwnedFd, Vec<String>)>) -> Output {
        let pipe = |(stream, file, label)| Pipe {
            stream,
            reader: Reader::new(file),
            label,
            is_in_line: false,
            held_since: None,
        };
        Output { rank, pipes: streams.map(pipe).collect() }
    }

    pub fn is_open(&self) -> bool {
        !self.pipes.is_empty()
    }

    pub fn holds_prompt(&self) -> bool {
        self.pipes.iter().any(|pipe| pipe.held_since.is_some())
    }

    pub fn inodes(&self) -> impl Iterator<Item = u64> {
        self.pipes.iter().filter_map(|pipe| Some(rustix::fs::fstat(&pipe.reader).ok()?.st_ino))
    }

    pub fn interests(&self) -> impl Iterator<Item = PollFd<'_>> {
        self.pipes.iter().map(|pipe| pipe.reader.interest())
    }

    pub fn serve(&mut self, ready: &Ready, reports: &mut VecDeque<Report>) {
        self.pipes.retain_mut(|pipe| {
            let is_prompt = pipe.held_since.is_some_and(|since| since.elapsed() >= PROMPT_TIME);
            if !is_prompt && !ready.has(&pipe.reader) {
                return true;
            }
            let held = pipe.reader.bytes.len();
            let is_open = pipe.reader.fill();
            let is_stalled = is_prompt && pipe.reader.bytes.len() == held;
            pipe.pass_on(self.rank, is_stalled || !is_open, reports);
            is_open
        });
    }

    /// Passes on the lines that the pipes hold now.
    pub fn drain(&mut self, reports: &mut VecDeque<Report>) {
        self.pipes.retain_mut(|pipe| {
            for _ in 0..MAX_FINAL_READS {
                let held = pipe.reader.bytes.len();
                let is_open = pipe.reader.fill();
                let is_empty = pipe.reader.bytes.len() == held;
                pipe.pass_on(self.rank, !is_open, reports);
                if !is_open || is_empty {
                    return is_open;
                }
            }
            true
        });
    }

    /// Passes on all that is left, though somebody still holds the pipes.
    pub fn close(mut self, reports: &mut VecDeque<Report>) {
        self.drain(reports);
        for pipe in &mut self.pipes {
            pipe.pass_on(self.rank, true, reports);
        }
    }
}

impl Pipe {
    /// Reports the whole lines that have been read, or `all` that has.
    fn pass_on(&mut self, rank: RankId, all: bool, reports: &mut VecDeque<Report>) {
        let unsent = &mut self.reader.bytes;
        let len = if all || unsent.len() > LONGEST_LINE {
            unsent.len()
        } else {
            unsent.iter().rposition(|byte| matches!(byte, b'\n' | b'\r')).map_or(0, |last| last + 1)
        };
        let bytes: Vec<u8> = unsent.drain(..len).collect();
        self.held_since = (rank.rank == 0 && !unsent.is_empty()).then(Instant::now);
        if !bytes.is_empty() {
            reports.push_back(Report::Output { rank, stream: self.stream, bytes: self.labelled(bytes) });
        }
    }

    fn labelled(&mut self, bytes: Vec<u8>) -> Vec<u8> {
        let label = match &self.label[..] {
            [only] if only.is_empty() => return bytes,
            [only] => only.clone().into_bytes(),
            pieces => Vec::from_iter(pieces.iter().map(String::as_bytes)).join(&time::now()[..]),
        };
        let mut labelled = Vec::new();
        for line in bytes.split_inclusive(|byte| *byte == b'\n') {
            if !self.is_in_line {
                labelled.extend(&label);
            }
            labelled.extend(line);
            self.is_in_line = !line.ends_with(b"\n");
        }
        labelled
    }
}

//! A running rank: its output, and its talk with the launcher.

use std::collections::VecDeque;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use rustix::event::PollFlags;
use tutti_boot::pmi::Line;

use super::channel::{Inlet, Ready};
use crate::protocol::{Frame, Report};

/// A longer line is passed on in pieces.
const LONGEST_LINE: usize = 1 << 20;

pub struct Rank {
    pub pid: u32,
    pub socket: Option<Inlet>,
    /// Standard output and standard error.
    pub streams: [Stream; 2],
}

pub struct Stream {
    pub inlet: Option<Inlet>,
    pub label: Vec<u8>,
    pub is_in_line: bool,
    /// Since when the start of a line has waited for its end.
    pub held: Option<std::time::Instant>,
}

impl Rank {
    /// A prompt has no line end, so after this long the start of a line is shown. Only rank 0 can be prompting.
    pub const PROMPT_TIME: std::time::Duration = std::time::Duration::from_millis(100);

    pub fn interests(&self, is_full: bool) -> impl Iterator<Item = (BorrowedFd<'_>, PollFlags)> {
        let streams = self.streams.iter().filter(move |_| !is_full).flat_map(|stream| &stream.inlet);
        self.socket.iter().chain(streams).map(|inlet| (inlet.as_fd(), PollFlags::IN))
    }

    pub fn reply(&mut self, line: &str) {
        // The rank is waiting for this, so there is room. If it is gone, its exit tells the rest.
        let _ = self.socket.as_ref().map(|socket| rustix::io::write(socket, format!("{line}\n").as_bytes()));
    }

    pub fn serve(&mut self, process: u64, ready: &Ready, reports: &mut VecDeque<Report>) {
        let shows_prompts = tutti_os::ProcessId::from_bits(process).rank() == 0;
        for (is_error, stream) in [false, true].into_iter().zip(&mut self.streams) {
            let is_due = stream.held.is_some_and(|since| since.elapsed() >= Rank::PROMPT_TIME);
            if is_due || stream.inlet.as_ref().is_some_and(|inlet| ready.has(inlet)) {
                reports.extend(stream.pass_on(is_due, shows_prompts).map(|bytes| Report::Output(is_error, bytes)));
            }
        }
        if self.socket.as_ref().is_some_and(|socket| ready.has(socket)) {
            self.listen(process, reports);
        }
    }

    fn listen(&mut self, process: u64, reports: &mut VecDeque<Report>) {
        let Some(socket) = &mut self.socket else { return };
        let is_open = socket.fill();
        for bytes in std::iter::from_fn(|| socket.line()).filter(|line| !line.is_empty()) {
            let frames = Line::new(&bytes).text("frames").map(|list| locate(list, self.pid)).unwrap_or_default();
            reports.push_back(Report::Line(process, String::from_utf8_lossy(&bytes).into(), frames));
        }
        self.socket.take_if(|_| !is_open);
    }

    /// Reports all that the rank has left, and then its end.
    pub fn finish(mut self, process: u64, status: ExitStatus, reports: &mut VecDeque<Report>) {
        for (is_error, stream) in [false, true].into_iter().zip(&mut self.streams) {
            // No pipe holds more than this, and a child of the rank may go on writing for ever.
            let pieces = std::iter::from_fn(|| stream.pass_on(true, false)).take(8);
            reports.extend(pieces.map(|bytes| Report::Output(is_error, bytes)));
        }
        self.listen(process, reports);
        reports.push_back(Report::Exited(process, status.into_raw()));
    }
}

impl Stream {
    /// The whole lines that have come, or with `all`, everything.
    fn pass_on(&mut self, all: bool, shows_prompts: bool) -> Option<Vec<u8>> {
        let inlet = self.inlet.as_mut()?;
        let (is_open, ends_line) = (inlet.fill(), |byte: &u8| matches!(byte, b'\n' | b'\r'));
        let whole = inlet.bytes.iter().rposition(ends_line).map_or(0, |last| last + 1);
        let len = if all || !is_open || inlet.bytes.len() > LONGEST_LINE { inlet.bytes.len() } else { whole };
        let mut bytes: Vec<u8> = inlet.bytes.drain(..len).collect();
        self.held = (shows_prompts && !inlet.bytes.is_empty()).then(std::time::Instant::now);
        self.inlet.take_if(|_| !is_open);
        if !self.label.is_empty() {
            for line in std::mem::take(&mut bytes).split_inclusive(|byte| *byte == b'\n') {
                bytes.extend(self.label.iter().filter(|_| !self.is_in_line).chain(line));
                self.is_in_line = !line.ends_with(b"\n");
            }
        }
        Some(bytes).filter(|bytes| !bytes.is_empty())
    }
}

/// Says which file each of a list of addresses is in.
fn locate(list: &str, rank_pid: u32) -> Vec<Frame> {
    // Under a wrapper, the process that speaks is not the one that was started.
    let (pid, list) =
        list.split_once(':').and_then(|(pid, list)| Some((pid.parse().ok()?, list))).unwrap_or((rank_pid, list));
    let maps = std::fs::read_to_string(format!("/proc/{pid}/maps")).unwrap_or_default();
    let hex = |text: &str| u64::from_str_radix(text, 16).ok();
    let mapping = |line: &'_ str| {
        let (start, end) = line.split(' ').next()?.split_once('-')?;
        Some((hex(start)?..hex(end)?, line[line.find('/')?..].to_owned()))
    };
    let mappings: Vec<_> = maps.lines().filter_map(mapping).collect();
    let frame = |address: u64| {
        let file = mappings.iter().find(|it| it.0.contains(&address)).map(|it| it.1.clone()).unwrap_or_default();
        Frame { base: mappings.iter().find(|it| it.1 == file).map_or(0, |it| it.0.start), file, address }
    };
    list.split(',').filter_map(hex).filter(|address| *address != 0).take(64).map(frame).collect()
}

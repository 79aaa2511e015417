//! Pipes and sockets that never block.

use std::collections::{HashSet, VecDeque};
use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};

/// No message is longer, so a stream that has no line end by then is broken.
pub const MAX_LINE: usize = 64 << 20;
/// After so much from one descriptor, the others get their turn.
const MAX_READ: usize = 256 << 10;

/// The descriptors that a wait has found ready.
pub struct Ready(HashSet<RawFd>);

impl Ready {
    pub fn wait(mut watched: Vec<PollFd>, limit: Option<Duration>) -> Ready {
        // After an error nothing is ready, and the caller comes again.
        let _ = poll(&mut watched, limit.and_then(|limit| Timespec::try_from(limit).ok()).as_ref());
        let ready = watched.iter().filter(|file| !file.revents().is_empty());
        Ready(ready.map(|file| file.as_fd().as_raw_fd()).collect())
    }

    pub fn has(&self, file: impl AsFd) -> bool {
        self.0.contains(&file.as_fd().as_raw_fd())
    }
}

fn nonblocking(file: impl Into<OwnedFd>) -> File {
    let file = file.into();
    let _ = rustix::io::ioctl_fionbio(&file, true); // it works on every pipe and socket
    file.into()
}

pub struct Reader {
    file: File,
    pub bytes: Vec<u8>,
    /// How many of them have been taken as lines.
    taken: usize,
}

impl Reader {
    pub fn new(file: impl Into<OwnedFd>) -> Reader {
        Reader { file: nonblocking(file), bytes: Vec::new(), taken: 0 }
    }

    pub fn interest(&self) -> PollFd<'_> {
        PollFd::new(&self.file, PollFlags::IN)
    }

    /// Reads some of what has come, and says whether more may.
    pub fn fill(&mut self) -> bool {
        self.bytes.drain(..std::mem::take(&mut self.taken));
        let is_open = match (&self.file).take(MAX_READ as u64).read_to_end(&mut self.bytes) {
            Ok(len) => len == MAX_READ,
            Err(cause) => cause.kind() == ErrorKind::WouldBlock,
        };
        is_open && self.bytes.len() < MAX_LINE
    }

    /// The next whole line, without its end.
    pub fn line(&mut self) -> Option<Vec<u8>> {
        let rest = &self.bytes[self.taken..];
        let len = rest.iter().position(|byte| *byte == b'\n')?;
        self.taken += len + 1;
        Some(rest[..len].into())
    }
}

impl AsFd for Reader {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.file.as_fd()
    }
}

pub struct Writer {
    file: File,
    queue: VecDeque<u8>,
}

impl Writer {
    pub fn new(file: impl Into<OwnedFd>) -> Writer {
        Writer { file: nonblocking(file), queue: VecDeque::new() }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.queue.extend(bytes);
    }

    /// How many bytes are still to be written.
    pub fn queued(&self) -> usize {
        self.queue.len()
    }

    pub fn interest(&self) -> Option<PollFd<'_>> {
        (self.queued() > 0).then(|| PollFd::new(&self.file, PollFlags::OUT))
    }

    /// Writes what fits, and says whether the reader is still there.
    pub fn flush(&mut self) -> bool {
        while !self.queue.is_empty() {
            match self.file.write(self.queue.as_slices().0) {
                Ok(len) => drop(self.queue.drain(..len)),
                Err(cause) if cause.kind() == ErrorKind::WouldBlock => break,
                Err(_) => {
                    self.queue.clear();
                    return false;
                }
            }
        }
        true
    }
}

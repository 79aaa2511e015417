//! The launcher's standard input, where the rank that is to read it cannot simply inherit it.

use std::os::fd::BorrowedFd;

use rustix::stdio::stdin;

use crate::protocol::HostId;
use crate::sys::processes::Stat;

const CHUNK: usize = 64 << 10;

pub struct Input {
    /// Whether it is the launcher's controlling terminal, which belongs to whoever is in the foreground.
    is_terminal: bool,
    /// The reader's host, if the head forwards the input.
    pub host: Option<HostId>,
    /// Whether that host has taken all that was sent.
    pub is_wanted: bool,
}

impl Input {
    /// Call it before the worker gives up its controlling terminal.
    pub fn new() -> Input {
        Input { is_terminal: rustix::termios::tcgetpgrp(stdin()).is_ok(), host: None, is_wanted: true }
    }

    /// Whether reading now would take what is typed for another program.
    pub fn is_in_background(&self) -> bool {
        let guard = || Stat::of(std::os::unix::process::parent_id());
        self.is_terminal && guard().is_some_and(|guard| guard.foreground_group != Some(guard.group))
    }

    pub fn is_pending(&self) -> bool {
        self.host.is_some() && self.is_wanted
    }

    /// The descriptor, if it is to be read now.
    pub fn readable(&self) -> Option<BorrowedFd<'static>> {
        (self.is_pending() && !self.is_in_background()).then(stdin)
    }

    /// Some of it, or nothing at its end.
    pub fn read(&mut self) -> Vec<u8> {
        let mut bytes = vec![0; CHUNK];
        let len = rustix::io::retry_on_intr(|| rustix::io::read(stdin(), &mut bytes[..])).unwrap_or(0);
        bytes.truncate(len);
        self.is_wanted = false;
        bytes
    }
}

//! A rank's socket to its launcher, which carries lines of PMI-1.

use std::os::fd::BorrowedFd;
use std::sync::{Mutex, PoisonError};

use rustix::io::retry_on_intr;
use rustix::net::{RecvFlags, SendFlags, recv, send};
use tutti_base::{Error, Result, ensure, error};

use crate::pmi::{Line, MAX_LINE};

#[derive(Debug)]
pub(crate) struct Connection {
    pub(crate) socket: BorrowedFd<'static>,
    writing: Mutex<()>,
    /// Held from a request to its reply. Notices pass meanwhile.
    asking: Mutex<()>,
}

impl Connection {
    pub fn new(socket: BorrowedFd<'static>) -> Connection {
        Connection { socket, writing: Mutex::new(()), asking: Mutex::new(()) }
    }

    /// Sends a line that has no reply.
    pub fn tell(&self, line: &str) -> Result {
        let line = format!("{line}\n");
        let _writing = self.writing.lock().unwrap_or_else(PoisonError::into_inner);
        let mut rest = line.as_bytes();
        while !rest.is_empty() {
            let sent = retry_on_intr(|| send(self.socket, rest, SendFlags::NOSIGNAL)).map_err(lost)?;
            rest = &rest[sent..];
        }
        Ok(())
    }

    /// Sends a line and waits for the reply.
    pub fn ask(&self, line: &str) -> Result<Line> {
        let _asking = self.asking.lock().unwrap_or_else(PoisonError::into_inner);
        self.tell(line)?;
        let mut reply = Vec::new();
        let mut piece = [0; 2048];
        while !reply.ends_with(b"\n") {
            let (length, _) = retry_on_intr(|| recv(self.socket, &mut piece, RecvFlags::empty())).map_err(lost)?;
            ensure!(length > 0, Other, "the launcher has closed its connection");
            ensure!(reply.len() < MAX_LINE, Other, "the launcher sent a line of more than {MAX_LINE} bytes");
            reply.extend_from_slice(&piece[..length]);
        }
        Ok(Line::new(&reply))
    }
}

fn lost(cause: rustix::io::Errno) -> Error {
    error!(Other, "the connection to the launcher is lost: {cause}")
}

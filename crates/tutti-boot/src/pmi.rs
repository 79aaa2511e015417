//! PMI-1: lines of `key=value` words on a socket. Tutti's launcher uses the same form for its own commands.

use std::fmt::Write;
use std::os::fd::BorrowedFd;
use std::str::FromStr;
use std::sync::{Mutex, PoisonError};

use rustix::io::retry_on_intr;
use rustix::net::{RecvFlags, SendFlags, recv, send};
use tutti_base::{Error, Result, ensure, error};

/// The most bytes that a rank can put under one key.
pub const MAX_VALUE: usize = 1 << 20;
/// The longest line that either side accepts.
pub const MAX_LINE: usize = 2 * MAX_VALUE + 1024;

/// One request or reply.
#[derive(Clone, Debug)]
pub struct Line(String);

impl Line {
    pub fn new(bytes: &[u8]) -> Line {
        Line(String::from_utf8_lossy(bytes).into_owned())
    }

    /// The value of `cmd`, or nothing.
    pub fn command(&self) -> &str {
        self.text("cmd").unwrap_or_default()
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.0.split_ascii_whitespace().find_map(|word| word.strip_prefix(key)?.strip_prefix('='))
    }

    pub fn number<T: FromStr>(&self, key: &str) -> Option<T> {
        self.text(key)?.parse().ok()
    }

    /// A value that was written with [`hex`].
    pub fn bytes(&self, key: &str) -> Option<Vec<u8>> {
        unhex(self.text(key)?)
    }

    /// Text that was written with [`hex`].
    pub fn string(&self, key: &str) -> Option<String> {
        self.bytes(key).map(|bytes| String::from_utf8_lossy(&bytes).into())
    }

    /// Whether a reply reports no error. Some servers leave `rc` out.
    pub fn succeeded(&self) -> bool {
        self.text("rc").is_none_or(|code| code == "0")
    }
}

/// Any bytes as one word.
pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().fold(String::with_capacity(2 * bytes.len()), |mut word, byte| {
        let _ = write!(word, "{byte:02x}");
        word
    })
}

pub(crate) fn unhex(word: &str) -> Option<Vec<u8>> {
    let digit = |byte: u8| char::from(byte).to_digit(16);
    let (pairs, []) = word.as_bytes().as_chunks() else { return None };
    pairs.iter().map(|&[high, low]| Some((digit(high)? << 4 | digit(low)?) as u8)).collect()
}

/// A rank's end of the socket.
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
            rest = &rest[retry_on_intr(|| send(self.socket, rest, SendFlags::NOSIGNAL)).map_err(lost)?..];
        }
        Ok(())
    }

    /// Sends a line and waits for the reply.
    pub fn ask(&self, line: &str) -> Result<Line> {
        let _asking = self.asking.lock().unwrap_or_else(PoisonError::into_inner);
        self.tell(line)?;
        let (mut reply, mut piece) = (Vec::new(), [0; 2048]);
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_travel_as_a_value_whatever_noise_follows() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let [value, noise] = [(); 2].map(|()| Vec::from_iter((0..random.usize(..40)).map(|_| random.u8(..))));
            let line = Line::new(&[format!("cmd=put value={} other=", hex(&value)).as_bytes(), &noise].concat());
            assert_eq!((line.command(), line.bytes("value")), ("put", Some(value)));
            assert!(line.bytes("other").is_none_or(|bytes| 2 * bytes.len() <= noise.len()));
        }
    }
}

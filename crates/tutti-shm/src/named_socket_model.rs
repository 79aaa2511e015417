//! The kernel's side of a named socket, for loom. There is one socket, and neither time nor the others end a wait.

use std::io;
use std::os::fd::BorrowedFd;
use std::time::Duration;

use loom::sync::{Condvar, Mutex};

loom::lazy_static! {
    static ref HAS_DATAGRAM: (Mutex<bool>, Condvar) = (Mutex::new(false), Condvar::new());
}

pub(crate) struct NamedSocket;

impl NamedSocket {
    pub fn new() -> io::Result<NamedSocket> {
        Ok(NamedSocket)
    }

    pub fn name(&self) -> u32 {
        1
    }

    pub fn wait(&self, _: BorrowedFd, _: Duration) {
        let mut has_datagram = HAS_DATAGRAM.0.lock().unwrap();
        while !*has_datagram {
            has_datagram = HAS_DATAGRAM.1.wait(has_datagram).unwrap();
        }
        *has_datagram = false;
    }

    pub fn wake(_: u32) -> io::Result<()> {
        *HAS_DATAGRAM.0.lock().unwrap() = true;
        HAS_DATAGRAM.1.notify_all();
        Ok(())
    }
}

//! The descriptors that a launcher has left open for this process, and has named in its environment.
//!
//! By naming one there, a launcher hands it over to the MPI library. Nothing in Tutti ever closes it.

use std::env;
use std::os::fd::{BorrowedFd, RawFd};

use rustix::fs::{FileType, Stat, fstat};
use rustix::io::{FdFlags, fcntl_setfd};
use tutti_base::Result;

use crate::ticket::{Descriptor, Ticket};

/// A rank's socket to its agent, and its host's shared memory.
pub(crate) struct Attachment {
    pub socket: BorrowedFd<'static>,
    pub segment: BorrowedFd<'static>,
}

/// The ticket from Tutti's launcher, with its descriptors unless they have been closed.
pub(crate) fn ticket() -> Result<Option<(Ticket, Option<Attachment>)>> {
    let Some(text) = env::var_os(Ticket::VARIABLE) else { return Ok(None) };
    let ticket = Ticket::parse(text.as_encoded_bytes())?;
    // SAFETY: the launcher has named it, and the inode shows that it is still the same file.
    let take = |named: Descriptor| unsafe { take_over(named.number, |file| file.st_ino == named.inode) };
    let attachment =
        take(ticket.socket).zip(take(ticket.segment)).map(|(socket, segment)| Attachment { socket, segment });
    Ok(Some((ticket, attachment)))
}

/// The socket of a launcher that speaks PMI-1.
pub(crate) fn pmi_socket() -> Option<BorrowedFd<'static>> {
    let number = env::var("PMI_FD").ok()?.parse().ok()?;
    // SAFETY: the launcher has named it.
    unsafe { take_over(number, |file| FileType::from_raw_mode(file.st_mode) == FileType::Socket) }
}

/// Takes a descriptor if it is open and the expected file, and makes it close on exec.
///
/// # Safety
/// If it is that file, then nobody will close it.
unsafe fn take_over(number: RawFd, is_expected: impl FnOnce(&Stat) -> bool) -> Option<BorrowedFd<'static>> {
    // SAFETY: F_GETFD touches no memory, and fails on a number that is not open.
    if unsafe { libc::fcntl(number, libc::F_GETFD) } < 0 {
        return None;
    }
    // SAFETY: it is open, and is kept only if it is the file that stays so.
    let file = unsafe { BorrowedFd::borrow_raw(number) };
    if !is_expected(&fstat(file).ok()?) {
        return None;
    }
    fcntl_setfd(file, FdFlags::CLOEXEC).ok()?;
    Some(file)
}

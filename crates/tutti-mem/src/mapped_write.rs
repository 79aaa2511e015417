//! Writes many short runs of a file with few system calls, through a mapping of its cache.
//!
//! Unlike reading the gaps and writing them back, this changes no other byte, and so needs no lock.

use std::io;
use std::os::fd::BorrowedFd;

use rustix::mm::{Advice, madvise};
use rustix::param::page_size;

use crate::View;
use crate::mapping::Mapping;

const MOST_VECTORS: usize = libc::UIO_MAXIOV as usize;

/// Spreads `data` over rising runs, each an offset and a length, which must be within the file. After a failure, any
/// part may have been written.
pub fn write_mapped(file: BorrowedFd, runs: &[(u64, usize)], data: View) -> io::Result<()> {
    let (Some(first), Some(last)) = (runs.first(), runs.last()) else { return Ok(()) };
    let start = first.0 - first.0 % page_size() as u64;
    let mapping = Mapping::new(file, start, (last.0 - start) as usize + last.1)?;
    let (pages, mut done) = (mapping.span(), 0);
    // SAFETY: this advice changes no byte. Without it, the pages come one fault at a time.
    let _ = unsafe { madvise(pages.as_ptr().cast(), pages.len(), Advice::LinuxPopulateWrite) };
    let vector = |bytes: View| libc::iovec { iov_base: bytes.as_ptr().cast_mut().cast(), iov_len: bytes.len() };
    for batch in runs.chunks(MOST_VECTORS) {
        let to = Vec::from_iter(batch.iter().map(|(at, len)| vector(pages.view().slice((at - start) as usize, *len))));
        let from = vector(data.slice(done, batch.iter().map(|run| run.1).sum()));
        // The kernel copies, so that a full disk or a truncated file is an error and not a signal.
        // SAFETY: each vector has been sliced from the mapping or from the data.
        match unsafe { libc::process_vm_readv(libc::getpid(), to.as_ptr(), to.len() as _, &from, 1, 0) } {
            ..0 => return Err(io::Error::last_os_error()),
            copied if copied as usize == from.iov_len => done += from.iov_len,
            _ => return Err(io::Error::from_raw_os_error(libc::EFAULT)),
        }
    }
    Ok(())
}

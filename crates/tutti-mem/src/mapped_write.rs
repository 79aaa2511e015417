//! Writes many short runs of a file with few system calls, through a mapping of its cache.
//!
//! Unlike reading the gaps and writing them back, this changes no other byte, and so needs no lock.

use std::io;
use std::os::fd::BorrowedFd;

use rustix::mm::{Advice, madvise};
use rustix::param::page_size;

use crate::View;
use crate::io::io_vector;
use crate::mapping::Mapping;

const MOST_VECTORS: usize = libc::UIO_MAXIOV as usize;

/// Spreads `data` over rising runs, each an offset and a length, which must be within the file. After a failure, any
/// part may have been written.
pub fn write_mapped(file: BorrowedFd, runs: &[(u64, usize)], data: View) -> io::Result<()> {
    let Some(&(first_offset, _)) = runs.first() else { return Ok(()) };
    let (last_offset, last_len) = runs[runs.len() - 1];
    let start = first_offset - first_offset % page_size() as u64;
    let mapping = Mapping::new(file, start, (last_offset - start) as usize + last_len)?;
    let pages = mapping.span();
    // SAFETY: this advice changes no byte. Without it, the pages come one fault at a time.
    let _ = unsafe { madvise(pages.as_ptr().cast(), pages.len(), Advice::LinuxPopulateWrite) };

    let mut written = 0;
    for batch in runs.chunks(MOST_VECTORS) {
        let mut targets = Vec::with_capacity(batch.len());
        let mut batch_len = 0;
        for &(offset, len) in batch {
            targets.push(io_vector(pages.view().slice((offset - start) as usize, len)));
            batch_len += len;
        }
        let source = io_vector(data.slice(written, batch_len));
        // The kernel copies, so that a full disk or a truncated file is an error and not a signal.
        // SAFETY: each vector has been sliced from the mapping or from the data.
        let copied =
            unsafe { libc::process_vm_readv(libc::getpid(), targets.as_ptr(), targets.len() as _, &source, 1, 0) };
        if copied < 0 {
            return Err(io::Error::last_os_error());
        }
        if copied as usize != batch_len {
            return Err(io::Error::from_raw_os_error(libc::EFAULT));
        }
        written += batch_len;
    }
    Ok(())
}

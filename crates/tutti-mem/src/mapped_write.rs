//! Writes many short runs of a file with few system calls, through a mapping of its cache.
//!
//! Unlike reading the gaps and writing them back, this changes no other byte, and so needs no lock.

use std::io;
use std::ops::Range;
use std::os::fd::BorrowedFd;
use std::sync::{Arc, Mutex, PoisonError};

use rustix::mm::{Advice, madvise};
use rustix::param::page_size;

use crate::io::io_vector;
use crate::mapping::Mapping;
use crate::{Span, View};

const MOST_VECTORS: usize = libc::UIO_MAXIOV as usize;
/// A mapping covers aligned parts of the file of this size, which bounds what it adds to the resident memory.
const WINDOW: u64 = 8 << 20;

/// The writer of one file. It keeps its last mapping, since mapping a page costs more than writing it, and the next
/// write is usually to the same pages or those behind them.
#[derive(Default)]
pub struct MappedWriter {
    last: Mutex<Option<Arc<Window>>>,
}

struct Window {
    range: Range<u64>,
    mapping: Mapping,
}

impl MappedWriter {
    /// Spreads `data` over rising runs, each an offset and a length, which must be within the file. After a failure, any
    /// part may have been written.
    pub fn write(&self, file: BorrowedFd, runs: &[(u64, usize)], data: View) -> io::Result<()> {
        let Some(&(first_offset, _)) = runs.first() else { return Ok(()) };
        let (last_offset, last_len) = runs[runs.len() - 1];
        let start = first_offset - first_offset % page_size() as u64;
        let end = last_offset + last_len as u64;
        let window = self.window_around(file, start..end)?;
        let pages = window.mapping.span().slice((start - window.range.start) as usize, (end - start) as usize);
        // SAFETY: this advice changes no byte. Without it, the pages come one fault at a time.
        let _ = unsafe { madvise(pages.as_ptr().cast(), pages.len(), Advice::LinuxPopulateWrite) };
        scatter(pages, start, runs, data)
    }

    fn window_around(&self, file: BorrowedFd, wanted: Range<u64>) -> io::Result<Arc<Window>> {
        let mut last = self.last.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(window) = &*last
            && window.range.start <= wanted.start
            && wanted.end <= window.range.end
        {
            return Ok(window.clone());
        }
        let range = wanted.start - wanted.start % WINDOW..wanted.end.next_multiple_of(WINDOW);
        let mapping = Mapping::new(file, range.start, (range.end - range.start) as usize)?;
        mapping.keep_out_of_dumps();
        Ok(last.insert(Arc::new(Window { range, mapping })).clone())
    }
}

/// `pages` start at offset `start` of the file.
fn scatter(pages: Span, start: u64, runs: &[(u64, usize)], data: View) -> io::Result<()> {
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

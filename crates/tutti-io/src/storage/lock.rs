//! Byte-range locks, which keep a sieved write from undoing another's write to its gaps.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::AsFd;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::run::MAX_OFFSET;

const SHORTEST_PAUSE: Duration = Duration::from_micros(100);
const LONGEST_PAUSE: Duration = Duration::from_millis(20);

/// The locks of one descriptor.
pub(super) struct RangeLocks {
    /// To the kernel, all threads that use the descriptor are one owner. So they take turns.
    threads: Mutex<()>,
}

/// Its holder waits for nothing but the file system, so there can be no deadlock.
pub(super) struct RangeGuard<'a> {
    file: &'a File,
    range: Range<u64>,
    _turn: MutexGuard<'a, ()>,
}

impl RangeLocks {
    /// `None` if the file system refuses locks. The file must be open for writing.
    pub fn probe(file: &File) -> Option<RangeLocks> {
        let unused_byte = MAX_OFFSET - 1..MAX_OFFSET;
        if tutti_sys::try_lock_range(file.as_fd(), &unused_byte).ok()? {
            tutti_sys::unlock_range(file.as_fd(), &unused_byte).ok()?;
        }
        Some(RangeLocks { threads: Mutex::new(()) })
    }

    pub fn lock<'a>(&'a self, file: &'a File, range: Range<u64>) -> io::Result<RangeGuard<'a>> {
        let turn = self.threads.lock().unwrap_or_else(PoisonError::into_inner);
        // A blocking request would be slower: the NFS client retries it after pauses of up to 30 seconds.
        let mut pause = SHORTEST_PAUSE;
        while !tutti_sys::try_lock_range(file.as_fd(), &range)? {
            std::thread::sleep(pause);
            pause = LONGEST_PAUSE.min(2 * pause);
        }
        Ok(RangeGuard { file, range, _turn: turn })
    }
}

impl Drop for RangeGuard<'_> {
    fn drop(&mut self) {
        // The data is at the server by now. If this fails, the lock goes when the file is closed.
        let _ = tutti_sys::unlock_range(self.file.as_fd(), &self.range);
    }
}

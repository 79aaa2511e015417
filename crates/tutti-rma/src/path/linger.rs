//! Notices batches that the program has left open.
//!
//! The standard lets an operation wait for a flush. But in other MPIs it starts at once, so a program may put a flag
//! and then wait for the answer. A window's hook therefore sends what has been open for a while.

use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use tutti_sys::Lock;

use crate::memory::Directory;

/// It outlasts a flush of another target or window, after which this one's is likely to come.
const LINGER_TIME: Duration = Duration::from_micros(100);

// The states.
const NONE_OPEN: u8 = 0;
const UNSEEN: u8 = 1;
const SEEN: u8 = 2;

/// It begins and ends under the lock of the batches, which the hook need not take to look at it.
#[derive(Default)]
pub(super) struct Linger {
    state: AtomicU8,
    first_seen: Lock<Option<Instant>>,
}

impl Linger {
    /// Says that a batch is open.
    #[inline]
    pub fn begin(&self, directory: &Directory) {
        if self.state.load(Relaxed) == NONE_OPEN {
            self.state.store(UNSEEN, Relaxed);
            directory.wake_hook();
        }
    }

    #[inline]
    pub fn end(&self) {
        self.state.store(NONE_OPEN, Relaxed);
    }

    /// For the hook, which this keeps running until the end.
    #[inline(always)]
    pub fn has_expired(&self, directory: &Directory) -> bool {
        self.state.load(Relaxed) != NONE_OPEN && self.check_time(directory)
    }

    #[inline(never)]
    fn check_time(&self, directory: &Directory) -> bool {
        directory.wake_hook();
        let mut first_seen = self.first_seen.lock();
        if self.state.compare_exchange(UNSEEN, SEEN, Relaxed, Relaxed).is_ok() {
            *first_seen = Some(Instant::now());
        }
        first_seen.is_some_and(|time| time.elapsed() > LINGER_TIME)
    }
}

//! How a process sleeps until another has news for it.
//!
//! A sleeper arms the bell, looks for news once more, and sleeps. A writer publishes its news and rings, with no fence
//! in between, which would halve the message rate. So a ring can be missed in the instant of arming, and every sleep
//! has a time limit that starts short.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU32, compiler_fence, fence};
use std::time::Duration;

use rustix::thread::futex;

/// The other bits count rings.
const ARMED: u32 = 1;

/// One for each process, shared by its threads.
#[repr(transparent)]
pub struct Bell(AtomicU32);

/// Proof that the bell was armed, and when.
#[derive(Clone, Copy)]
pub struct Armed(u32);

impl Bell {
    pub fn arm(&self) -> Armed {
        let state = self.0.fetch_or(ARMED, SeqCst) | ARMED;
        fence(SeqCst);
        Armed(state)
    }

    /// Returns at once if the bell has rung since it was armed.
    pub fn sleep(&self, armed: Armed, limit: Duration) {
        let limit = futex::Timespec::try_from(limit).ok();
        // A ring, a signal and the time limit all mean the same: look again.
        let _ = futex::wait(&self.0, futex::Flags::empty(), armed.0, limit.as_ref());
    }

    /// One load of a cached line, unless somebody sleeps.
    #[inline(always)]
    pub fn ring(&self) {
        compiler_fence(SeqCst);
        let state = self.0.load(Relaxed);
        if state & ARMED != 0 {
            self.wake(state);
        }
    }

    #[cold]
    fn wake(&self, state: u32) {
        if self.0.compare_exchange(state, state.wrapping_add(1), SeqCst, Relaxed).is_ok() {
            let _ = futex::wake(&self.0, futex::Flags::empty(), i32::MAX as u32);
        }
    }
}

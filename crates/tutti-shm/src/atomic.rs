//! The atomics of the lock-free structures. This crate's own tests run them on loom's model of memory.

#[cfg(not(test))]
pub(crate) use std::sync::atomic::{AtomicU32, AtomicU64, fence};

#[cfg(test)]
pub(crate) use loom::sync::atomic::{AtomicU32, AtomicU64, fence};
#[cfg(not(test))]
pub(crate) use rustix::thread::futex;

/// The kernel's side of a futex. A time limit ends a sleep only when [`futex::let_time_pass`] says so.
#[cfg(test)]
pub(crate) mod futex {
    use std::sync::atomic::Ordering::Relaxed;

    use loom::sync::atomic::AtomicU32;
    use loom::sync::{Condvar, Mutex};
    pub use rustix::thread::futex::{Flags, Timespec};

    loom::lazy_static! {
        static ref QUEUE: (Mutex<bool>, Condvar) = (Mutex::new(false), Condvar::new());
    }

    pub fn wait(word: &AtomicU32, _: Flags, expected: u32, _: Option<&Timespec>) -> bool {
        let has_timed_out = QUEUE.0.lock().unwrap();
        !*has_timed_out && word.load(Relaxed) == expected && QUEUE.1.wait(has_timed_out).is_ok()
    }

    pub fn wake(_: &AtomicU32, _: Flags, _: u32) -> bool {
        QUEUE.0.lock().map(|_| QUEUE.1.notify_all()).is_ok()
    }

    pub fn let_time_pass() {
        *QUEUE.0.lock().unwrap() = true;
        QUEUE.1.notify_all();
    }
}

//! A lock that costs no atomic operation for as long as only one thread has used it.
//!
//! An atomic operation waits for all earlier stores, and a store to a peer's cache line is slow: with one in the
//! send path, a stream of small messages runs at half the rate. So the first thread to take a lock owns it, and enters
//! with plain stores. A second thread ends that for good, paying for both with one `membarrier`.

use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::LazyLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicUsize, compiler_fence};

use rustix::thread::{MembarrierCommand, membarrier, membarrier_query};

const UNUSED: usize = 0;
const SHARED: usize = 1;

static CAN_DISOWN: LazyLock<bool> =
    LazyLock::new(|| membarrier_query().contains_command(MembarrierCommand::PrivateExpedited));

/// What the threads of this process have done so far. It only rises.
static HABIT: AtomicU8 = AtomicU8::new(0);
const KEEPS_LOCKS: u8 = 1;
const SHARES_LOCKS: u8 = 2;

/// Guards short sections that never sleep. It is not reentrant.
#[derive(Default)]
pub struct Lock<T> {
    /// `UNUSED`, `SHARED` or a thread. It changes only under `taken`.
    owner: AtomicUsize,
    owner_inside: AtomicBool,
    taken: AtomicBool,
    value: UnsafeCell<T>,
}

/// Access to a locked value.
pub struct Guard<'a, T> {
    value: *mut T,
    held: &'a AtomicBool,
    borrow: PhantomData<&'a mut T>,
}

// SAFETY: one thread at a time reaches the value.
unsafe impl<T: Send> Sync for Lock<T> {}

impl<T> Lock<T> {
    pub const fn new(value: T) -> Lock<T> {
        Lock {
            owner: AtomicUsize::new(UNUSED),
            owner_inside: AtomicBool::new(false),
            taken: AtomicBool::new(false),
            value: UnsafeCell::new(value),
        }
    }

    /// For a value that is locked only a few times, which would not pay for a `membarrier`. It belongs to this thread
    /// from the start, unless threads have been seen to share locks.
    #[inline(always)]
    pub fn short_lived(value: T) -> Lock<T> {
        let owner = if HABIT.load(Relaxed) == KEEPS_LOCKS { this_thread() } else { SHARED };
        Lock { owner: owner.into(), ..Lock::new(value) }
    }

    #[inline(always)]
    pub fn lock(&self) -> Guard<'_, T> {
        self.guard(self.enter_as_owner().unwrap_or_else(|| self.enter_patiently()))
    }

    /// Gives `None` if the lock is held, also by this thread.
    #[inline]
    pub fn try_lock(&self) -> Option<Guard<'_, T>> {
        Some(self.guard(self.enter_as_owner().or_else(|| self.enter())?))
    }

    /// Gives `None` unless this thread owns the lock. It makes no call, so its caller need save no registers.
    #[inline(always)]
    pub fn lock_if_own(&self) -> Option<Guard<'_, T>> {
        Some(self.guard(self.enter_as_owner()?))
    }

    pub fn get_mut(&mut self) -> &mut T {
        self.value.get_mut()
    }

    #[inline(always)]
    fn guard<'a>(&'a self, held: &'a AtomicBool) -> Guard<'a, T> {
        Guard { value: self.value.get(), held, borrow: PhantomData }
    }

    #[inline(always)]
    fn enter_as_owner(&self) -> Option<&AtomicBool> {
        let me = this_thread();
        if self.owner.load(Relaxed) != me || self.owner_inside.load(Relaxed) {
            return None;
        }
        self.owner_inside.store(true, Relaxed);
        compiler_fence(SeqCst); // the `membarrier` in `enter` makes this a real fence when it matters
        if self.owner.load(Acquire) == me {
            return Some(&self.owner_inside);
        }
        self.owner_inside.store(false, Release);
        None
    }

    #[inline(never)]
    fn enter_patiently(&self) -> &AtomicBool {
        for attempt in 0u64.. {
            if let Some(held) = self.enter() {
                return held;
            }
            if attempt < 100 { std::hint::spin_loop() } else { std::thread::yield_now() }
        }
        unreachable!()
    }

    fn enter(&self) -> Option<&AtomicBool> {
        if self.taken.load(Relaxed) || self.taken.swap(true, Acquire) {
            return None;
        }
        let me = this_thread();
        match self.owner.load(Relaxed) {
            SHARED => {}
            UNUSED if *CAN_DISOWN => {
                HABIT.fetch_max(KEEPS_LOCKS, Relaxed);
                self.owner_inside.store(true, Relaxed);
                self.owner.store(me, Relaxed);
                self.taken.store(false, Release);
                return Some(&self.owner_inside);
            }
            UNUSED => self.owner.store(SHARED, Relaxed),
            owner => {
                self.owner.store(SHARED, SeqCst);
                if owner != me {
                    HABIT.store(SHARES_LOCKS, Relaxed);
                    fence_all_threads();
                }
            }
        }
        // Pairs with the release in the former owner's last guard.
        if self.owner_inside.load(Acquire) {
            self.taken.store(false, Release);
            return None;
        }
        Some(&self.taken)
    }
}

#[cold]
fn fence_all_threads() {
    membarrier(MembarrierCommand::RegisterPrivateExpedited)
        .and_then(|()| membarrier(MembarrierCommand::PrivateExpedited))
        .expect("the kernel offered membarrier");
}

/// An address that no other living thread has. A thread-local would cost a call in a shared library.
#[inline(always)]
fn this_thread() -> usize {
    let thread: usize;
    #[cfg(target_arch = "x86_64")]
    // SAFETY: the ABI keeps the address of the thread's control block in its first word.
    unsafe {
        std::arch::asm!("mov {}, fs:0", out(reg) thread, options(nostack, pure, nomem, preserves_flags));
    }
    #[cfg(not(target_arch = "x86_64"))]
    {
        // SAFETY: it has no preconditions.
        thread = unsafe { libc::pthread_self() } as usize;
    }
    thread
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: `held` comes from one of the ways to enter, which exclude each other until the guard clears it.
        unsafe { &*self.value }
    }
}

impl<T> DerefMut for Guard<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: as in `deref`.
        unsafe { &mut *self.value }
    }
}

impl<T> Drop for Guard<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        self.held.store(false, Release);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_update_is_lost_while_ownership_ends() {
        for _ in 0..50 {
            let counter = Lock::new(0);
            let count = || (0..5000).for_each(|_| *std::hint::black_box(&mut *counter.lock()) += 1);
            std::thread::scope(|scope| {
                scope.spawn(count);
                scope.spawn(count);
                count();
            });
            assert_eq!(*counter.lock(), 15000);
        }
    }

    #[test]
    fn the_holder_cannot_enter_twice() {
        let lock = Lock::new(());
        for _ in 0..3 {
            let _held = lock.lock();
            assert!(lock.try_lock().is_none());
        }
    }
}

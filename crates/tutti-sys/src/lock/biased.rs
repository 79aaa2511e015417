//! The lock's algorithm. The model compiles this same file against loom.

use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

use super::platform::{self, AtomicBool, AtomicU16, AtomicUsize};

/// The value of `Lock::owner` before any thread has come.
const UNUSED: usize = 0;
/// The bit of `Lock::owner` that says that there is no bias. The others still name the thread that had it, if one did.
const SHARED: usize = 1;

/// Guards short sections that never sleep. It is not reentrant.
#[derive(Default)]
pub struct Lock<T> {
    /// The thread that the lock is biased to. It changes only under `spin_lock`.
    owner: AtomicUsize,
    /// The owner holds the lock, or is about to see that it is the owner no longer.
    owner_inside: AtomicBool,
    /// What every thread but the owner takes.
    spin_lock: AtomicBool,
    /// How many times in a row the former owner has taken `spin_lock`.
    streak: AtomicU16,
    value: UnsafeCell<T>,
}

/// Access to a locked value. It stays on the thread that took the lock:
///
/// ```compile_fail,E0277
/// let lock = tutti_sys::Lock::new(0);
/// let guard = lock.lock();
/// std::thread::scope(|scope| {
///     scope.spawn(move || drop(guard));
/// });
/// ```
pub struct Guard<'a, T> {
    value: *mut T,
    /// Either `owner_inside` or `spin_lock`.
    held: &'a AtomicBool,
    borrow: PhantomData<&'a mut T>,
}

// SAFETY: one thread at a time reaches the value.
unsafe impl<T: Send> Sync for Lock<T> {}

impl<T> Lock<T> {
    platform::const_constructor! {
        pub fn new(value: T) -> Lock<T> {
            Lock {
                owner: AtomicUsize::new(UNUSED),
                owner_inside: AtomicBool::new(false),
                spin_lock: AtomicBool::new(false),
                streak: AtomicU16::new(0),
                value: UnsafeCell::new(value),
            }
        }
    }

    /// For a value that is locked only a few times, which would not pay for a `membarrier`. It belongs to this thread
    /// from the start, unless threads have been seen to share locks.
    #[inline]
    pub fn short_lived(value: T) -> Lock<T> {
        let owner = if platform::bias_has_paid() { platform::this_thread() } else { SHARED };
        Lock { owner: AtomicUsize::new(owner), ..Lock::new(value) }
    }

    #[inline]
    pub fn lock(&self) -> Guard<'_, T> {
        let held = match self.enter_as_owner() {
            Some(held) => held,
            None => self.wait_to_enter(),
        };
        self.guard(held)
    }

    /// Gives `None` if the lock is held, also by this thread.
    #[inline]
    pub fn try_lock(&self) -> Option<Guard<'_, T>> {
        let held = self.enter_as_owner().or_else(|| self.try_to_enter())?;
        Some(self.guard(held))
    }

    /// Gives `None` unless this thread owns the lock. It makes no call, so its caller need save no registers.
    #[inline]
    pub fn lock_if_own(&self) -> Option<Guard<'_, T>> {
        let held = self.enter_as_owner()?;
        Some(self.guard(held))
    }

    pub fn get_mut(&mut self) -> &mut T {
        self.value.get_mut()
    }

    #[inline]
    fn guard<'a>(&'a self, held: &'a AtomicBool) -> Guard<'a, T> {
        Guard { value: self.value.get(), held, borrow: PhantomData }
    }

    /// The owner announces itself and then checks the bias, and a revoker does the reverse. With a fence between the
    /// two steps on each side, at least one of them sees the other.
    #[inline]
    fn enter_as_owner(&self) -> Option<&AtomicBool> {
        let me = platform::this_thread();
        if self.owner.load(Relaxed) != me || self.owner_inside.load(Relaxed) {
            return None;
        }
        self.owner_inside.store(true, Relaxed);
        platform::owner_fence();
        if self.owner.load(Acquire) == me {
            return Some(&self.owner_inside);
        }
        self.owner_inside.store(false, Release);
        None
    }

    #[inline(never)]
    fn wait_to_enter(&self) -> &AtomicBool {
        let mut failed_attempts = 0;
        loop {
            if let Some(held) = self.try_to_enter() {
                return held;
            }
            platform::back_off(failed_attempts);
            failed_attempts = failed_attempts.saturating_add(1);
        }
    }

    /// Takes the spin lock, and under it grants the bias or revokes it.
    fn try_to_enter(&self) -> Option<&AtomicBool> {
        if self.spin_lock.load(Relaxed) || self.spin_lock.compare_exchange(false, true, Acquire, Relaxed).is_err() {
            return None;
        }
        let me = platform::this_thread();
        let owner = self.owner.load(Relaxed);
        if owner == UNUSED && platform::grant_bias() {
            return Some(self.become_owner(me));
        }
        if owner & SHARED == 0 {
            self.owner.store(owner | SHARED, SeqCst);
            if owner != UNUSED && owner != me {
                platform::revoker_fence();
            }
        }
        // No other thread may get the bias, since the former owner may still be about to write `owner_inside`.
        let streak = if owner == me | SHARED { self.streak.load(Relaxed).saturating_add(1) } else { 0 };
        self.streak.store(streak, Relaxed);
        // Pairs with the release in the former owner's last guard.
        if self.owner_inside.load(Acquire) {
            self.spin_lock.store(false, Release);
            return None;
        }
        Some(if streak >= platform::ENTRIES_TO_REGAIN_BIAS { self.become_owner(me) } else { &self.spin_lock })
    }

    /// Exchanges the spin lock for the bias.
    fn become_owner(&self, me: usize) -> &AtomicBool {
        self.owner_inside.store(true, Relaxed);
        self.owner.store(me, Relaxed);
        self.spin_lock.store(false, Release);
        &self.owner_inside
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: `held` comes from one of the ways to enter, which exclude each other until the guard clears it.
        unsafe { &*self.value }
    }
}

impl<T> DerefMut for Guard<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: as in `deref`.
        unsafe { &mut *self.value }
    }
}

impl<T> Drop for Guard<'_, T> {
    #[inline]
    fn drop(&mut self) {
        self.held.store(false, Release);
    }
}

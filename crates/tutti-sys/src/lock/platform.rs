//! What the lock needs of the machine. The model of the lock puts its own in place of this.

use std::sync::LazyLock;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
pub(super) use std::sync::atomic::{AtomicBool, AtomicU16, AtomicUsize};
use std::sync::atomic::{AtomicU8, compiler_fence};

use rustix::thread::{MembarrierCommand, membarrier, membarrier_query};

/// A waiter spins so many times before it begins to yield its core.
const SPINS: u32 = 100;
/// They take a millisecond or more, beside which another `membarrier` costs little.
pub(super) const ENTRIES_TO_REGAIN_BIAS: u16 = 60_000;

static HAS_MEMBARRIER: LazyLock<bool> =
    LazyLock::new(|| membarrier_query().contains_command(MembarrierCommand::PrivateExpedited));

/// What has happened to any lock of this process so far. It only rises.
static HISTORY: AtomicU8 = AtomicU8::new(0);
const BIAS_GRANTED: u8 = 1;
const BIAS_REVOKED: u8 = 2;

/// Declares a `const fn`. In the model it is a plain one, since loom's atomics cannot be made at compile time.
macro_rules! const_constructor {
    (pub fn $($rest:tt)*) => { pub const fn $($rest)* };
}
pub(super) use const_constructor;

/// Whether a lock may be biased, which it may if the bias could be revoked.
pub(super) fn grant_bias() -> bool {
    if *HAS_MEMBARRIER {
        HISTORY.fetch_max(BIAS_GRANTED, Relaxed);
    }
    *HAS_MEMBARRIER
}

/// Whether locks have been biased, and no two threads have shared one.
#[inline]
pub(super) fn bias_has_paid() -> bool {
    HISTORY.load(Relaxed) == BIAS_GRANTED
}

/// The owner's side of a fence. It costs nothing, and is a real one whenever [`revoker_fence`] needs that.
#[inline]
pub(super) fn owner_fence() {
    compiler_fence(SeqCst);
}

/// Makes every thread of the process pass a fence.
#[cold]
pub(super) fn revoker_fence() {
    HISTORY.store(BIAS_REVOKED, Relaxed);
    membarrier(MembarrierCommand::RegisterPrivateExpedited).expect("the kernel offered membarrier");
    membarrier(MembarrierCommand::PrivateExpedited).expect("the kernel offered membarrier");
}

pub(super) fn back_off(failed_attempts: u32) {
    if failed_attempts < SPINS { std::hint::spin_loop() } else { std::thread::yield_now() }
}

/// An even address that no other living thread has. A thread-local would cost a call in a shared library.
#[cfg(target_arch = "x86_64")]
#[inline]
pub(super) fn this_thread() -> usize {
    let thread;
    // SAFETY: the ABI keeps the address of the thread's control block in its first word.
    unsafe { std::arch::asm!("mov {}, fs:0", out(reg) thread, options(nostack, pure, nomem, preserves_flags)) };
    thread
}

#[cfg(target_arch = "aarch64")]
#[inline]
pub(super) fn this_thread() -> usize {
    let thread;
    // SAFETY: the ABI keeps the address of the thread's control block in this register.
    unsafe { std::arch::asm!("mrs {}, tpidr_el0", out(reg) thread, options(nostack, pure, nomem, preserves_flags)) };
    thread
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
pub(super) fn this_thread() -> usize {
    // SAFETY: it has no preconditions.
    unsafe { libc::pthread_self() as usize }
}

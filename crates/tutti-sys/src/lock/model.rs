//! Runs the lock's own source under loom, in the orders that the memory model allows.

#[allow(clippy::duplicate_mod, dead_code)]
#[path = "biased.rs"]
mod biased;

use std::cell::Cell;
use std::sync::Arc;

use loom::cell::UnsafeCell;
use loom::thread::spawn;

use biased::{Guard, Lock};

/// What the modelled machine does. loom runs all its threads on the test's own, so they share this.
#[derive(Clone, Copy, PartialEq)]
enum Membarrier {
    Works,
    Missing,
    SkipsTheOwner,
}

thread_local! {
    static MEMBARRIER: Cell<Membarrier> = const { Cell::new(Membarrier::Works) };
}

/// `membarrier` acts as a fence on both sides.
mod platform {
    use std::sync::atomic::Ordering::SeqCst;

    use loom::sync::atomic::fence;
    pub use loom::sync::atomic::{AtomicBool, AtomicU16, AtomicUsize};

    use super::{MEMBARRIER, Membarrier};

    pub const ENTRIES_TO_REGAIN_BIAS: u16 = 1;

    macro_rules! const_constructor {
        ($($function:tt)*) => { $($function)* };
    }
    pub(super) use const_constructor;

    pub fn grant_bias() -> bool {
        MEMBARRIER.get() != Membarrier::Missing
    }

    pub fn bias_has_paid() -> bool {
        grant_bias()
    }

    pub fn owner_fence() {
        if MEMBARRIER.get() == Membarrier::Works {
            fence(SeqCst);
        }
    }

    pub fn revoker_fence() {
        fence(SeqCst);
    }

    pub fn back_off(_failed_attempts: u32) {
        loom::thread::yield_now();
    }

    pub fn this_thread() -> usize {
        loom::thread_local! {
            static MARK: Box<usize> = Box::new(0);
        }
        MARK.with(|mark| std::ptr::from_ref::<usize>(mark).addr())
    }
}

/// loom fails the model if two accesses to the cell are not ordered.
type Counter = UnsafeCell<usize>;

fn increment(counter: Guard<Counter>) {
    // SAFETY: loom checks that the access is exclusive before it makes it.
    counter.with_mut(|count| unsafe { *count += 1 });
}

fn total(lock: &Lock<Counter>) -> usize {
    // SAFETY: as in `increment`.
    lock.lock().with(|count| unsafe { *count })
}

fn check(membarrier: Membarrier, preemptions: usize, model: impl Fn() + Send + Sync + 'static) {
    MEMBARRIER.set(membarrier);
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(preemptions);
    builder.check(model);
}

/// This thread locks twice, while another locks once.
fn contend(lock: Lock<Counter>) {
    let lock = Arc::new(lock);
    let shared = lock.clone();
    let other = spawn(move || increment(shared.lock()));
    increment(lock.lock());
    increment(lock.lock());
    other.join().unwrap();
    assert_eq!(total(&lock), 3);
}

#[test]
fn either_thread_may_win_the_bias_and_lose_it() {
    check(Membarrier::Works, 3, || contend(Lock::new(Counter::new(0))));
}

#[test]
fn a_lock_that_is_biased_from_the_start_is_handed_over() {
    check(Membarrier::Works, 3, || contend(Lock::short_lived(Counter::new(0))));
}

#[test]
fn a_bias_that_has_been_regained_is_revoked_again() {
    check(Membarrier::Works, 3, || {
        let lock = Arc::new(Lock::short_lived(Counter::new(0)));
        let shared = lock.clone();
        let other = spawn(move || [(); 2].map(|()| shared.try_lock().map(increment).is_some()));
        let own = [(); 2].map(|()| lock.try_lock().map(increment).is_some());
        let entries = own.into_iter().chain(other.join().unwrap()).filter(|has_entered| *has_entered).count();
        assert_eq!(total(&lock), entries);
    });
}

#[test]
fn without_membarrier_it_is_a_spin_lock() {
    check(Membarrier::Missing, 3, || contend(Lock::new(Counter::new(0))));
}

#[test]
fn a_third_thread_may_come_during_the_revocation() {
    check(Membarrier::Works, 2, || {
        let lock = Arc::new(Lock::short_lived(Counter::new(0)));
        let others = [lock.clone(), lock.clone()].map(|lock| spawn(move || lock.try_lock().map(increment).is_some()));
        let mut entries = usize::from(lock.lock_if_own().map(increment).is_some());
        for other in others {
            entries += usize::from(other.join().unwrap());
        }
        assert_eq!(total(&lock), entries);
    });
}

#[test]
#[should_panic(expected = "Causality violation")]
fn the_model_finds_the_race_if_the_owner_is_not_fenced() {
    check(Membarrier::SkipsTheOwner, 3, || {
        let lock = Arc::new(Lock::short_lived(Counter::new(0)));
        let shared = lock.clone();
        spawn(move || shared.try_lock().map(increment));
        increment(lock.lock());
    });
}

//! The lock on real threads, with the real `membarrier`.

use std::hint::black_box;

use super::Lock;

#[test]
fn no_update_is_lost_while_the_bias_is_revoked() {
    for _ in 0..50 {
        let counter = Lock::new(0);
        let count = || {
            for _ in 0..5000 {
                *black_box(&mut *counter.lock()) += 1;
            }
        };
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

#[test]
fn the_owner_regains_the_bias_once_it_has_long_been_alone() {
    let lock = Lock::new(());
    drop(lock.lock());
    let can_be_biased = lock.lock_if_own().is_some();
    std::thread::scope(|scope| _ = scope.spawn(|| drop(lock.lock())));
    for _ in 0..super::platform::ENTRIES_TO_REGAIN_BIAS {
        assert!(lock.lock_if_own().is_none());
        drop(lock.lock());
    }
    assert_eq!(lock.lock_if_own().is_some(), can_be_biased);
}

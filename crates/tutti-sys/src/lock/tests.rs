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

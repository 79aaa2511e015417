//! Operations that go on after the program has let go of them.

use std::collections::VecDeque;
use std::sync::Mutex;

use crate::borrow::Owning;
use crate::mutex::lock;

/// Each call looks at so many, which keeps up with those that are added and costs the same however many there are.
const CHECKS_PER_CALL: usize = 4;

static DETACHED: Mutex<VecDeque<Owning>> = Mutex::new(VecDeque::new());

/// Keeps an operation and its memory until it has ended.
pub(crate) fn add(mut operation: Owning) {
    drop_ended();
    if operation.request.test().is_none() {
        lock(&DETACHED).push_back(operation);
    }
}

pub(crate) fn drop_ended() {
    let count = lock(&DETACHED).len().min(CHECKS_PER_CALL);
    for _ in 0..count {
        // A test may run the user's reduction, so it is made without the lock.
        let Some(mut operation) = lock(&DETACHED).pop_front() else { return };
        if operation.request.test().is_none() {
            lock(&DETACHED).push_back(operation);
        }
    }
}

pub(crate) fn any() -> bool {
    !lock(&DETACHED).is_empty()
}

/// Once all ranks are ending MPI, nobody needs what is left.
pub(crate) fn abort_all() {
    let operations = std::mem::take(&mut *lock(&DETACHED));
    drop(operations);
}

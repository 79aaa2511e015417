//! Lets a function that waits for another call make room for that call in its pool.

use std::cell::RefCell;
use std::sync::Arc;

/// What limits the number of functions that run at once.
pub trait Pool {
    fn begin_waiting(self: Arc<Self>);
    fn end_waiting(&self);
}

thread_local! {
    static POOL: RefCell<Option<Arc<dyn Pool>>> = const { RefCell::new(None) };
}

/// Runs a function as one of the pool's.
pub fn within<T>(pool: Arc<dyn Pool>, function: impl FnOnce() -> T) -> T {
    POOL.set(Some(pool));
    let result = function();
    POOL.set(None);
    result
}

pub fn is_in_function() -> bool {
    POOL.with_borrow(Option::is_some)
}

/// Runs `wait`, which must not panic. Meanwhile this thread's function, if it has one, does not count as running.
pub fn while_waiting<T>(wait: impl FnOnce() -> T) -> T {
    let Some(pool) = POOL.with_borrow(Clone::clone) else { return wait() };
    pool.clone().begin_waiting();
    let result = wait();
    pool.end_waiting();
    result
}

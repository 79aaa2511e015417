//! For a profile: how long the present thread has waited while nothing moved.

use std::cell::Cell;
use std::time::{Duration, Instant};

thread_local! {
    static IDLE_TIME: Cell<Duration> = const { Cell::new(Duration::ZERO) };
    static END_OF_REST: Cell<Option<Instant>> = const { Cell::new(None) };
}

/// Since the last call.
pub fn take_idle_time() -> Duration {
    IDLE_TIME.take()
}

/// Counts a rest that has just ended, and the polls before it if they were `in_vain`.
#[cold]
pub(crate) fn count_rest(began: Instant, in_vain: bool) {
    let now = Instant::now();
    let since = END_OF_REST.replace(Some(now)).filter(|_| in_vain).unwrap_or(began);
    IDLE_TIME.set(IDLE_TIME.get() + (now - since));
}

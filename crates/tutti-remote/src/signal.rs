//! The news that a value has been made, for threads and futures that wait for it.

use std::sync::{Condvar, Mutex, PoisonError};
use std::task::{Poll, Waker};
use std::time::Duration;

use crate::mutex::lock;

#[derive(Default)]
pub struct Signal {
    state: Mutex<State>,
    was_set: Condvar,
}

#[derive(Default)]
struct State {
    is_set: bool,
    wakers: Vec<Waker>,
}

impl Signal {
    pub fn set(&self) {
        let earlier = std::mem::replace(&mut *lock(&self.state), State { is_set: true, wakers: Vec::new() });
        self.was_set.notify_all();
        for waker in earlier.wakers {
            waker.wake();
        }
    }

    pub fn is_set(&self) -> bool {
        lock(&self.state).is_set
    }

    /// Gives whether it has been set in time.
    pub fn wait(&self, limit: Duration) -> bool {
        let waited = self.was_set.wait_timeout_while(lock(&self.state), limit, |state| !state.is_set);
        waited.unwrap_or_else(PoisonError::into_inner).0.is_set
    }

    pub fn poll(&self, waker: &Waker) -> Poll<()> {
        let mut state = lock(&self.state);
        if state.is_set {
            return Poll::Ready(());
        }
        if !state.wakers.iter().any(|known| known.will_wake(waker)) {
            state.wakers.push(waker.clone());
        }
        Poll::Pending
    }
}

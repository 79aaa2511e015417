//! Operations that go on in the background. One either owns its memory, or borrows it for the length of a scope.

use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};

use tutti_base::Result;
use tutti_core::profile::ProfiledCall;
use tutti_core::{Outcome, Runtime};

use crate::borrow::Owning;
use crate::comm::has_ended;
use crate::detached;
use crate::mutex::lock;
use crate::slots::Slots;
use crate::timer::wake_soon;

/// A future asks so many times to be polled again at once, and from then on only after a pause.
const BUSY_POLLS: u32 = 2000;

/// An operation that is under way, and will give a `T`. Wait for it, or await it under any executor.
///
/// If it is dropped, a send or a collective goes on unwatched, and a receive is cancelled. In a scope, all go on, and
/// the scope waits for them. Forgetting any is safe.
#[must_use]
pub struct Request<'scope, T> {
    state: State<'scope>,
    finish: Option<Box<dyn FnOnce(Outcome) -> Result<T> + Send>>,
    /// How often it has been polled as a future.
    polls: u32,
}

enum State<'scope> {
    /// It has succeeded at once, or its outcome has been taken.
    Done,
    Owned(Owned),
    Scoped(&'scope Slots<'scope>, usize),
}

struct Owned {
    operation: Mutex<Option<Owning>>,
    runtime: Arc<Runtime>,
    on_drop: OnDrop,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum OnDrop {
    Cancel,
    /// Other ranks count on it. A short message has left at once, so a long one must arrive too.
    GoOn,
}

impl Drop for Owned {
    fn drop(&mut self) {
        if self.on_drop == OnDrop::GoOn
            && !has_ended()
            && let Some(operation) = lock(&self.operation).take()
        {
            detached::add(operation);
        }
    }
}

impl<'scope, T> Request<'scope, T> {
    /// `started` is `None` for an operation that has ended at once. `finish` makes the result of a success.
    pub(crate) fn owned(
        comm: &tutti_core::Comm,
        started: Option<Owning>,
        on_drop: OnDrop,
        finish: impl FnOnce(Outcome) -> Result<T> + Send + 'static,
    ) -> Self {
        let state = started.map_or(State::Done, |operation| {
            State::Owned(Owned { operation: Mutex::new(Some(operation)), runtime: comm.runtime().clone(), on_drop })
        });
        Request { state, finish: Some(Box::new(finish)), polls: 0 }
    }

    /// As [`Request::owned`], for an operation on memory that a scope has borrowed.
    #[inline]
    pub(crate) fn scoped(
        slots: &'scope Slots<'scope>,
        started: Option<tutti_core::Request>,
        finish: impl FnOnce(Outcome) -> Result<T> + Send + 'static,
    ) -> Self {
        let state = started.map_or(State::Done, |request| State::Scoped(slots, slots.insert(request)));
        Request { state, finish: Some(Box::new(finish)), polls: 0 }
    }

    /// `None` if there is nothing to wait for.
    pub(crate) fn runtime(&self) -> Option<&Runtime> {
        match &self.state {
            State::Done => None,
            State::Owned(owned) => Some(&owned.runtime),
            State::Scoped(slots, _) => Some(slots.runtime),
        }
    }

    fn with_core<R>(&self, look: impl FnOnce(&mut tutti_core::Request) -> R) -> Option<R> {
        match &self.state {
            State::Done => None,
            State::Owned(owned) => lock(&owned.operation).as_mut().map(|operation| look(&mut operation.request)),
            State::Scoped(slots, index) => slots.with(*index, look),
        }
    }

    /// Works on this request alone, and says whether it has ended.
    pub(crate) fn test(&self) -> bool {
        self.with_core(|request| request.test().is_some()).unwrap_or(true)
    }

    pub(crate) fn describe(&self) -> String {
        self.with_core(|request| request.describe()).flatten().unwrap_or_default()
    }

    #[inline]
    fn end(&mut self) -> Result<T> {
        let _call = ProfiledCall::begin(None);
        let outcome = match std::mem::replace(&mut self.state, State::Done) {
            State::Done => None,
            State::Owned(owned) => lock(&owned.operation).take().map(|mut operation| operation.request.wait()),
            State::Scoped(slots, index) => slots.remove(index).map(|mut request| request.wait()),
        };
        let outcome = outcome.unwrap_or_default();
        if let Some(error) = outcome.error {
            return Err(error);
        }
        let finish = self.finish.take().expect("a request ends once");
        finish(outcome)
    }

    /// Waits for its end.
    #[inline]
    pub fn wait(mut self) -> Result<T> {
        self.end()
    }

    /// Advances it, and says whether [`Request::wait`] would return at once.
    pub fn is_done(&self) -> bool {
        let _call = ProfiledCall::begin(None);
        if let Some(runtime) = Runtime::if_journaled() {
            return runtime.journaled_test(|| self.describe(), || self.test());
        }
        if self.test() {
            return true;
        }
        if let Some(runtime) = self.runtime() {
            runtime.test_failed(|| self.describe());
        }
        self.test()
    }

    /// Ends it at once. A message may have been sent or received all the same, and the peers of a collective may wait
    /// for ever.
    pub fn cancel(self) {
        match &self.state {
            State::Done => {}
            State::Owned(owned) => drop(lock(&owned.operation).take()),
            State::Scoped(slots, index) => drop(slots.remove(*index)),
        }
    }
}

impl<T> Unpin for Request<'_, T> {}

impl<T> Future for Request<'_, T> {
    type Output = Result<T>;

    /// MPI advances only when it is polled.
    fn poll(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Result<T>> {
        if self.is_done() {
            return Poll::Ready(self.end());
        }
        self.polls = self.polls.saturating_add(1);
        if self.polls < BUSY_POLLS {
            context.waker().wake_by_ref()
        } else {
            wake_soon(context.waker().clone())
        }
        Poll::Pending
    }
}

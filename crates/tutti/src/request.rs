//! Operations that go on in the background. One either owns its memory, or borrows it for the length of a scope.

use std::marker::PhantomData;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};

use tutti_base::Result;
use tutti_core::{Outcome, Runtime};

use crate::mutex::lock;
use crate::timer::wake_soon;

/// A future asks so many times to be polled again at once, and from then on only after a pause.
const BUSY_POLLS: u32 = 2000;

/// The core's request, which a scope shares. `None` once its outcome has been taken. Dropping that request aborts it.
pub(crate) type Slot = Arc<Mutex<Option<tutti_core::Request>>>;

/// An operation that is under way, and will give a `T`. Wait for it, or await it under any executor.
///
/// Dropping one that owns its memory aborts it. Forgetting any is safe.
#[must_use]
pub struct Request<'scope, T> {
    pub(crate) slot: Slot,
    runtime: Arc<Runtime>,
    finish: Option<Box<dyn FnOnce(Outcome) -> Result<T> + Send>>,
    /// How often it has been polled as a future.
    polls: u32,
    scope: PhantomData<&'scope ()>,
}

impl<T> Request<'_, T> {
    /// `started` is `None` for an operation that has ended at once. `finish` makes the result of a success.
    pub(crate) fn new(
        comm: &tutti_core::Comm,
        started: Option<tutti_core::Request>,
        finish: impl FnOnce(Outcome) -> Result<T> + Send + 'static,
    ) -> Self {
        let slot = Arc::new(Mutex::new(started));
        Request { slot, runtime: comm.runtime().clone(), finish: Some(Box::new(finish)), polls: 0, scope: PhantomData }
    }

    fn end(&mut self, outcome: Outcome) -> Result<T> {
        *lock(&self.slot) = None;
        if let Some(error) = outcome.error {
            return Err(error);
        }
        let finish = self.finish.take().expect("a request ends once");
        finish(outcome)
    }

    fn test(&self) -> bool {
        lock(&self.slot).as_mut().is_none_or(|request| request.test().is_some())
    }

    /// Waits for its end.
    pub fn wait(mut self) -> Result<T> {
        let outcome = lock(&self.slot).as_mut().map(tutti_core::Request::wait);
        self.end(outcome.unwrap_or_default())
    }

    /// Advances it, and says whether [`Request::wait`] would return at once.
    pub fn is_done(&self) -> bool {
        if self.test() {
            return true;
        }
        self.runtime.idle();
        self.test()
    }
}

impl<T> Unpin for Request<'_, T> {}

impl<T> Future for Request<'_, T> {
    type Output = Result<T>;

    /// MPI advances only when it is polled.
    fn poll(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Result<T>> {
        if self.is_done() {
            let outcome = lock(&self.slot).as_mut().and_then(tutti_core::Request::test);
            return Poll::Ready(self.end(outcome.unwrap_or_default()));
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

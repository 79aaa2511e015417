//! Operations as futures.
//!
//! A blocking call polls its future with [`poll_once`] until it is ready, and nothing is ever woken. A task that runs
//! in the background has a real waker, so that it costs nothing while it waits. The lanes then need progress from
//! elsewhere.

use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use crate::engine::{Engine, OperationHandle};
use crate::envelope::Pattern;
use crate::operation::Outcome;
use crate::protocol::Message;

/// An operation as a future, which aborts it when dropped.
pub struct Pending<'a> {
    engine: &'a Engine,
    handle: Option<OperationHandle>,
}

impl<'a> Pending<'a> {
    /// With no handle it is a send that was complete at once.
    #[inline]
    pub fn new(engine: &'a Engine, handle: Option<OperationHandle>) -> Pending<'a> {
        Pending { engine, handle }
    }

    /// As [`Engine::poll`].
    #[inline]
    pub fn test(&mut self) -> Option<Outcome> {
        let Some(handle) = self.handle else { return Some(Outcome::default()) };
        let outcome = self.engine.poll(handle)?;
        self.handle = None;
        Some(outcome)
    }
}

impl Future for Pending<'_> {
    type Output = Outcome;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Outcome> {
        if let Some(outcome) = self.test() {
            return Poll::Ready(outcome);
        }
        if let Some(handle) = self.handle.filter(|_| is_real(context.waker())) {
            self.engine.wake_at_end(handle, context.waker());
        }
        Poll::Pending
    }
}

impl Drop for Pending<'_> {
    #[inline]
    fn drop(&mut self) {
        if let Some(handle) = self.handle {
            self.engine.abort(handle);
        }
    }
}

/// [`Engine::take_message`], once there is one.
pub fn next_message(engine: &Engine, pattern: Pattern) -> impl Future<Output = Message> {
    NextMessage { engine, pattern, is_watching: false }
}

struct NextMessage<'a> {
    engine: &'a Engine,
    pattern: Pattern,
    is_watching: bool,
}

impl Future for NextMessage<'_> {
    type Output = Message;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Message> {
        if let Some(message) = self.engine.take_message(self.pattern) {
            return Poll::Ready(message);
        }
        if is_real(context.waker()) {
            self.engine.wake_at_message(self.pattern, context.waker());
            self.is_watching = true;
        }
        Poll::Pending
    }
}

impl Drop for NextMessage<'_> {
    fn drop(&mut self) {
        if self.is_watching {
            self.engine.wake_watchers(self.pattern.context());
        }
    }
}

/// A future that asks `ready` again and again, for what cannot wake a task.
#[inline]
pub fn until<T>(mut ready: impl FnMut() -> Option<T>) -> impl Future<Output = T> {
    poll_fn(move |context| match ready() {
        Some(value) => Poll::Ready(value),
        None => {
            context.waker().wake_by_ref();
            Poll::Pending
        }
    })
}

#[inline]
pub fn poll_once<T>(future: Pin<&mut (impl Future<Output = T> + ?Sized)>) -> Option<T> {
    match future.poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(value) => Some(value),
        Poll::Pending => None,
    }
}

/// A waker that does nothing has no data.
#[inline]
fn is_real(waker: &Waker) -> bool {
    !waker.data().is_null()
}

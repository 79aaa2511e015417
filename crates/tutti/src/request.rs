//! Operations that go on in the background. One either owns its memory, or borrows it for the length of a scope.

use std::marker::PhantomData;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use tutti_base::Result;
use tutti_core::{Collective, Delivery, Outcome, Runtime};
use tutti_mem::Region;

use crate::data::{bytes_of, count_in, items_of, readable, writable};
use crate::{Comm, Data, Plain, Source, Status, Tagged};

/// `None` once its outcome has been taken.
type Slot = Arc<Mutex<Option<tutti_core::Request>>>;

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// An operation that is under way, and will give a `T`. Wait for it, or await it under any executor.
///
/// Dropping one that owns its memory withdraws it. Forgetting any is safe.
#[must_use]
pub struct Request<'scope, T> {
    slot: Slot,
    runtime: Arc<Runtime>,
    finish: Option<Box<dyn FnOnce(Outcome) -> Result<T> + Send>>,
    /// How often it has been polled as a future.
    polls: u32,
    scope: PhantomData<&'scope ()>,
}

impl<T> Request<'_, T> {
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
        outcome.error.clone().map_or(Ok(()), Err)?;
        self.finish.take().expect("a request ends once")(outcome)
    }

    /// Waits for its end.
    pub fn wait(mut self) -> Result<T> {
        let outcome = lock(&self.slot).as_mut().map(tutti_core::Request::wait);
        self.end(outcome.unwrap_or_default())
    }

    /// Advances it, and says whether [`Request::wait`] would return at once.
    pub fn is_done(&self) -> bool {
        let test = || lock(&self.slot).as_mut().is_none_or(|request| request.test().is_some());
        test() || {
            self.runtime.idle();
            test()
        }
    }
}

impl<T> Unpin for Request<'_, T> {}

impl<T> Future for Request<'_, T> {
    type Output = Result<T>;

    /// MPI advances only when it is polled. A short wait asks to be polled again at once, and a long one after a pause.
    fn poll(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Result<T>> {
        if self.is_done() {
            let outcome = lock(&self.slot).as_mut().and_then(tutti_core::Request::test);
            return Poll::Ready(self.end(outcome.unwrap_or_default()));
        }
        self.polls = self.polls.saturating_add(1);
        if self.polls < 2000 {
            context.waker().wake_by_ref()
        } else {
            wake_soon(context.waker().clone())
        }
        Poll::Pending
    }
}

/// One thread serves all sleeping futures, and ends when there are none.
fn wake_soon(waker: Waker) {
    static SLEEPERS: Mutex<Option<Vec<Waker>>> = Mutex::new(None);
    let mut sleepers = lock(&SLEEPERS);
    let tick = || loop {
        std::thread::sleep(Duration::from_millis(1));
        let mut sleepers = lock(&SLEEPERS);
        let Some(due) = sleepers.take().filter(|due| !due.is_empty()) else { return };
        *sleepers = Some(Vec::new());
        drop(sleepers);
        due.into_iter().for_each(Waker::wake);
    };
    if sleepers.is_none() && std::thread::Builder::new().spawn(tick).is_err() {
        return waker.wake();
    }
    sleepers.get_or_insert_default().push(waker);
}

/// Starts operations on borrowed memory. See [`Comm::scope`].
pub struct Scope<'scope, 'env> {
    comm: &'env Comm,
    slots: Mutex<Vec<Slot>>,
    // Both lifetimes are invariant, as those of a scope of threads are.
    lifetimes: PhantomData<(&'scope mut &'scope (), &'env mut &'env ())>,
}

/// Withdraws what is left of a scope's operations, however the scope ends.
struct Withdrawal<'a>(&'a Mutex<Vec<Slot>>);

impl Drop for Withdrawal<'_> {
    fn drop(&mut self) {
        lock(self.0).drain(..).for_each(|slot| *lock(&slot) = None);
    }
}

impl Comm {
    /// Runs `body`, and then waits for all that it has started. After an error or a panic, it withdraws them instead.
    ///
    /// ```
    /// # tutti::run(2, |world| {
    /// let (other, ours, mut theirs) = (1 - world.rank(), [world.rank(); 1000], [0; 1000]);
    /// world.scope(|scope| {
    ///     let _ = (scope.recv(&mut theirs, other)?, scope.send(&ours, other)?);
    ///     Ok(())
    /// })?;
    /// assert_eq!(theirs, [other; 1000]);
    /// # Ok(()) }).unwrap();
    /// ```
    ///
    /// A buffer cannot be touched while it is lent, even if its request is forgotten:
    ///
    /// ```compile_fail,E0503
    /// # fn misuse(world: &tutti::Comm) -> tutti::Result<u8> {
    /// let mut value = 0u8;
    /// world.scope(|scope| {
    ///     std::mem::forget(scope.recv(&mut value, 0)?);
    ///     Ok(value + 1)
    /// })
    /// # }
    /// ```
    ///
    /// Nor can it end before the scope does:
    ///
    /// ```compile_fail,E0597
    /// # fn misuse(world: &tutti::Comm) -> tutti::Result {
    /// world.scope(|scope| {
    ///     let value = 0u8;
    ///     scope.send(&value, 0).map(drop)
    /// })
    /// # }
    /// ```
    pub fn scope<'env, R>(
        &'env self,
        body: impl for<'scope> FnOnce(&'scope Scope<'scope, 'env>) -> Result<R>,
    ) -> Result<R> {
        let scope = Scope { comm: self, slots: Mutex::default(), lifetimes: PhantomData };
        let _withdrawal = Withdrawal(&scope.slots);
        let result = body(&scope)?;
        let slots = lock(&scope.slots).clone();
        slots
            .iter()
            .try_for_each(|slot| lock(slot).as_mut().and_then(|request| request.wait().error).map_or(Ok(()), Err))?;
        Ok(result)
    }

    /// Starts a send that owns its message.
    ///
    /// ```
    /// # tutti::run(2, |world| {
    /// let other = 1 - world.rank();
    /// let (sent, received) = (world.start_send(vec![7u8; 100_000], other)?, world.start_recv::<u8>(100_000, other)?);
    /// assert_eq!(received.wait()?.0, [7; 100_000]);
    /// sent.wait()
    /// # }).unwrap();
    /// ```
    pub fn start_send(&self, data: impl Data + 'static, to: impl Into<Tagged>) -> Result<Request<'static, ()>> {
        let ((rank, tag), core, data) = (self.destination(to)?, self.core()?, Arc::new(data));
        let bytes = bytes_of(data.items());
        // SAFETY: the region owns the data, which nothing can change, and a send only reads.
        let region = unsafe { Region::owned_by(data.clone(), bytes.as_ptr().cast_mut(), bytes.len()) };
        Ok(Request::new(core, core.start_send(&region.into(), rank, tag, 0, Delivery::Standard)?, |_| Ok(())))
    }

    /// Starts a receive of at most `capacity` items.
    pub fn start_recv<T: Plain>(
        &self,
        capacity: usize,
        from: impl Into<Source>,
    ) -> Result<Request<'static, (Vec<T>, Status)>> {
        let (core, room) = (self.core()?, crate::collective::room_for::<T>(capacity)?);
        let started = core.start_receive(room.clone().into(), self.source(from)?);
        Ok(Request::new(core, Some(started), move |outcome| {
            count_in::<T>(outcome.len)?;
            Ok((items_of(&room.slice(0, outcome.len))?, Status::of(outcome)?))
        }))
    }

    /// Starts a collective whose buffers own their memory, and whose result will be in `result`.
    pub(crate) fn start_collective<T: Plain>(
        &self,
        collective: Collective,
        result: Region,
    ) -> Result<Request<'static, Vec<T>>> {
        let (core, _turn) = self.together()?;
        Ok(Request::new(core, Some(core.start_collective(collective)?), move |_| items_of(&result)))
    }
}

impl<'scope> Scope<'scope, '_> {
    fn adopt<T>(&self, request: Request<'scope, T>) -> Request<'scope, T> {
        let mut slots = lock(&self.slots);
        // A long scope must not keep what has ended.
        if slots.len().is_power_of_two() {
            slots.retain(|slot| Arc::strong_count(slot) > 1 || lock(slot).is_some());
        }
        slots.push(request.slot.clone());
        request
    }

    /// Starts a send.
    pub fn send(
        &'scope self,
        data: &'scope (impl Data + ?Sized),
        to: impl Into<Tagged>,
    ) -> Result<Request<'scope, ()>> {
        let ((rank, tag), core) = (self.comm.destination(to)?, self.comm.core()?);
        // SAFETY: the scope ends the operation before the borrow does.
        let started = core.start_send(&unsafe { readable(data.items()) }.into(), rank, tag, 0, Delivery::Standard)?;
        Ok(self.adopt(Request::new(core, started, |_| Ok(()))))
    }

    /// Starts a receive into the start of a buffer, which can be read again when the scope has ended.
    pub fn recv(
        &'scope self,
        into: &'scope mut (impl Data + ?Sized),
        from: impl Into<Source>,
    ) -> Result<Request<'scope, Status>> {
        let (source, core) = (self.comm.source(from)?, self.comm.core()?);
        // SAFETY: as in `send`.
        let started = core.start_receive(unsafe { writable(into.items_mut()) }.into(), source);
        Ok(self.adopt(Request::new(core, Some(started), Status::of)))
    }
}

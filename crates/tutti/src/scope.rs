//! Nonblocking operations on borrowed memory.

use std::marker::PhantomData;
use std::sync::{Arc, Mutex};

use tutti_base::Result;
use tutti_core::Delivery;

use crate::borrow::{readable, writable};
use crate::comm::Comm;
use crate::data::Data;
use crate::envelope::{Source, Status, Tagged};
use crate::mutex::lock;
use crate::request::{Request, Slot};

/// Starts operations on borrowed memory. See [`Comm::scope`].
pub struct Scope<'scope, 'env> {
    comm: &'env Comm,
    slots: Mutex<Vec<Slot>>,
    // Both lifetimes are invariant, as those of a scope of threads are.
    lifetimes: PhantomData<(&'scope mut &'scope (), &'env mut &'env ())>,
}

/// Aborts what is left of a scope's operations, however the scope ends.
struct AbortOnDrop<'a>(&'a Mutex<Vec<Slot>>);

impl Drop for AbortOnDrop<'_> {
    fn drop(&mut self) {
        for slot in lock(self.0).drain(..) {
            *lock(&slot) = None;
        }
    }
}

impl Comm {
    /// Runs `body`, and then waits for all that it has started. After an error or a panic, it aborts them instead.
    ///
    /// ```
    /// # tutti::run(2, |world| {
    /// let other = 1 - world.rank();
    /// let ours = [world.rank(); 1000];
    /// let mut theirs = [0; 1000];
    /// world.scope(|scope| {
    ///     let _receive = scope.recv(&mut theirs, other)?;
    ///     let _send = scope.send(&ours, other)?;
    ///     Ok(())
    /// })?;
    /// assert_eq!(theirs, [other; 1000]);
    /// # Ok(()) }).unwrap();
    /// ```
    ///
    /// A buffer cannot be touched while it is borrowed, even if its request is forgotten:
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
        let _abort = AbortOnDrop(&scope.slots);
        let result = body(&scope)?;
        let slots = lock(&scope.slots).clone();
        for slot in slots {
            if let Some(request) = lock(&slot).as_mut()
                && let Some(error) = request.wait().error
            {
                return Err(error);
            }
        }
        Ok(result)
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
        let to = self.comm.destination(to)?;
        let core = self.comm.core()?;
        // SAFETY: the scope ends the operation before the borrow does.
        let region = unsafe { readable(data.items()) };
        let started = core.start_send(&region.into(), to.rank, to.tag, 0, Delivery::Standard)?;
        Ok(self.adopt(Request::new(core, started, |_| Ok(()))))
    }

    /// Starts a receive into the start of a buffer, which can be read again when the scope has ended.
    pub fn recv(
        &'scope self,
        into: &'scope mut (impl Data + ?Sized),
        from: impl Into<Source>,
    ) -> Result<Request<'scope, Status>> {
        let filter = self.comm.filter(from)?;
        let core = self.comm.core()?;
        // SAFETY: as in `send`.
        let region = unsafe { writable(into.items_mut()) };
        let started = core.start_receive(region.into(), filter);
        Ok(self.adopt(Request::new(core, Some(started), Status::of)))
    }
}

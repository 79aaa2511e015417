//! Nonblocking operations on borrowed memory.

use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use tutti_base::Result;
use tutti_core::Delivery;
use tutti_core::profile::ProfiledCall;
use tutti_datatype::Buffer as CoreBuffer;

use crate::borrow::{packed_copy, send_buffer, unpack};
use crate::buffer::{Buffer, BufferMut};
use crate::comm::Comm;
use crate::element::Element;
use crate::envelope::{Source, Status, Tagged};
use crate::mutex::lock;
use crate::persistent::Persistent;
use crate::request::Request;
use crate::request_set::RequestSet;
use crate::slots::Slots;

/// Starts operations on borrowed memory. See [`Comm::scope`].
pub struct Scope<'scope, 'env> {
    comm: &'env Comm,
    slots: Slots<'env>,
    /// They move what has been received into the buffers that needed a packed copy. [`EndOnDrop`] takes them, so the scope
    /// has nothing of its own lifetime to drop.
    unpackers: Mutex<ManuallyDrop<Vec<Unpacker<'scope>>>>,
    has_unpackers: AtomicBool,
    // Both lifetimes are invariant, as those of a scope of threads are.
    lifetimes: PhantomData<(&'scope mut &'scope (), &'env mut &'env ())>,
}

type Unpacker<'scope> = Box<dyn FnOnce() + Send + 'scope>;

/// Aborts what is left of a scope's operations, however the scope ends.
struct EndOnDrop<'scope, 'env>(&'scope Scope<'scope, 'env>);

impl Drop for EndOnDrop<'_, '_> {
    #[inline]
    fn drop(&mut self) {
        while self.0.slots.pop().is_some() {}
        if self.0.has_unpackers.load(Relaxed) {
            for unpacker in std::mem::take(&mut **lock(&self.0.unpackers)) {
                unpacker();
            }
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
        let scope = Scope {
            comm: self,
            slots: Slots::new(self.core_even_if_ended().runtime()),
            unpackers: Mutex::default(),
            has_unpackers: AtomicBool::new(false),
            lifetimes: PhantomData,
        };
        let _end = EndOnDrop(&scope);
        let result = body(&scope)?;
        let _call = ProfiledCall::begin(None);
        while let Some(mut request) = scope.slots.pop() {
            if let Some(error) = request.wait().error {
                return Err(error);
            }
        }
        Ok(result)
    }
}

impl<'scope> Scope<'scope, '_> {
    /// Starts a send.
    #[inline]
    pub fn send(
        &'scope self,
        data: &'scope (impl Buffer + ?Sized),
        to: impl Into<Tagged>,
    ) -> Result<Request<'scope, ()>> {
        let _call = ProfiledCall::begin(None);
        let core = self.comm.core()?;
        let mut started = None;
        if let Some(to) = self.comm.destination(to)? {
            // SAFETY: the scope ends the operation before the borrow does.
            let data = unsafe { send_buffer(data) }?;
            started = core.start_send(&data, to.rank, to.tag, 0, Delivery::Standard)?;
        }
        Ok(Request::scoped(&self.slots, started, |_| Ok(())))
    }

    /// Starts a receive into the start of a buffer, which can be read again when the scope has ended.
    #[inline]
    pub fn recv(
        &'scope self,
        into: &'scope mut (impl BufferMut + ?Sized),
        from: impl Into<Source>,
    ) -> Result<Request<'scope, Status>> {
        let _call = ProfiledCall::begin(None);
        let core = self.comm.core()?;
        let Some(filter) = self.comm.filter(from)? else {
            return Ok(Request::scoped(&self.slots, None, |_| Ok(Status::MISSING)));
        };
        let started = core.start_receive(self.receive_buffer(into)?, filter);
        Ok(Request::scoped(&self.slots, Some(started), Status::of))
    }

    /// Starts persistent requests on an array, which can be read again when the scope has ended.
    pub fn start<T: Element>(
        &'scope self,
        persistent: &Persistent<T>,
        array: &'scope mut [T],
    ) -> Result<RequestSet<'scope, ()>> {
        persistent.check_fits(array.len())?;
        let mut requests = RequestSet::new();
        persistent.start(&self.receive_buffer(array)?, |started| {
            requests.push(Request::scoped(&self.slots, Some(started), |_| Ok(())));
        })?;
        Ok(requests)
    }

    /// The result is only for operations in this scope's slots.
    #[inline]
    fn receive_buffer<B: BufferMut + ?Sized>(&'scope self, into: &'scope mut B) -> Result<CoreBuffer> {
        if B::Element::IS_PACKED {
            // SAFETY: the scope ends the operation before the borrow does.
            return unsafe { into.core_buffer_mut() };
        }
        let packed = packed_copy(into)?;
        let received = packed.clone();
        self.has_unpackers.store(true, Relaxed);
        lock(&self.unpackers).push(Box::new(move || unpack(&received, into)));
        Ok(packed.into())
    }
}

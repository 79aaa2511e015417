//! Blocking sends and receives.

use tutti_base::{Result, ensure};
use tutti_core::Delivery;
use tutti_core::profile::ProfiledCall;

use crate::borrow::{with_receive_buffer, with_send_buffer};
use crate::buffer::{Buffer, BufferMut};
use crate::comm::Comm;
use crate::element::{Element, count_in, zero, zeros};
use crate::envelope::{Source, Status, Tagged};

impl Comm {
    /// Sends a message. A long one waits for its receive.
    ///
    /// ```
    /// # tutti::run(2, |world| {
    /// if world.rank() == 0 {
    ///     world.send(&1.5f64, 1)?;
    ///     world.send(&vec![1, 2, 3], (1, 7))?;
    /// } else {
    ///     assert_eq!(world.recv::<f64>(0)?, 1.5);
    ///     assert_eq!(world.recv_vec::<i32>((tutti::Any, 7))?.0, [1, 2, 3]);
    /// }
    /// # Ok(()) }).unwrap();
    /// ```
    #[inline]
    pub fn send(&self, data: &(impl Buffer + ?Sized), to: impl Into<Tagged>) -> Result {
        let _call = ProfiledCall::begin(None);
        let Some(to) = self.destination(to)? else { return Ok(()) };
        with_send_buffer(data, |data| self.core()?.send(&data, to.rank, to.tag, 0, Delivery::Standard))
    }

    /// Sends a message, and waits until its receive has begun.
    pub fn send_synchronously(&self, data: &(impl Buffer + ?Sized), to: impl Into<Tagged>) -> Result {
        let _call = ProfiledCall::begin(None);
        let Some(to) = self.destination(to)? else { return Ok(()) };
        with_send_buffer(data, |data| self.core()?.send(&data, to.rank, to.tag, 0, Delivery::Synchronous))
    }

    /// Receives one value.
    #[inline]
    pub fn recv<T: Element>(&self, from: impl Into<Source>) -> Result<T> {
        let mut value = zero::<T>();
        let status = self.recv_into(&mut value, from)?;
        let bytes = status.bytes;
        ensure!(status != Status::MISSING, Rank, "no value comes from a missing neighbour; see `recv_into`");
        ensure!(bytes == T::PACKED_SIZE, Type, "{bytes} bytes have come, which are no {}", std::any::type_name::<T>());
        Ok(value)
    }

    /// Receives a message into the start of a buffer. One that is too long is an error.
    #[inline]
    pub fn recv_into(&self, into: &mut (impl BufferMut + ?Sized), from: impl Into<Source>) -> Result<Status> {
        let _call = ProfiledCall::begin(None);
        let core = self.core()?;
        let Some(filter) = self.filter(from)? else { return Ok(Status::MISSING) };
        with_receive_buffer(into, |into| Status::of(core.receive(into, filter)))
    }

    /// Receives a message of any length.
    pub fn recv_vec<T: Element>(&self, from: impl Into<Source>) -> Result<(Vec<T>, Status)> {
        let _call = ProfiledCall::begin(None);
        let Some(filter) = self.filter(from)? else { return Ok((Vec::new(), Status::MISSING)) };
        let message = self.core()?.take(filter)?;
        self.receive_matched(message)
    }

    /// As [`Comm::recv_vec`], if a message has arrived.
    pub fn try_recv_vec<T: Element>(&self, from: impl Into<Source>) -> Result<Option<(Vec<T>, Status)>> {
        let _call = ProfiledCall::begin(None);
        let Some(filter) = self.filter(from)? else { return Ok(Some((Vec::new(), Status::MISSING))) };
        let Some(message) = self.core()?.try_take(filter)? else { return Ok(None) };
        self.receive_matched(message).map(Some)
    }

    fn receive_matched<T: Element>(&self, message: tutti_core::Message) -> Result<(Vec<T>, Status)> {
        let core = self.core()?;
        let len = message.describe().len;
        let mut items = zeros(len.div_ceil(T::PACKED_SIZE.max(1)));
        let status =
            with_receive_buffer(&mut items, |into| Status::of(core.start_receive_message(message, into).wait()))?;
        count_in::<T>(len)?;
        Ok((items, status))
    }

    /// Sends and receives at once, so that a ring of such calls cannot block. Both messages have one shape.
    ///
    /// ```
    /// # tutti::run(3, |world| {
    /// let right = (world.rank() + 1) % 3;
    /// let left = (world.rank() + 2) % 3;
    /// assert_eq!(world.exchange(&world.rank(), right, left)?, left);
    /// # Ok(()) }).unwrap();
    /// ```
    pub fn exchange<D: Buffer + ?Sized>(
        &self,
        data: &D,
        to: impl Into<Tagged>,
        from: impl Into<Source>,
    ) -> Result<D::Output> {
        let mut theirs = data.blank();
        let bytes = self.exchange_into(data, to, &mut theirs, from)?.bytes;
        let wanted = data.item_count() * D::Element::PACKED_SIZE;
        ensure!(bytes == wanted, Type, "{bytes} bytes have come in exchange for {wanted}; see `exchange_into`");
        Ok(theirs)
    }

    /// As [`Comm::exchange`], into a buffer as for [`Comm::recv_into`]. So it also serves at the edge of a grid.
    #[inline]
    pub fn exchange_into(
        &self,
        data: &(impl Buffer + ?Sized),
        to: impl Into<Tagged>,
        into: &mut (impl BufferMut + ?Sized),
        from: impl Into<Source>,
    ) -> Result<Status> {
        let _call = ProfiledCall::begin(None);
        let Some(to) = self.destination(to)? else { return self.recv_into(into, from) };
        with_send_buffer(data, |data| {
            let sent = self.core()?.start_send(&data, to.rank, to.tag, 0, Delivery::Standard)?;
            let status = self.recv_into(into, from)?;
            sent.and_then(|mut request| request.wait().error).map_or(Ok(status), Err)
        })
    }

    /// Waits for a message, and describes it without receiving it.
    pub fn probe(&self, from: impl Into<Source>) -> Result<Status> {
        let _call = ProfiledCall::begin(None);
        let Some(filter) = self.filter(from)? else { return Ok(Status::MISSING) };
        Status::of(self.core()?.probe(filter)?)
    }

    /// As [`Comm::probe`], if a message has arrived.
    pub fn try_probe(&self, from: impl Into<Source>) -> Result<Option<Status>> {
        let _call = ProfiledCall::begin(None);
        let Some(filter) = self.filter(from)? else { return Ok(Some(Status::MISSING)) };
        self.core()?.try_probe(filter)?.map(Status::of).transpose()
    }
}

//! Blocking sends and receives.

use tutti_base::{Result, ensure};
use tutti_core::Delivery;

use crate::borrow::{with_receive_buffer, with_send_buffer};
use crate::comm::Comm;
use crate::data::Data;
use crate::envelope::{Source, Status, Tagged};
use crate::plain::{Plain, count_in, zero, zeros};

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
    pub fn send(&self, data: &(impl Data + ?Sized), to: impl Into<Tagged>) -> Result {
        let to = self.destination(to)?;
        with_send_buffer(data.items(), |data| self.core()?.send(&data, to.rank, to.tag, 0, Delivery::Standard))
    }

    /// Sends a message, and waits until its receive has begun.
    pub fn send_synchronously(&self, data: &(impl Data + ?Sized), to: impl Into<Tagged>) -> Result {
        let to = self.destination(to)?;
        with_send_buffer(data.items(), |data| self.core()?.send(&data, to.rank, to.tag, 0, Delivery::Synchronous))
    }

    /// Receives one value.
    #[inline]
    pub fn recv<T: Plain>(&self, from: impl Into<Source>) -> Result<T> {
        let mut value = zero::<T>();
        let bytes = self.recv_into(&mut value, from)?.bytes;
        ensure!(bytes == size_of::<T>(), Type, "{bytes} bytes have come, which are no {}", std::any::type_name::<T>());
        Ok(value)
    }

    /// Receives a message into the start of a buffer. One that is too long is an error.
    #[inline]
    pub fn recv_into(&self, into: &mut (impl Data + ?Sized), from: impl Into<Source>) -> Result<Status> {
        let core = self.core()?;
        let filter = self.filter(from)?;
        Status::of(with_receive_buffer(into.items_mut(), |into| core.receive(into, filter)))
    }

    /// Receives a message of any length.
    pub fn recv_vec<T: Plain>(&self, from: impl Into<Source>) -> Result<(Vec<T>, Status)> {
        let message = self.core()?.take(self.filter(from)?)?;
        self.receive_matched(message)
    }

    /// As [`Comm::recv_vec`], if a message has arrived.
    pub fn try_recv_vec<T: Plain>(&self, from: impl Into<Source>) -> Result<Option<(Vec<T>, Status)>> {
        let Some(message) = self.core()?.try_take(self.filter(from)?)? else { return Ok(None) };
        self.receive_matched(message).map(Some)
    }

    fn receive_matched<T: Plain>(&self, message: tutti_core::Message) -> Result<(Vec<T>, Status)> {
        let core = self.core()?;
        let len = message.describe().len;
        let mut items = zeros(len.div_ceil(size_of::<T>().max(1)));
        let outcome = with_receive_buffer(&mut items, |into| core.start_receive_message(message, into).wait());
        let status = Status::of(outcome)?;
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
    pub fn exchange<D: Data + ?Sized>(
        &self,
        data: &D,
        to: impl Into<Tagged>,
        from: impl Into<Source>,
    ) -> Result<D::Owned> {
        let to = to.into();
        let from = from.into();
        let mut theirs = data.blank();
        self.scope(|scope| {
            let sent = scope.send(data, to)?;
            let bytes = self.recv_into(&mut theirs, from)?.bytes;
            let wanted = size_of_val(data.items());
            ensure!(bytes == wanted, Type, "{bytes} bytes have come in exchange for {wanted}");
            sent.wait()
        })?;
        Ok(theirs)
    }

    /// Waits for a message, and describes it without receiving it.
    pub fn probe(&self, from: impl Into<Source>) -> Result<Status> {
        Status::of(self.core()?.probe(self.filter(from)?)?)
    }

    /// As [`Comm::probe`], if a message has arrived.
    pub fn try_probe(&self, from: impl Into<Source>) -> Result<Option<Status>> {
        self.core()?.try_probe(self.filter(from)?)?.map(Status::of).transpose()
    }
}

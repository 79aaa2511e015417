//! Blocking sends and receives.

use tutti_base::{Result, ensure, error};
use tutti_core::{Delivery, Outcome};
use tutti_engine::MAX_TAG;

use crate::data::{count_in, fill, show, zero, zeros};
use crate::{Comm, Data, Plain};

/// Any rank, or any tag.
#[derive(Clone, Copy, Debug)]
pub struct Any;

/// The messages that a receive accepts: `rank`, `Any`, or a pair of a rank and a tag, each of which may be [`Any`].
///
/// Without a tag, it accepts any.
#[derive(Clone, Copy, Debug)]
pub struct Source(Option<usize>, Option<u32>);

/// Where a message goes: `rank`, whose tag is 0, or `(rank, tag)`.
#[derive(Clone, Copy, Debug)]
pub struct Tagged(usize, u32);

macro_rules! conversions {
    ($($from:ty => $to:ty: |$value:pat_param| $body:expr;)*) => {
        $(impl From<$from> for $to {
            #[inline(always)]
            fn from($value: $from) -> $to {
                $body
            }
        })*
    };
}

conversions! {
    usize => Source: |rank| Source(Some(rank), None);
    Any => Source: |_| Source(None, None);
    (usize, u32) => Source: |(rank, tag)| Source(Some(rank), Some(tag));
    (Any, u32) => Source: |(_, tag)| Source(None, Some(tag));
    Status => Source: |status| Source(Some(status.source), Some(status.tag));
    usize => Tagged: |rank| Tagged(rank, 0);
    (usize, u32) => Tagged: |(rank, tag)| Tagged(rank, tag);
}

/// What is known of a message. As a [`Source`] it accepts that message's sender and tag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Status {
    /// The sender's rank.
    pub source: usize,
    /// Its tag.
    pub tag: u32,
    /// Its length.
    pub bytes: usize,
}

impl Status {
    #[inline(always)]
    pub(crate) fn of(outcome: Outcome) -> Result<Status> {
        outcome.error.map_or(Ok(Status { source: outcome.source as usize, tag: outcome.tag, bytes: outcome.len }), Err)
    }
}

#[inline(always)]
fn check_tag(tag: u32) -> Result<u32> {
    if tag <= MAX_TAG { Ok(tag) } else { Err(error!(Tag, "the tag is {tag}, but can be at most {MAX_TAG}")) }
}

impl Comm {
    #[inline(always)]
    pub(crate) fn source(&self, from: impl Into<Source>) -> Result<tutti_core::ReceiveFilter> {
        let Source(rank, tag) = from.into();
        Ok(tutti_core::ReceiveFilter {
            rank: rank.map(|rank| self.peer(rank)).transpose()?,
            tag: tag.map(check_tag).transpose()?,
        })
    }

    #[inline(always)]
    pub(crate) fn destination(&self, to: impl Into<Tagged>) -> Result<(u32, u32)> {
        let Tagged(rank, tag) = to.into();
        Ok((self.peer(rank)?, check_tag(tag)?))
    }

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
        let (rank, tag) = self.destination(to)?;
        show(data.items(), |data| self.core()?.send(&data, rank, tag, 0, Delivery::Standard))
    }

    /// Sends a message, and waits until its receive has begun.
    pub fn send_synchronously(&self, data: &(impl Data + ?Sized), to: impl Into<Tagged>) -> Result {
        let (rank, tag) = self.destination(to)?;
        show(data.items(), |data| self.core()?.send(&data, rank, tag, 0, Delivery::Synchronous))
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
        let (core, source) = (self.core()?, self.source(from)?);
        Status::of(fill(into.items_mut(), |into| core.receive(into, source)))
    }

    /// Receives a message of any length.
    pub fn recv_vec<T: Plain>(&self, from: impl Into<Source>) -> Result<(Vec<T>, Status)> {
        self.finish_vec(self.core()?.take(self.source(from)?)?)
    }

    /// As [`Comm::recv_vec`], if a message has arrived.
    pub fn try_recv_vec<T: Plain>(&self, from: impl Into<Source>) -> Result<Option<(Vec<T>, Status)>> {
        self.core()?.try_take(self.source(from)?)?.map(|message| self.finish_vec(message)).transpose()
    }

    fn finish_vec<T: Plain>(&self, message: tutti_core::Message) -> Result<(Vec<T>, Status)> {
        let (core, len) = (self.core()?, message.describe().len);
        let mut items = zeros(len.div_ceil(size_of::<T>().max(1)));
        let status = Status::of(fill(&mut items, |into| core.start_receive_message(message, into).wait()))?;
        count_in::<T>(len).map(|_| (items, status))
    }

    /// Sends and receives at once, so that a ring of such calls cannot block. Both messages have one shape.
    ///
    /// ```
    /// # tutti::run(3, |world| {
    /// let (right, left) = ((world.rank() + 1) % 3, (world.rank() + 2) % 3);
    /// assert_eq!(world.exchange(&world.rank(), right, left)?, left);
    /// # Ok(()) }).unwrap();
    /// ```
    pub fn exchange<D: Data + ?Sized>(
        &self,
        data: &D,
        to: impl Into<Tagged>,
        from: impl Into<Source>,
    ) -> Result<D::Owned> {
        let (mut theirs, to, from) = (data.blank(), to.into(), from.into());
        self.scope(|scope| {
            let sent = scope.send(data, to)?;
            let (bytes, wanted) = (self.recv_into(&mut theirs, from)?.bytes, size_of_val(data.items()));
            ensure!(bytes == wanted, Type, "{bytes} bytes have come in exchange for {wanted}");
            sent.wait()
        })?;
        Ok(theirs)
    }

    /// Waits for a message, and describes it without receiving it.
    pub fn probe(&self, from: impl Into<Source>) -> Result<Status> {
        Status::of(self.core()?.probe(self.source(from)?)?)
    }

    /// As [`Comm::probe`], if a message has arrived.
    pub fn try_probe(&self, from: impl Into<Source>) -> Result<Option<Status>> {
        self.core()?.try_probe(self.source(from)?)?.map(Status::of).transpose()
    }
}

/// Any value that serde can write, with the feature `serde`.
#[cfg(feature = "serde")]
impl Comm {
    /// Sends a value.
    ///
    /// ```
    /// # tutti::run(2, |world| {
    /// match world.rank() {
    ///     0 => world.send_value(&("name", Some(true)), 1)?,
    ///     _ => assert_eq!(world.recv_value::<(String, Option<bool>)>(0)?, ("name".into(), Some(true))),
    /// }
    /// # Ok(()) }).unwrap();
    /// ```
    pub fn send_value(&self, value: &(impl serde::Serialize + ?Sized), to: impl Into<Tagged>) -> Result {
        self.send(&postcard::to_stdvec(value).map_err(|cause| error!(Type, "cannot write the value: {cause}"))?, to)
    }

    /// Receives what [`Comm::send_value`] has sent.
    pub fn recv_value<T: serde::de::DeserializeOwned>(&self, from: impl Into<Source>) -> Result<T> {
        let failure = |cause| error!(Type, "the message is no {}: {cause}", std::any::type_name::<T>());
        postcard::from_bytes(&self.recv_vec(from)?.0).map_err(failure)
    }
}

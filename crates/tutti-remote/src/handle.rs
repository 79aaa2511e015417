//! Typed handles to values that live at other places.

use std::future::poll_fn;
use std::marker::PhantomData;
use std::pin::Pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use tutti::__private::Decoder;
use tutti::Result;

use crate::argument::{Argument, Piece, Pieces};
use crate::blob::{Blob, misread};
use crate::blocking::while_waiting;
use crate::error::failure;
use crate::resident::Resident;
use crate::value::Value;

/// A `T` at a place, which may still be being made. Dropping the last clone frees it, and does not cancel its call.
///
/// Awaiting it gives what [`Handle::get`] does, under any executor. Only the transfer of the finished value
/// occupies the thread.
///
/// ```
/// # use std::time::Duration;
/// # use tutti_remote::{Context, Function, Registry};
/// const SPIN: Function<(), ()> = Function::with_worker("spin", |worker, ()| {
///     while !worker.is_cancelled() {}
///     Ok(())
/// });
///
/// # tutti::run(2, |world| {
/// # let Some(context) = Context::over(world, Registry::new().with(SPIN))? else { return Ok(()) };
/// let endless = context.start(1, SPIN, ())?;
/// assert_eq!(endless.get_within(Duration::from_millis(10))?, None);
/// endless.cancel();
/// assert!(endless.get().is_err());
/// # Ok(()) }).unwrap();
/// ```
pub struct Handle<T> {
    pieces: Pieces,
    value_type: PhantomData<fn() -> T>,
}

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        Handle::of_pieces(self.pieces.list.clone())
    }
}

impl<T> Handle<T> {
    pub(crate) fn of(value: Value) -> Self {
        Handle::of_pieces(vec![Piece::Value(Arc::new(value))])
    }

    fn of_pieces(list: Vec<Piece>) -> Self {
        Handle { pieces: Pieces { list }, value_type: PhantomData }
    }

    /// Bundles values, wherever they are, as one argument. Nothing moves until it is used.
    pub fn pack(handles: &[Handle<T>]) -> Handle<Vec<T>> {
        // The encoding of a `Vec` is its length, and then its items.
        let mut list = vec![Piece::Bytes(Blob::of(&handles.len()).expect("a number can be encoded"))];
        for handle in handles {
            list.extend_from_slice(&handle.pieces.list);
        }
        Handle::of_pieces(list)
    }

    /// The place that makes the value, or each of the values of a packed handle.
    pub fn homes(&self) -> Vec<usize> {
        self.pieces.values().map(|value| value.home).collect()
    }

    /// Whether a place has all of it, or is being sent it.
    pub fn is_at(&self, place: usize) -> bool {
        self.pieces.values().all(|value| value.is_at(place))
    }

    /// Whether its call is known to have ended, well or badly. It never waits: the first call only asks for the news.
    pub fn is_ready(&self) -> bool {
        // Each value is asked about, so that the news of all is on its way.
        self.pieces.values().filter(|value| !value.readiness().is_set()).count() == 0
    }

    /// Makes the value an error, unless it has been made. Calls that need it fail too.
    ///
    /// A call that has not begun never will. One that runs can see that by [`Worker::is_cancelled`](crate::Worker).
    pub fn cancel(&self) {
        for value in self.pieces.values() {
            value.cancel();
        }
    }

    /// Waits for the value, and brings it here.
    pub fn get(&self) -> Result<T>
    where
        T: DeserializeOwned,
    {
        let fetch = |piece: &Piece| match piece {
            Piece::Bytes(blob) => Ok(blob.clone()),
            Piece::Value(value) | Piece::Resident(value) => value.fetch(),
        };
        let blobs = self.pieces.list.iter().map(fetch).collect::<Result<Vec<_>>>()?;
        let chunks = blobs.iter().map(Blob::bytes).collect::<Result<Vec<_>>>()?;
        Decoder::new(&chunks).decode_all().map_err(misread::<T>)
    }

    /// As [`Handle::get`], but `None` if the value is not ready in time. Its call goes on then.
    pub fn get_within(&self, limit: Duration) -> Result<Option<T>>
    where
        T: DeserializeOwned,
    {
        let start = Instant::now();
        let is_in_time = |value: &Arc<Value>| value.readiness().wait(limit.saturating_sub(start.elapsed()));
        let is_ready = self.is_ready() || while_waiting(|| self.pieces.values().all(is_in_time));
        is_ready.then(|| self.get()).transpose()
    }
}

impl<'a, T: DeserializeOwned> IntoFuture for &'a Handle<T> {
    type Output = Result<T>;
    type IntoFuture = Pin<Box<dyn Future<Output = Result<T>> + Send + 'a>>;

    fn into_future(self) -> Self::IntoFuture {
        let signals: Vec<_> = self.pieces.values().map(|value| value.readiness()).collect();
        Box::pin(async move {
            for signal in signals {
                poll_fn(|context| signal.poll(context.waker())).await;
            }
            self.get()
        })
    }
}

impl<T: DeserializeOwned + 'static> IntoFuture for Handle<T> {
    type Output = Result<T>;
    type IntoFuture = Pin<Box<dyn Future<Output = Result<T>> + Send>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async move { (&self).await })
    }
}

impl<T> Argument<T> for &Handle<T> {
    fn add_to(self, pieces: &mut Pieces) -> Result {
        pieces.list.extend_from_slice(&self.pieces.list);
        Ok(())
    }
}

impl<T> Argument<Resident<T>> for &Handle<T> {
    fn add_to(self, pieces: &mut Pieces) -> Result {
        let [Piece::Value(value)] = &self.pieces.list[..] else {
            return Err(failure("a packed handle is many values, and so cannot be a `Resident`"));
        };
        pieces.list.push(Piece::Resident(value.clone()));
        Ok(())
    }
}

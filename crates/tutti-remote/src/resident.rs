//! Values as a place keeps them: encoded, until a function takes one as a [`Resident`].

use std::any::Any;
use std::cell::RefCell;
use std::collections::VecDeque;
use std::ops::Deref;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};

use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer, Serialize};
use tutti::Result;

use crate::blob::Blob;
use crate::error::{failure, message_of};
use crate::mutex::lock;

/// An argument that is decoded once at each place, and stays so for as long as its handle lives. Pass a `&Handle<T>` for it.
///
/// ```
/// # use tutti_remote::{Context, Function, Registry, Resident};
/// const LOOK_UP: Function<(Resident<Vec<u64>>, usize), u64> = Function::new("look up", |(table, at)| Ok(table[at]));
///
/// # tutti::run(2, |world| {
/// # let Some(context) = Context::over(world, Registry::new().with(LOOK_UP))? else { return Ok(()) };
/// let table = context.put(1, &vec![7; 100_000])?;
/// for at in 0..100 {
///     assert_eq!(context.call(1, LOOK_UP, (&table, &at))?, 7);
/// }
/// # Ok(()) }).unwrap();
/// ```
pub struct Resident<T>(Arc<T>);

impl<T> Deref for Resident<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> Clone for Resident<T> {
    fn clone(&self) -> Self {
        Resident(self.0.clone())
    }
}

thread_local! {
    /// What the residents in this thread's arguments stand for, in order. Serde has no other way to pass it.
    static OFFERED: RefCell<VecDeque<Stored>> = const { RefCell::new(VecDeque::new()) };
}

pub(crate) fn offer(values: VecDeque<Stored>) {
    OFFERED.set(values);
}

impl<'de, T: Serialize + DeserializeOwned + Send + Sync + 'static> Deserialize<'de> for Resident<T> {
    fn deserialize<D: Deserializer<'de>>(_: D) -> Result<Self, D::Error> {
        let stored = OFFERED.with_borrow_mut(VecDeque::pop_front);
        let stored = stored.ok_or_else(|| D::Error::custom("a `Resident` can only be made from a handle"))?;
        stored.decoded().map(Resident).map_err(|error| D::Error::custom(error.message()))
    }
}

/// Clones share the value.
#[derive(Clone)]
pub(crate) struct Stored(Arc<Mutex<Form>>);

#[derive(Clone)]
enum Form {
    Encoded(Blob),
    Decoded(Arc<dyn Decoded>),
}

trait Decoded: Any + Send + Sync {
    fn encode(&self) -> Result<Blob>;
}

impl<T: Serialize + Send + Sync + 'static> Decoded for T {
    fn encode(&self) -> Result<Blob> {
        let panicked = |panic: Box<_>| failure(format!("encoding a value panicked: {}", message_of(&*panic)));
        catch_unwind(AssertUnwindSafe(|| Blob::of(self))).map_err(panicked)?
    }
}

impl Form {
    fn encoded(&self) -> Blob {
        match self {
            Form::Encoded(blob) => blob.clone(),
            Form::Decoded(value) => value.encode().unwrap_or_else(|error| Blob::of_error(&error)),
        }
    }
}

impl Stored {
    pub fn new(blob: Blob) -> Stored {
        Stored(Arc::new(Mutex::new(Form::Encoded(blob))))
    }

    /// Fails if an error stands in place of the value.
    pub fn check(&self) -> Result {
        if let Form::Encoded(blob) = &*lock(&self.0) { blob.bytes().map(drop) } else { Ok(()) }
    }

    pub fn encoded(&self) -> Blob {
        let form = lock(&self.0).clone();
        form.encoded()
    }

    /// The decoded value takes the place of the bytes, so that it is in memory once.
    fn decoded<T: Serialize + DeserializeOwned + Send + Sync + 'static>(&self) -> Result<Arc<T>> {
        let mut form = lock(&self.0);
        if let Form::Decoded(value) = &*form
            && let Ok(value) = (value.clone() as Arc<dyn Any + Send + Sync>).downcast()
        {
            return Ok(value);
        }
        let value = Arc::new(form.encoded().decode::<T>()?);
        *form = Form::Decoded(value.clone());
        Ok(value)
    }
}

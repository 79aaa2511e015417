//! Values that live at other places, and the arguments that are made of them.

use std::marker::PhantomData;
use std::sync::{Arc, Mutex};

use serde::Serialize;
use serde::de::DeserializeOwned;
use tutti::Result;

use crate::context::{Driver, decode};
use crate::order::{Id, Order};
use crate::{LOCAL, failure, lock};

/// Frees all copies of a value when it is dropped.
pub struct Value {
    driver: Arc<Driver>,
    id: Id,
    /// Its home, and then the places with a copy.
    places: Mutex<Vec<usize>>,
}

impl Value {
    pub fn new(driver: &Arc<Driver>, id: Id, home: usize) -> Value {
        Value { driver: driver.clone(), id, places: Mutex::new(vec![home]) }
    }

    pub fn copy_to(&self, driver: &Driver, place: usize) -> Result<Id> {
        if !std::ptr::eq(driver, &*self.driver) {
            return Err(failure("the handle belongs to another context"));
        }
        let mut places = lock(&self.places);
        if !places.contains(&place) {
            driver.tell(place, &[Order::Expect(self.id, places[0])])?;
            places.push(place);
            driver.tell(places[0], &[Order::Send(self.id, place)])?;
        }
        Ok(self.id)
    }

    fn fetch(&self) -> Result<Arc<serde_bytes::ByteBuf>> {
        let (places, tag) = (lock(&self.places).clone(), self.driver.tag());
        let place = if places.contains(&LOCAL) { LOCAL } else { places[0] };
        self.driver.tell(place, &[Order::Reply(self.id, tag)])?;
        self.driver.reply(place, tag)
    }
}

impl Drop for Value {
    fn drop(&mut self) {
        // A place that has ended holds nothing.
        lock(&self.places).iter().for_each(|place| _ = self.driver.tell(*place, &[Order::Free(self.id)]));
    }
}

#[derive(Clone)]
pub enum Piece {
    Value(Arc<Value>),
    Bytes(Vec<u8>),
}

#[derive(Clone, Default)]
pub struct Pieces(pub Vec<Piece>);

impl Pieces {
    pub fn of<T>(argument: impl Argument<T>) -> Result<Pieces> {
        let mut pieces = Pieces::default();
        argument.add_to(&mut pieces).map(|()| pieces)
    }
}

/// A `T` at a place, which may still be being made. Dropping the last clone frees it.
pub struct Handle<T>(Pieces, PhantomData<fn() -> T>);

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        Handle(self.0.clone(), PhantomData)
    }
}

impl<T> Handle<T> {
    pub(crate) fn of(value: Value) -> Self {
        Handle(Pieces(vec![Piece::Value(Arc::new(value))]), PhantomData)
    }

    /// Bundles values, wherever they are, as one argument. Nothing moves until it is used.
    pub fn pack(handles: &[Handle<T>]) -> Handle<Vec<T>> {
        let count = Piece::Bytes(postcard::to_stdvec(&handles.len()).expect("a number can be encoded"));
        Handle(Pieces([count].into_iter().chain(handles.iter().flat_map(|it| it.0.0.clone())).collect()), PhantomData)
    }

    fn values(&self) -> impl Iterator<Item = &Value> {
        self.0.0.iter().filter_map(|piece| if let Piece::Value(value) = piece { Some(&**value) } else { None })
    }

    /// The place that makes the value, or each of the values of a packed handle.
    pub fn homes(&self) -> Vec<usize> {
        self.values().map(|value| lock(&value.places)[0]).collect()
    }

    /// Whether a place has all of it, or is being sent it.
    pub fn is_at(&self, place: usize) -> bool {
        self.values().all(|value| lock(&value.places).contains(&place))
    }

    /// Waits for the value, and brings it here.
    pub fn get(&self) -> Result<T>
    where
        T: DeserializeOwned,
    {
        let mut bytes = Vec::new();
        for piece in &self.0.0 {
            match piece {
                Piece::Bytes(piece) => bytes.extend_from_slice(piece),
                Piece::Value(value) => bytes.extend_from_slice(&value.fetch()?),
            }
        }
        decode(&bytes)
    }
}

/// What stands for a `T` in a call: `&T`, `&Handle<T>`, or a tuple of such for a tuple.
pub trait Argument<T> {
    #[doc(hidden)]
    fn add_to(self, pieces: &mut Pieces) -> Result;
}

impl<T: Serialize> Argument<T> for &T {
    fn add_to(self, pieces: &mut Pieces) -> Result {
        pieces.0.push(Piece::Bytes(postcard::to_stdvec(self).map_err(failure)?));
        Ok(())
    }
}

impl<T> Argument<T> for &Handle<T> {
    fn add_to(self, pieces: &mut Pieces) -> Result {
        pieces.0.extend_from_slice(&self.0.0);
        Ok(())
    }
}

macro_rules! tuples {
    ($(($($index:tt $given:ident $wanted:ident),*))*) => {
        $(impl<$($given: Argument<$wanted>, $wanted),*> Argument<($($wanted,)*)> for ($($given,)*) {
            fn add_to(self, _pieces: &mut Pieces) -> Result {
                $(self.$index.add_to(_pieces)?;)*
                Ok(())
            }
        })*
    };
}

tuples!(() (0 A T, 1 B U) (0 A T, 1 B U, 2 C V) (0 A T, 1 B U, 2 C V, 3 D W));

//! Typed handles to values that live at other places.

use std::marker::PhantomData;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use tutti::Result;

use crate::argument::{Argument, Piece, Pieces};
use crate::driver::decode;
use crate::value::Value;

/// A `T` at a place, which may still be being made. Dropping the last clone frees it.
pub struct Handle<T> {
    pieces: Vec<Piece>,
    value_type: PhantomData<fn() -> T>,
}

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        Handle::of_pieces(self.pieces.clone())
    }
}

impl<T> Handle<T> {
    pub(crate) fn of(value: Value) -> Self {
        Handle::of_pieces(vec![Piece::Value(Arc::new(value))])
    }

    fn of_pieces(pieces: Vec<Piece>) -> Self {
        Handle { pieces, value_type: PhantomData }
    }

    /// Bundles values, wherever they are, as one argument. Nothing moves until it is used.
    pub fn pack(handles: &[Handle<T>]) -> Handle<Vec<T>> {
        // The encoding of a `Vec` is its length, and then its items.
        let len = postcard::to_stdvec(&handles.len()).expect("a number can be encoded");
        let mut pieces = vec![Piece::Bytes(len)];
        for handle in handles {
            pieces.extend_from_slice(&handle.pieces);
        }
        Handle::of_pieces(pieces)
    }

    fn values(&self) -> impl Iterator<Item = &Arc<Value>> {
        self.pieces.iter().filter_map(|piece| match piece {
            Piece::Value(value) => Some(value),
            Piece::Bytes(_) => None,
        })
    }

    /// The place that makes the value, or each of the values of a packed handle.
    pub fn homes(&self) -> Vec<usize> {
        self.values().map(|value| value.home).collect()
    }

    /// Whether a place has all of it, or is being sent it.
    pub fn is_at(&self, place: usize) -> bool {
        self.values().all(|value| value.is_at(place))
    }

    /// Waits for the value, and brings it here.
    pub fn get(&self) -> Result<T>
    where
        T: DeserializeOwned,
    {
        let mut bytes = Vec::new();
        for piece in &self.pieces {
            match piece {
                Piece::Bytes(piece) => bytes.extend_from_slice(piece),
                Piece::Value(value) => bytes.extend_from_slice(&value.fetch()?),
            }
        }
        decode(&bytes)
    }
}

impl<T> Argument<T> for &Handle<T> {
    fn add_to(self, pieces: &mut Pieces) -> Result {
        pieces.list.extend_from_slice(&self.pieces);
        Ok(())
    }
}

//! The arguments of calls.

use std::sync::Arc;

use serde::Serialize;
use tutti::Result;

use crate::blob::Blob;
use crate::caller::Caller;
use crate::order::Input;
use crate::value::Value;

/// What stands for a `T` in a call: `&T`, `&Handle<T>`, or a tuple of such for a tuple.
///
/// A `&Handle<T>` also stands for a [`Resident<T>`](crate::Resident).
pub trait Argument<T> {
    #[doc(hidden)]
    fn add_to(self, pieces: &mut Pieces) -> Result;
}

impl<T: Serialize> Argument<T> for &T {
    fn add_to(self, pieces: &mut Pieces) -> Result {
        pieces.list.push(Piece::Bytes(Blob::of(self)?));
        Ok(())
    }
}

/// Takes the index of each member, the type that is given for it and the type that it stands for.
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

tuples! {
    ()
    (0 A T, 1 B U)
    (0 A T, 1 B U, 2 C V)
    (0 A T, 1 B U, 2 C V, 3 D W)
}

/// An encoded argument, of which some pieces may be values at other places.
#[derive(Clone)]
pub struct Pieces {
    pub(crate) list: Vec<Piece>,
}

#[derive(Clone)]
pub(crate) enum Piece {
    Value(Arc<Value>),
    Resident(Arc<Value>),
    Bytes(Blob),
}

impl Pieces {
    pub(crate) fn of<T>(argument: impl Argument<T>) -> Result<Pieces> {
        let mut pieces = Pieces { list: Vec::new() };
        argument.add_to(&mut pieces)?;
        Ok(pieces)
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = &Arc<Value>> {
        self.list.iter().filter_map(|piece| match piece {
            Piece::Value(value) | Piece::Resident(value) => Some(value),
            Piece::Bytes(_) => None,
        })
    }

    /// The bytes that travel with a call.
    pub(crate) fn size(&self) -> usize {
        self.list.iter().map(|piece| if let Piece::Bytes(blob) = piece { blob.0.len() } else { 0 }).sum()
    }

    /// Has the values sent to a place, and gives the inputs of a call there.
    pub(crate) fn inputs_at(&self, caller: &Caller, place: usize) -> Result<Vec<Input>> {
        let input = |piece: &Piece| match piece {
            Piece::Bytes(blob) => Ok(Input::Bytes(blob.clone())),
            Piece::Value(value) => value.copy_to(caller, place).map(Input::Value),
            Piece::Resident(value) => value.copy_to(caller, place).map(Input::Resident),
        };
        self.list.iter().map(input).collect()
    }
}

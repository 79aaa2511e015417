//! The arguments of calls.

use std::sync::Arc;

use serde::Serialize;
use tutti::Result;

use crate::driver::Driver;
use crate::error::failure;
use crate::order::{Call, Id, Input, Order};
use crate::value::Value;

/// What stands for a `T` in a call: `&T`, `&Handle<T>`, or a tuple of such for a tuple.
pub trait Argument<T> {
    #[doc(hidden)]
    fn add_to(self, pieces: &mut Pieces) -> Result;
}

impl<T: Serialize> Argument<T> for &T {
    fn add_to(self, pieces: &mut Pieces) -> Result {
        pieces.list.push(Piece::Bytes(postcard::to_stdvec(self).map_err(failure)?));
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
    Bytes(Vec<u8>),
}

impl Pieces {
    pub(crate) fn of<T>(argument: impl Argument<T>) -> Result<Pieces> {
        let mut pieces = Pieces { list: Vec::new() };
        argument.add_to(&mut pieces)?;
        Ok(pieces)
    }

    /// Has the values sent to a place, and gives the order that calls a function on them there.
    pub(crate) fn prepare_call(
        &self,
        driver: &Driver,
        place: usize,
        function: Option<&str>,
        output: Id,
    ) -> Result<Order> {
        let mut inputs = Vec::new();
        for piece in &self.list {
            inputs.push(match piece {
                Piece::Bytes(bytes) => Input::Bytes(bytes.clone().into()),
                Piece::Value(value) => Input::Value(value.copy_to(driver, place)?),
            });
        }
        Ok(Order::Run(Call { function: function.map(String::from), inputs, output }))
    }
}

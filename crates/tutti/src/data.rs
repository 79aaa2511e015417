//! What can be sent.

use crate::plain::{Plain, zeros};

mod sealed {
    pub trait Sealed {}
}

/// A message: a [`Plain`] value, or a slice or a `Vec` of them.
pub trait Data: sealed::Sealed + Send + Sync {
    /// The type of one item.
    type Item: Plain;
    /// What holds a result of the same shape: the value's own type, or a `Vec`.
    type Owned: Data<Item = Self::Item> + 'static;

    #[doc(hidden)]
    fn items(&self) -> &[Self::Item];
    #[doc(hidden)]
    fn items_mut(&mut self) -> &mut [Self::Item];
    /// Room for as many items.
    #[doc(hidden)]
    fn blank(&self) -> Self::Owned;
}

impl<T: Plain> sealed::Sealed for T {}
impl<T: Plain> sealed::Sealed for [T] {}
impl<T: Plain> sealed::Sealed for Vec<T> {}

impl<T: Plain> Data for T {
    type Item = T;
    type Owned = T;

    fn items(&self) -> &[T] {
        std::slice::from_ref(self)
    }

    fn items_mut(&mut self) -> &mut [T] {
        std::slice::from_mut(self)
    }

    fn blank(&self) -> T {
        *self
    }
}

macro_rules! sequences {
    ($($sequence:ty),*) => {
        $(impl<T: Plain> Data for $sequence {
            type Item = T;
            type Owned = Vec<T>;

            fn items(&self) -> &[T] {
                self
            }

            fn items_mut(&mut self) -> &mut [T] {
                self
            }

            fn blank(&self) -> Vec<T> {
                zeros(self.len())
            }
        })*
    };
}

sequences!([T], Vec<T>);

//! The conversions between C's arguments and a body's.

use crate::abi::Abi;
use tutti_base::{Error, Result, error};

/// A checked form of an argument of C type `R`.
pub trait FromC<R>: Sized {
    /// # Safety
    /// `raw` is what a C program of `abi` passed for the parameter `name`, under the rules of the standard. Any lifetime of the
    /// result is no longer than the program lends the argument for.
    unsafe fn from_c(raw: R, name: &'static str, abi: Abi) -> Result<Self>;
}

/// A result that C receives as an `R`.
pub trait ToC<R> {
    fn to_c(self, abi: Abi) -> Result<R>;
}

/// Implements [`FromC`] with a function that needs no promise from the caller.
macro_rules! checked {
    ($(|$raw:ident: $from:ty, $name:pat_param| -> $to:ty $body:block)*) => {
        $(impl $crate::argument::FromC<$from> for $to {
            #[inline]
            unsafe fn from_c($raw: $from, $name: &'static str, _: $crate::abi::Abi) -> tutti_base::Result<Self> $body
        })*
    };
}
pub(crate) use checked;

/// Lets an enum be an argument and a result, given the constant for each variant and the class of error for any other
/// number: `choices!(Order, Arg, { Order::C => ORDER_C, Order::Fortran => ORDER_FORTRAN })`.
macro_rules! choices {
    ($enum:ty, $class:ident, { $($variant:path => $constant:ident),* $(,)? }) => {
        #[allow(unsafe_code)] // it only compares numbers
        impl $crate::argument::FromC<i32> for $enum {
            unsafe fn from_c(raw: i32, name: &'static str, abi: $crate::abi::Abi) -> tutti_base::Result<Self> {
                $(if raw == $crate::constant::$constant.get(abi) {
                    return Ok($variant);
                })*
                let names = [$(concat!("MPI_", stringify!($constant))),*].join(", ");
                Err(tutti_base::error!($class, "{name} is {raw}, which is none of {names}"))
            }
        }

        impl $crate::argument::ToC<i32> for $enum {
            fn to_c(self, abi: $crate::abi::Abi) -> tutti_base::Result<i32> {
                Ok(match self { $($variant => $crate::constant::$constant.get(abi),)* })
            }
        }
    };
}
pub(crate) use choices;

/// An argument that is never looked at.
pub struct Unused;

impl<R> FromC<R> for Unused {
    unsafe fn from_c(_: R, _: &'static str, _: Abi) -> Result<Self> {
        Ok(Unused)
    }
}

#[cold]
pub(super) fn null_argument(name: &str) -> Error {
    error!(Arg, "{name} is a null pointer")
}

//! Numbers.

use std::fs::File;
use std::os::fd::BorrowedFd;

use tutti_base::{Class, Error, Result, ensure, error};

use super::convert::{FromC, ToC, checked};
use crate::abi::{Abi, Constant};
use crate::codes::Code;
use crate::constant;

/// A number of elements or bytes. A negative one is `MPI_ERR_COUNT`.
#[derive(Clone, Copy)]
pub struct Count(pub usize);

impl Count {
    #[inline]
    pub fn times(self, blocks: usize) -> Result<Count> {
        match self.0.checked_mul(blocks) {
            Some(total) => Ok(Count(total)),
            None => Err(error!(Count, "{blocks} blocks of {} items are too many", self.0)),
        }
    }
}

/// A result that is `MPI_UNDEFINED` if it does not fit.
#[derive(Clone, Copy)]
pub struct Size(pub usize);

/// A rank as the program has given it, which may be a constant such as `MPI_PROC_NULL`.
#[derive(Clone, Copy)]
pub struct Rank {
    pub number: i32,
    pub abi: Abi,
}

impl Rank {
    #[inline(always)]
    pub fn is(self, constant: Constant) -> bool {
        self.number == constant.get(self.abi)
    }

    /// Its number, if it is one of `size` ranks.
    #[inline(always)]
    pub fn among(self, size: u32) -> Option<u32> {
        if (self.number as u32) < size { Some(self.number as u32) } else { None }
    }
}

impl FromC<i32> for Rank {
    #[inline(always)]
    unsafe fn from_c(number: i32, _: &'static str, abi: Abi) -> Result<Self> {
        Ok(Rank { number, abi })
    }
}

impl FromC<i32> for Code {
    unsafe fn from_c(number: i32, _: &'static str, abi: Abi) -> Result<Self> {
        Ok(Code::new(number, abi))
    }
}

impl ToC<i32> for Code {
    fn to_c(self, abi: Abi) -> Result<i32> {
        Ok(self.number_in(abi))
    }
}

impl ToC<i32> for Constant {
    fn to_c(self, abi: Abi) -> Result<i32> {
        Ok(self.get(abi))
    }
}

/// Which form of a function was called.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Width {
    Int,
    /// The one that ends in `_c`.
    Large,
}

checked! {
    |raw: i32, _| -> i32 { Ok(raw) }
    |raw: i32, _| -> bool { Ok(raw != 0) }
    |raw: [i32; 3], _| -> [i32; 3] { Ok(raw) }
}

#[inline]
fn not_negative(value: i64, class: Class, name: &'static str) -> Result<usize> {
    usize::try_from(value).map_err(|_| negative(value, class, name))
}

#[cold]
fn negative(value: i64, class: Class, name: &str) -> Error {
    Error::new(class, format_args!("{name} is {value}, but cannot be negative"))
}

#[cold]
fn too_large(value: i128) -> Error {
    error!(ValueTooLarge, "the result {value} does not fit its parameter; use the function's _c form")
}

/// Lets each of some Rust types be a result of one C type.
macro_rules! integer_results {
    ($raw:ty: $($value:ty),*) => {
        $(impl ToC<$raw> for $value {
            #[inline]
            fn to_c(self, _: Abi) -> Result<$raw> {
                <$raw>::try_from(self as i128).map_err(|_| too_large(self as i128))
            }
        })*
    };
}

/// The conversions to and from one of C's integer types.
macro_rules! c_integer {
    ($raw:ty) => {
        checked! {
            |raw: $raw, _| -> i64 { Ok(raw as i64) }
            |raw: $raw, _| -> isize { Ok(raw as isize) }
            |raw: $raw, name| -> usize { not_negative(raw as i64, Class::Arg, name) }
            |raw: $raw, name| -> Count { not_negative(raw as i64, Class::Count, name).map(Count) }
        }

        integer_results!($raw: i32, u32, i64, u64, isize, usize);

        impl ToC<$raw> for Size {
            fn to_c(self, abi: Abi) -> Result<$raw> {
                Ok(self.0.try_into().unwrap_or(constant::UNDEFINED.wide(abi) as $raw))
            }
        }

        impl<T: ToC<$raw>> ToC<$raw> for Option<T> {
            #[inline]
            fn to_c(self, abi: Abi) -> Result<$raw> {
                match self {
                    Some(value) => value.to_c(abi),
                    None => Ok(constant::UNDEFINED.wide(abi) as $raw),
                }
            }
        }
    };
}

c_integer!(i32);
c_integer!(i64);

impl ToC<i32> for bool {
    fn to_c(self, _: Abi) -> Result<i32> {
        Ok(self.into())
    }
}

impl ToC<f64> for f64 {
    fn to_c(self, _: Abi) -> Result<f64> {
        Ok(self)
    }
}

/// A copy of one of the program's file descriptors.
pub struct Descriptor(pub File);

impl FromC<i32> for Descriptor {
    unsafe fn from_c(raw: i32, name: &'static str, _: Abi) -> Result<Self> {
        ensure!(raw >= 0, Arg, "{name} is {raw}, which is no descriptor");
        // SAFETY: the caller lends it for this call, and one that is closed only makes the copy fail.
        let lent = unsafe { BorrowedFd::borrow_raw(raw) };
        let copy = lent.try_clone_to_owned().map_err(|cause| error!(Arg, "cannot use descriptor {raw}: {cause}"))?;
        Ok(Descriptor(copy.into()))
    }
}

//! Numbers, handles and strings.

use std::ffi::{CStr, c_char};

use super::null_argument;
use crate::prelude::*;

/// A number of elements or bytes. A negative one is `MPI_ERR_COUNT`.
#[derive(Clone, Copy)]
pub struct Count(pub usize);

/// A result that is `MPI_UNDEFINED` if it does not fit.
#[derive(Clone, Copy)]
pub struct Size(pub usize);

/// Which form of a function was called.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Width {
    Int,
    /// The one that ends in `_c`.
    Large,
}

/// An address that belongs to the program.
#[repr(transparent)]
#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub struct Pointer(pub usize);

impl Pointer {
    pub fn to<T>(value: &'static T) -> Pointer {
        Pointer(std::ptr::from_ref(value).expose_provenance())
    }
}

/// Implements [`FromC`] with a function that needs no promise from the caller.
macro_rules! checked {
    ($($(<$generic:ident: $bound:path>)? |$raw:ident: $from:ty, $name:pat_param| -> $to:ty $body:block)*) => {
        $(impl$(<$generic: $bound>)? FromC<$from> for $to {
            #[inline(always)]
            unsafe fn from_c($raw: $from, $name: &'static str) -> Result<Self> $body
        })*
    };
}
pub(crate) use checked;

checked! {
    |raw: i32, _| -> i32 { Ok(raw) }
    |raw: i32, _| -> bool { Ok(raw != 0) }
    |raw: [i32; 3], _| -> [i32; 3] { Ok(raw) }
    |raw: Pointer, _| -> Pointer { Ok(raw) }
    <K: Kind> |raw: Raw<K>, _| -> Handle<K> { Ok(raw.handle()) }
    <T: Object> |raw: Raw<T::Kind>, _| -> &T { raw.handle().object() }
    <T: Object> |raw: Raw<T::Kind>, _| -> Live<'_, T> { Live::new(raw.handle()) }
    <T: Object> |raw: Raw<T::Kind>, _| -> Option<&T> {
        Some(raw.handle()).filter(|handle| !handle.is_null()).map(Handle::object).transpose()
    }
}

#[inline(always)]
fn natural(value: i64, class: Class, name: &'static str) -> Result<usize> {
    #[cold]
    fn negative(value: i64, class: Class, name: &str) -> Error {
        Error::new(class, format_args!("{name} is {value}, but cannot be negative"))
    }
    usize::try_from(value).map_err(|_| negative(value, class, name))
}

#[cold]
fn too_large(value: i128) -> Error {
    error!(ValueTooLarge, "the result {value} does not fit its parameter; use the function's _c form")
}

macro_rules! integers {
    ($($raw:ty)*) => {$(
        checked! {
            |raw: $raw, _| -> i64 { Ok(raw as i64) }
            |raw: $raw, _| -> isize { Ok(raw as isize) }
            |raw: $raw, name| -> usize { natural(raw as i64, Class::Arg, name) }
            |raw: $raw, name| -> Count { natural(raw as i64, Class::Count, name).map(Count) }
        }

        integers!($raw: i32 u32 i64 u64 isize usize);

        impl ToC<$raw> for Size {
            fn to_c(self) -> Result<$raw> {
                Ok(self.0.try_into().unwrap_or(constant::UNDEFINED.wide() as $raw))
            }
        }

        impl<T: ToC<$raw>> ToC<$raw> for Option<T> {
            #[inline(always)]
            fn to_c(self) -> Result<$raw> {
                self.map_or(Ok(constant::UNDEFINED.wide() as $raw), T::to_c)
            }
        }
    )*};
    ($raw:ty: $($value:ty)*) => {
        $(impl ToC<$raw> for $value {
            #[inline(always)]
            fn to_c(self) -> Result<$raw> {
                <$raw>::try_from(self as i128).map_err(|_| too_large(self as i128))
            }
        })*
    };
}

integers!(i32 i64);

impl ToC<i32> for bool {
    #[inline(always)]
    fn to_c(self) -> Result<i32> {
        Ok(self.into())
    }
}

impl ToC<f64> for f64 {
    fn to_c(self) -> Result<f64> {
        Ok(self)
    }
}

impl ToC<Pointer> for Pointer {
    fn to_c(self) -> Result<Pointer> {
        Ok(self)
    }
}

impl<K: Kind> ToC<Raw<K>> for Handle<K> {
    #[inline(always)]
    fn to_c(self) -> Result<Raw<K>> {
        Ok(self.raw())
    }
}

impl<T: Object> ToC<Raw<T::Kind>> for T {
    #[inline(always)]
    fn to_c(self) -> Result<Raw<T::Kind>> {
        T::table().insert(self).map(Handle::raw)
    }
}

impl<K: Kind, T: ToC<Raw<K>>> ToC<Raw<K>> for Option<T> {
    #[inline(always)]
    fn to_c(self) -> Result<Raw<K>> {
        self.map_or(Ok(Handle::NULL.raw()), T::to_c)
    }
}

impl FromC<*const c_char> for &CStr {
    unsafe fn from_c(raw: *const c_char, name: &'static str) -> Result<Self> {
        if raw.is_null() {
            return Err(null_argument(name));
        }
        // SAFETY: the caller passes a C string.
        Ok(unsafe { CStr::from_ptr(raw) })
    }
}

impl FromC<*const c_char> for &str {
    unsafe fn from_c(raw: *const c_char, name: &'static str) -> Result<Self> {
        // SAFETY: the same promise.
        let text: &CStr = unsafe { FromC::from_c(raw, name) }?;
        text.to_str().map_err(|_| error!(Arg, "{name} is {text:?}, which is not UTF-8"))
    }
}

/// Lets an enum be an argument and a result, given the constant for each variant and the class of error for any other
/// number: `choices!(Order, Arg, { Order::C => ORDER_C, Order::Fortran => ORDER_FORTRAN })`.
macro_rules! choices {
    ($enum:ty, $class:ident, { $($variant:path => $constant:ident),* $(,)? }) => {
        #[allow(unsafe_code)] // it only compares numbers
        impl FromC<i32> for $enum {
            unsafe fn from_c(raw: i32, name: &'static str) -> Result<Self> {
                $(if raw == constant::$constant.get() {
                    return Ok($variant);
                })*
                let names = [$(concat!("MPI_", stringify!($constant))),*].join(", ");
                Err(error!($class, "{name} is {raw}, which is none of {names}"))
            }
        }

        impl ToC<i32> for $enum {
            fn to_c(self) -> Result<i32> {
                Ok(match self { $($variant => constant::$constant.get(),)* })
            }
        }
    };
}
pub(crate) use choices;

impl Count {
    #[inline(always)]
    pub fn times(self, factor: usize) -> Result<Count> {
        self.0
            .checked_mul(factor)
            .map(Count)
            .ok_or_else(|| error!(Count, "{factor} blocks of {} items are too many", self.0))
    }
}

/// An argument that is never looked at.
pub struct Unused;

impl<R> FromC<R> for Unused {
    unsafe fn from_c(_: R, _: &'static str) -> Result<Self> {
        Ok(Unused)
    }
}

/// A copy of one of the program's descriptors.
pub struct Stream(pub std::fs::File);

impl FromC<i32> for Stream {
    unsafe fn from_c(raw: i32, name: &'static str) -> Result<Self> {
        ensure!(raw >= 0, Arg, "{name} is {raw}, which is no descriptor");
        // SAFETY: the caller lends it for this call, and one that is closed only makes the copy fail.
        let copy = unsafe { std::os::fd::BorrowedFd::borrow_raw(raw) }.try_clone_to_owned();
        copy.map(|copy| Stream(copy.into())).map_err(|cause| error!(Arg, "cannot use descriptor {raw}: {cause}"))
    }
}

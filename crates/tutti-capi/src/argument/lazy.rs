//! Arguments that some ranks ignore.

use std::ffi::{CStr, c_char};
use std::marker::PhantomData;

use tutti_base::Result;

use super::convert::FromC;
use super::numbers::Count;
use crate::abi::Abi;
use crate::handle::{Object, RawHandle};

/// An argument that is checked only if the body asks for it.
pub struct Lazy<'a, T: Deferrable> {
    raw: T::Raw,
    name: &'static str,
    abi: Abi,
    loan: PhantomData<&'a ()>,
}

/// A type whose conversion can wait.
pub trait Deferrable: FromC<Self::Raw> {
    /// What is kept until then: the widest of the C types that it is made from.
    type Raw: Copy;
}

impl Deferrable for Count {
    type Raw = i64;
}

impl Deferrable for usize {
    type Raw = i64;
}

impl Deferrable for &CStr {
    type Raw = *const c_char;
}

impl Deferrable for &str {
    type Raw = *const c_char;
}

impl<T: Object> Deferrable for &T {
    type Raw = RawHandle<T::Kind>;
}

impl<R: Into<T::Raw>, T: Deferrable> FromC<R> for Lazy<'_, T> {
    #[inline(always)]
    unsafe fn from_c(raw: R, name: &'static str, abi: Abi) -> Result<Self> {
        Ok(Lazy { raw: raw.into(), name, abi, loan: PhantomData })
    }
}

impl<T: Deferrable> Lazy<'_, T> {
    /// # Safety
    /// By the standard, the argument is significant in this call.
    #[inline(always)]
    pub unsafe fn get(&self) -> Result<T> {
        // SAFETY: the promise of `from_c` holds for a significant argument.
        unsafe { T::from_c(self.raw, self.name, self.abi) }
    }
}

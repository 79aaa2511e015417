//! Variables of the program's, which are passed by address.

use std::marker::PhantomData;

use tutti_base::Result;

use super::convert::{FromC, ToC, null_argument};
use super::element::{Element, Reader, Writer, read, write};
use crate::abi::Abi;

/// Where a result goes. A body that stores one after it has returned asks for the lifetime `'static`, which stands for
/// the life of its request.
pub struct Out<'a, T> {
    address: *mut u8,
    write: Writer<T>,
    abi: Abi,
    loan: PhantomData<&'a mut ()>,
}

// SAFETY: the program lends the variable to an operation, and not to a thread.
unsafe impl<T> Send for Out<'_, T> {}

impl<R: Element, T: ToC<R>> FromC<*mut R> for Out<'_, T> {
    #[inline(always)]
    unsafe fn from_c(raw: *mut R, name: &'static str, abi: Abi) -> Result<Self> {
        if raw.is_null() {
            return Err(null_argument(name));
        }
        Ok(Out { address: raw.cast(), write: write::<R, T>, abi, loan: PhantomData })
    }
}

impl<T> Out<'_, T> {
    /// That of the variable's owner.
    pub fn abi(&self) -> Abi {
        self.abi
    }

    #[inline(always)]
    pub fn set(&self, value: T) -> Result {
        // SAFETY: the promise of `from_c`.
        unsafe { (self.write)(self.address, 0, value, self.abi) }
    }
}

/// A variable that is read and written.
pub struct InOut<'a, T> {
    out: Out<'a, T>,
    name: &'static str,
    read: Reader<T>,
}

impl<R: Element, T: FromC<R> + ToC<R>> FromC<*mut R> for InOut<'_, T> {
    #[inline]
    unsafe fn from_c(raw: *mut R, name: &'static str, abi: Abi) -> Result<Self> {
        // SAFETY: the same promise.
        let out = unsafe { Out::from_c(raw, name, abi) }?;
        Ok(InOut { out, name, read: read::<R, T> })
    }
}

impl<T> InOut<'_, T> {
    pub fn abi(&self) -> Abi {
        self.out.abi
    }

    #[inline]
    pub fn get(&self) -> Result<T> {
        // SAFETY: the promise of `from_c`.
        unsafe { (self.read)(self.out.address, 0, self.name, self.out.abi) }
    }

    #[inline]
    pub fn set(&self, value: T) -> Result {
        self.out.set(value)
    }
}

impl<R: Element, T: ToC<R>> FromC<*mut R> for Option<Out<'_, T>> {
    unsafe fn from_c(raw: *mut R, name: &'static str, abi: Abi) -> Result<Self> {
        // SAFETY: the same promise.
        if raw.is_null() { Ok(None) } else { unsafe { Out::from_c(raw, name, abi) }.map(Some) }
    }
}

impl<R: Element, T: FromC<R> + ToC<R>> FromC<*mut R> for Option<InOut<'_, T>> {
    unsafe fn from_c(raw: *mut R, name: &'static str, abi: Abi) -> Result<Self> {
        // SAFETY: the same promise.
        if raw.is_null() { Ok(None) } else { unsafe { InOut::from_c(raw, name, abi) }.map(Some) }
    }
}

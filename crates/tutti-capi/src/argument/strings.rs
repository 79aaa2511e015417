//! C's strings.

use std::ffi::{CStr, c_char};
use std::marker::PhantomData;
use std::ptr;

use tutti_base::{Result, error};

use super::array::Bounded;
use super::convert::{FromC, null_argument};
use super::variable::InOut;
use crate::abi::Abi;

impl FromC<*const c_char> for Option<&CStr> {
    unsafe fn from_c(raw: *const c_char, _: &'static str, _: Abi) -> Result<Self> {
        // SAFETY: the caller passes a C string.
        Ok(if raw.is_null() { None } else { Some(unsafe { CStr::from_ptr(raw) }) })
    }
}

impl FromC<*const c_char> for &CStr {
    unsafe fn from_c(raw: *const c_char, name: &'static str, abi: Abi) -> Result<Self> {
        // SAFETY: the same promise.
        let text: Option<&CStr> = unsafe { FromC::from_c(raw, name, abi) }?;
        text.ok_or_else(|| null_argument(name))
    }
}

impl FromC<*const c_char> for &str {
    unsafe fn from_c(raw: *const c_char, name: &'static str, abi: Abi) -> Result<Self> {
        // SAFETY: the same promise.
        let text: &CStr = unsafe { FromC::from_c(raw, name, abi) }?;
        text.to_str().map_err(|_| error!(Arg, "{name} is {text:?}, which is not UTF-8"))
    }
}

impl FromC<*const c_char> for Option<&str> {
    unsafe fn from_c(raw: *const c_char, name: &'static str, abi: Abi) -> Result<Self> {
        // SAFETY: the same promise.
        if raw.is_null() { Ok(None) } else { unsafe { FromC::from_c(raw, name, abi) }.map(Some) }
    }
}

/// Room for a string. It is checked when it is written.
pub struct OutString<'a> {
    start: *mut c_char,
    /// In bytes, with the terminator.
    capacity: usize,
    name: &'static str,
    loan: PhantomData<&'a mut ()>,
}

impl FromC<Bounded<*mut c_char>> for OutString<'_> {
    unsafe fn from_c(raw: Bounded<*mut c_char>, name: &'static str, _: Abi) -> Result<Self> {
        Ok(OutString { start: raw.start, capacity: raw.len, name, loan: PhantomData })
    }
}

impl OutString<'_> {
    pub fn is_null(&self) -> bool {
        self.start.is_null()
    }

    /// Stores as much of `text` as fits with its terminator, and gives the length of that.
    pub fn write(&self, text: impl AsRef<[u8]>) -> Result<usize> {
        let text = text.as_ref();
        if self.capacity == 0 {
            return Ok(0);
        }
        if self.is_null() {
            return Err(null_argument(self.name));
        }
        let len = text.len().min(self.capacity - 1);
        // SAFETY: the promise of `from_c`, for no more than the capacity.
        unsafe {
            ptr::copy(text.as_ptr().cast(), self.start, len);
            self.start.add(len).write(0);
        }
        Ok(len)
    }

    /// As [`OutString::write`], and sets the variable that gave the capacity to what all of `text` needs.
    pub fn write_and_measure(&self, text: impl AsRef<[u8]>, capacity: InOut<usize>) -> Result {
        // A negative capacity is an error.
        capacity.get()?;
        self.write(&text)?;
        capacity.set(text.as_ref().len() + 1)
    }
}

//! Arrays of the program's. A null pointer is an error only once an element is needed.

use std::marker::PhantomData;

use tutti_base::Result;

use super::convert::{FromC, ToC, null_argument};
use super::element::{Element, Reader, Writer, read, write};
use crate::abi::{Abi, Constant};

/// A wrong length should end in the error of some element, and not in a failed allocation.
const MOST_RESERVED: usize = 1 << 20;

/// The address of an array or a string, with the length that another argument or a constant gives it.
pub struct Bounded<P> {
    pub(super) start: P,
    pub(super) len: usize,
}

impl<P> Bounded<P> {
    /// A negative length counts as 0 here, and is an error where its own argument is converted.
    #[inline]
    pub fn new(start: P, len: i64) -> Bounded<P> {
        Bounded { start, len: usize::try_from(len).unwrap_or(0) }
    }
}

/// The length in a variable of the program's, or 0 if it passed none.
///
/// # Safety
/// `variable` is null or valid.
pub unsafe fn length_at(variable: *const i32) -> i64 {
    // SAFETY: the caller's promise.
    if variable.is_null() { 0 } else { unsafe { variable.read_unaligned() }.into() }
}

/// An input array. Its elements are checked as they are read.
pub struct Array<'a, T> {
    start: *const u8,
    len: usize,
    name: &'static str,
    abi: Abi,
    read: Reader<T>,
    /// One call for all elements, so that the loop knows their C type.
    read_all: Reader<Vec<T>>,
    loan: PhantomData<&'a ()>,
}

/// # Safety
/// As for [`read`], with each index below `len`.
unsafe fn read_all<R: Element, T: FromC<R>>(
    array: *const u8,
    len: usize,
    name: &'static str,
    abi: Abi,
) -> Result<Vec<T>> {
    let mut values = Vec::with_capacity(len.min(MOST_RESERVED));
    for index in 0..len {
        // SAFETY: the caller's promise.
        values.push(unsafe { read::<R, T>(array, index, name, abi) }?);
    }
    Ok(values)
}

impl<R: Element, T: FromC<R>> FromC<Bounded<*const R>> for Array<'_, T> {
    unsafe fn from_c(raw: Bounded<*const R>, name: &'static str, abi: Abi) -> Result<Self> {
        let start = raw.start.cast();
        Ok(Array { start, len: raw.len, name, abi, read: read::<R, T>, read_all: read_all::<R, T>, loan: PhantomData })
    }
}

impl<T> Array<'_, T> {
    /// Panics if the index is past the end.
    #[inline]
    pub fn get(&self, index: usize) -> Result<T> {
        assert!(index < self.len);
        if self.start.is_null() {
            return Err(null_argument(self.name));
        }
        // SAFETY: the promise of `from_c`, for an index within the length.
        unsafe { (self.read)(self.start, index, self.name, self.abi) }
    }

    pub fn to_vec(&self) -> Result<Vec<T>> {
        if self.start.is_null() && self.len > 0 {
            return Err(null_argument(self.name));
        }
        // SAFETY: the promise of `from_c`.
        unsafe { (self.read_all)(self.start, self.len, self.name, self.abi) }
    }
}

/// An output array.
pub struct OutArray<'a, T> {
    start: *mut u8,
    len: usize,
    name: &'static str,
    abi: Abi,
    write: Writer<T>,
    loan: PhantomData<&'a mut ()>,
}

impl<R: Element, T: ToC<R>> FromC<Bounded<*mut R>> for OutArray<'_, T> {
    unsafe fn from_c(raw: Bounded<*mut R>, name: &'static str, abi: Abi) -> Result<Self> {
        Ok(OutArray { start: raw.start.cast(), len: raw.len, name, abi, write: write::<R, T>, loan: PhantomData })
    }
}

impl<T> OutArray<'_, T> {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_null(&self) -> bool {
        self.start.is_null()
    }

    /// Panics if the index is past the end.
    pub fn set(&self, index: usize, value: T) -> Result {
        assert!(index < self.len);
        if self.is_null() {
            return Err(null_argument(self.name));
        }
        // SAFETY: the promise of `from_c`, for an index within the length.
        unsafe { (self.write)(self.start, index, value, self.abi) }
    }

    /// Stores values from the start on, as many as fit.
    pub fn fill(&self, values: impl IntoIterator<Item = T>) -> Result {
        for (index, value) in (0..self.len).zip(values) {
            self.set(index, value)?;
        }
        Ok(())
    }
}

impl<T: Copy> OutArray<'_, T> {
    pub fn fill_with(&self, value: T) -> Result {
        self.fill(std::iter::repeat(value))
    }
}

/// An array that is read and written.
pub struct InOutArray<'a, T> {
    pub input: Array<'a, T>,
    pub output: OutArray<'a, T>,
}

impl<R: Element, T: FromC<R> + ToC<R>> FromC<Bounded<*mut R>> for InOutArray<'_, T> {
    unsafe fn from_c(raw: Bounded<*mut R>, name: &'static str, abi: Abi) -> Result<Self> {
        let readable = Bounded { start: raw.start.cast_const(), len: raw.len };
        // SAFETY: the same promise.
        unsafe {
            Ok(InOutArray { input: Array::from_c(readable, name, abi)?, output: OutArray::from_c(raw, name, abi)? })
        }
    }
}

/// An input array of which only the body can work out the length, or whether it is significant at all.
pub struct UnboundedArray<'a, T>(Array<'a, T>);

impl<R: Element, T: FromC<R>> FromC<*const R> for UnboundedArray<'_, T> {
    unsafe fn from_c(start: *const R, name: &'static str, abi: Abi) -> Result<Self> {
        // SAFETY: nothing can be read from an array of no elements.
        unsafe { Array::from_c(Bounded { start, len: 0 }, name, abi) }.map(UnboundedArray)
    }
}

impl<R: Element, T: FromC<R>> FromC<Bounded<*const R>> for UnboundedArray<'_, T> {
    /// For an array whose length is itself significant only at the root.
    unsafe fn from_c(raw: Bounded<*const R>, name: &'static str, abi: Abi) -> Result<Self> {
        // SAFETY: the same promise.
        unsafe { UnboundedArray::from_c(raw.start, name, abi) }
    }
}

impl<'a, T> UnboundedArray<'a, T> {
    pub fn is_null(&self) -> bool {
        self.0.start.is_null()
    }

    pub fn is(&self, sentinel: Constant) -> bool {
        self.0.start.addr() == sentinel.unsigned(self.0.abi)
    }

    /// # Safety
    /// By the standard, the array is significant in this call and has at least `len` elements.
    #[inline]
    unsafe fn with_len(&self, len: usize) -> Array<'a, T> {
        Array { len, ..self.0 }
    }

    /// # Safety
    /// By the standard, the array is significant in this call and has an element at `index`.
    #[inline]
    pub unsafe fn get(&self, index: usize) -> Result<T> {
        // SAFETY: the caller's promise.
        unsafe { self.with_len(index + 1) }.get(index)
    }

    /// # Safety
    /// By the standard, the array is significant in this call and has at least `len` elements.
    pub unsafe fn to_vec(&self, len: usize) -> Result<Vec<T>> {
        // SAFETY: the caller's promise.
        unsafe { self.with_len(len) }.to_vec()
    }
}

impl<T> UnboundedArray<'_, Option<T>> {
    /// The elements before the first null pointer. A null array has none.
    ///
    /// # Safety
    /// By the standard, the array is significant in this call and ends with a null pointer.
    pub unsafe fn until_null(&self) -> Result<Vec<T>> {
        let mut values = Vec::new();
        if self.is_null() {
            return Ok(values);
        }
        // SAFETY: there is one more element after each that is not null.
        while let Some(value) = unsafe { self.get(values.len()) }? {
            values.push(value);
        }
        Ok(values)
    }
}

/// An output array of which only the body can work out the length.
pub struct UnboundedOutArray<'a, T>(OutArray<'a, T>);

impl<R: Element, T: ToC<R>> FromC<*mut R> for UnboundedOutArray<'_, T> {
    unsafe fn from_c(start: *mut R, name: &'static str, abi: Abi) -> Result<Self> {
        // SAFETY: nothing can be written to an array of no elements.
        unsafe { OutArray::from_c(Bounded { start, len: 0 }, name, abi) }.map(UnboundedOutArray)
    }
}

impl<'a, T> UnboundedOutArray<'a, T> {
    pub fn is_null(&self) -> bool {
        self.0.start.is_null()
    }

    pub fn is(&self, sentinel: Constant) -> bool {
        self.0.start.addr() == sentinel.unsigned(self.0.abi)
    }

    /// # Safety
    /// By the standard, the array has room for `len` elements in this call.
    pub unsafe fn with_len(self, len: usize) -> OutArray<'a, T> {
        OutArray { len, ..self.0 }
    }
}

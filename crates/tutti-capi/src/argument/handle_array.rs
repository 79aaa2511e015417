//! Arrays of handles, which a program may have scanned millions of times a second.

use std::marker::PhantomData;

use tutti_base::Result;

use super::array::Bounded;
use super::convert::{FromC, null_argument};
use super::element::{Element, is_int};
use crate::abi::Abi;
use crate::handle::{Handle, Kind, Object, RawHandle};

/// Handles whose objects the program lends to the call. A single variable is an array of one.
#[derive(Clone, Copy)]
pub struct HandleArray<'a, K> {
    start: *mut u8,
    len: usize,
    name: &'static str,
    is_writable: bool,
    abi: Abi,
    loan: PhantomData<&'a K>,
}

impl<K: Kind> FromC<Bounded<*mut RawHandle<K>>> for HandleArray<'_, K> {
    #[inline]
    unsafe fn from_c(raw: Bounded<*mut RawHandle<K>>, name: &'static str, abi: Abi) -> Result<Self> {
        Ok(HandleArray { start: raw.start.cast(), len: raw.len, name, is_writable: true, abi, loan: PhantomData })
    }
}

impl<K: Kind> FromC<Bounded<*const RawHandle<K>>> for HandleArray<'_, K> {
    #[inline]
    unsafe fn from_c(raw: Bounded<*const RawHandle<K>>, name: &'static str, abi: Abi) -> Result<Self> {
        let start = raw.start.cast_mut().cast();
        Ok(HandleArray { start, len: raw.len, name, is_writable: false, abi, loan: PhantomData })
    }
}

impl<K: Kind> FromC<*mut RawHandle<K>> for HandleArray<'_, K> {
    #[inline]
    unsafe fn from_c(start: *mut RawHandle<K>, name: &'static str, abi: Abi) -> Result<Self> {
        // SAFETY: the same promise.
        unsafe { HandleArray::from_c(Bounded { start, len: 1 }, name, abi) }
    }
}

impl<K: Kind> FromC<*const RawHandle<K>> for HandleArray<'_, K> {
    unsafe fn from_c(start: *const RawHandle<K>, name: &'static str, abi: Abi) -> Result<Self> {
        // SAFETY: the same promise.
        unsafe { HandleArray::from_c(Bounded { start, len: 1 }, name, abi) }
    }
}

impl<K: Kind> HandleArray<'_, K> {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn abi(&self) -> Abi {
        self.abi
    }

    /// The same array, for code in which its ABI is a constant.
    #[inline(always)]
    pub fn specialize<T>(self, work: impl FnOnce(Self) -> T) -> T {
        self.abi.specialize(
            #[inline(always)]
            |abi| work(HandleArray { abi, ..self }),
        )
    }

    /// False in the calls that only ask about their requests.
    pub fn is_writable(&self) -> bool {
        self.is_writable
    }

    /// Panics if the index is past the end.
    #[inline(always)]
    pub fn get(&self, index: usize) -> Result<Handle<K>> {
        self.peek(index).ok_or_else(|| null_argument(self.name))
    }

    /// Panics if the index is past the end.
    pub fn object<T: Object<Kind = K>>(&self, index: usize) -> Result<&T> {
        let raw = self.raw(index).ok_or_else(|| null_argument(self.name))?;
        // SAFETY: the program lends the object to this call.
        Ok(unsafe { raw.object::<T>(self.abi) }?.object())
    }

    /// As [`HandleArray::get`], but gives `None` if the array is a null pointer.
    #[inline(always)]
    pub fn peek(&self, index: usize) -> Option<Handle<K>> {
        Some(self.raw(index)?.handle(self.abi))
    }

    #[inline(always)]
    fn raw(&self, index: usize) -> Option<RawHandle<K>> {
        assert!(index < self.len);
        // SAFETY: the promise of `from_c`, for an index within the length.
        if self.start.is_null() { None } else { Some(unsafe { RawHandle::load(self.start, index, self.abi) }) }
    }

    /// Whether an element is the null handle. It is quicker than decoding it.
    #[inline(always)]
    pub fn is_null_at(&self, index: usize) -> bool {
        let null = Handle::<K>::NULL.raw(self.abi).bits();
        match self.raw(index) {
            Some(raw) if is_int::<K>(self.abi) => raw.bits() as i32 == null as i32,
            Some(raw) => raw.bits() == null,
            None => false,
        }
    }

    /// The first index from `start` on whose element is not the null handle, or else the length.
    #[inline(always)]
    pub fn skip_nulls(&self, start: usize) -> usize {
        if start < self.len && self.is_null_at(start) { self.end_of_nulls(start + 1) } else { start }
    }

    /// It looks at several at once, since a loop of `MPI_Waitany` leaves ever more of them.
    #[inline(never)]
    fn end_of_nulls(self, mut index: usize) -> usize {
        const STEP: usize = 8;
        self.specialize(
            #[inline(always)]
            |array| {
                let are_all_null =
                    |start: usize| (0..STEP).fold(true, |all, step| all & array.is_null_at(start + step));
                while array.len - index >= STEP && are_all_null(index) {
                    index += STEP;
                }
                (index..array.len).find(|index| !array.is_null_at(*index)).unwrap_or(array.len)
            },
        )
    }

    /// Stores the null handle, if the array is writable.
    #[inline(always)]
    pub fn clear(&self, index: usize) {
        assert!(index < self.len);
        if self.is_writable && !self.start.is_null() {
            // SAFETY: as in `raw`.
            unsafe { Handle::<K>::NULL.raw(self.abi).store(self.start, index, self.abi) }
        }
    }
}

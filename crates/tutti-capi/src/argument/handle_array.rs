//! Arrays of handles, which a program may have scanned millions of times a second.

use std::marker::PhantomData;

use super::null_argument;
use crate::prelude::*;

/// Its length is known to the body.
#[derive(Clone, Copy)]
pub struct HandleArray<K> {
    start: *mut u8,
    name: &'static str,
    is_writable: bool,
    kind: PhantomData<K>,
}

impl<K: Kind> FromC<*mut Raw<K>> for HandleArray<K> {
    #[inline(always)]
    unsafe fn from_c(raw: *mut Raw<K>, name: &'static str) -> Result<Self> {
        Ok(HandleArray { start: raw.cast(), name, is_writable: true, kind: PhantomData })
    }
}

impl<K: Kind> FromC<*const Raw<K>> for HandleArray<K> {
    #[inline(always)]
    unsafe fn from_c(raw: *const Raw<K>, name: &'static str) -> Result<Self> {
        Ok(HandleArray { start: raw.cast_mut().cast(), name, is_writable: false, kind: PhantomData })
    }
}

impl<K: Kind> HandleArray<K> {
    /// Shows one handle as an array, of which only the first element may be read.
    pub fn with<R>(handle: Handle<K>, read_it: impl FnOnce(Self) -> R) -> R {
        let mut raw = handle.raw();
        read_it(HandleArray { start: (&raw mut raw).cast(), name: "", is_writable: false, kind: PhantomData })
    }

    /// False in the calls that only ask about their requests.
    #[inline(always)]
    pub fn is_writable(&self) -> bool {
        self.is_writable
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> Result<Handle<K>> {
        self.peek(index).ok_or_else(|| null_argument(self.name))
    }

    /// Gives `None` if the array is a null pointer.
    #[inline(always)]
    pub fn peek(&self, index: usize) -> Option<Handle<K>> {
        // SAFETY: the promise of `from_c`.
        (!self.start.is_null()).then(|| unsafe { Raw::load(self.start, index) }.handle())
    }

    /// The indices below `count` at which there may be more than the null handle.
    #[inline(always)]
    pub fn occupied(&self, count: usize) -> impl Iterator<Item = usize> {
        let (start, null) = (self.start, Handle::<K>::NULL.raw());
        // SAFETY: as in `peek`.
        (0..count).filter(move |index| start.is_null() || !unsafe { Raw::load(start, *index) }.is(null))
    }

    /// Stores the null handle, if the array is writable.
    #[inline(always)]
    pub fn clear(&self, index: usize) {
        if self.is_writable && !self.start.is_null() {
            // SAFETY: as in `peek`.
            unsafe { Handle::<K>::NULL.raw().store(self.start, index) }
        }
    }
}

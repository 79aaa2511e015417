//! Typed views of memory that other processes change.

use std::cell::UnsafeCell;
use std::ops::Deref;
use std::ptr::NonNull;
use std::sync::Arc;

use crate::mapping::Mapping;
use crate::{Region, Span};

/// A type that can lie in memory which other processes change.
///
/// # Safety
/// It must consist of integer atomics and [`Bytes`] alone, so that any content is valid.
pub unsafe trait Shareable: Sync {}

// SAFETY: it is an integer atomic.
unsafe impl Shareable for std::sync::atomic::AtomicU64 {}

/// The value at the start of `span`. Panics if it does not fit or is not aligned.
#[inline]
pub fn overlay<T: Shareable>(span: Span<'_>) -> &T {
    let start = span.slice(0, size_of::<T>()).as_ptr().cast::<T>();
    assert!(start.is_aligned());
    // SAFETY: the bytes are valid and aligned, and any content is a valid `T`.
    unsafe { &*start }
}

/// As many values as a region holds.
pub struct Overlaid<T> {
    values: NonNull<[T]>,
    _region: Region,
}

// SAFETY: it acts as a `&[T]` that owns its memory.
unsafe impl<T: Sync> Send for Overlaid<T> {}
// SAFETY: as for `Send`.
unsafe impl<T: Sync> Sync for Overlaid<T> {}

impl<T: Shareable> Overlaid<T> {
    /// Panics as [`overlay`] does.
    pub fn new(region: Region) -> Overlaid<T> {
        overlay::<T>(region.span());
        let first = NonNull::new(region.span().as_ptr().cast()).expect("a value is there");
        Overlaid { values: NonNull::slice_from_raw_parts(first, region.len() / size_of::<T>()), _region: region }
    }
}

impl<T> Deref for Overlaid<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        // SAFETY: the region is valid and aligned, and any content is a valid `T`.
        unsafe { self.values.as_ref() }
    }
}

/// A value in shared memory, together with what keeps it mapped.
pub struct Shared<T> {
    value: NonNull<T>,
    mapping: Arc<Mapping>,
}

// SAFETY: it acts as a `&T` that owns its memory.
unsafe impl<T: Sync> Send for Shared<T> {}
// SAFETY: as for `Send`.
unsafe impl<T: Sync> Sync for Shared<T> {}

impl<T> Shared<T> {
    pub fn at(mapping: &Arc<Mapping>, offset: usize) -> Shared<T>
    where
        T: Shareable,
    {
        Shared { value: overlay::<T>(mapping.span().slice(offset, size_of::<T>())).into(), mapping: mapping.clone() }
    }

    /// A handle to a field of the value.
    pub fn part<Part>(&self, field: impl FnOnce(&T) -> &Part) -> Shared<Part> {
        Shared { value: field(self).into(), mapping: self.mapping.clone() }
    }
}

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        self.part(|value| value)
    }
}

impl<T> Deref for Shared<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: the value lies in the mapping, which `self` keeps.
        unsafe { self.value.as_ref() }
    }
}

/// Payload in shared memory. Some flag beside it says who may use it.
#[repr(transparent)]
pub struct Bytes<const N: usize>(UnsafeCell<[u8; N]>);

// SAFETY: the bytes are reached only through spans.
unsafe impl<const N: usize> Sync for Bytes<N> {}

impl<const N: usize> Default for Bytes<N> {
    fn default() -> Self {
        Bytes(UnsafeCell::new([0; N]))
    }
}

impl<const N: usize> Bytes<N> {
    #[inline]
    pub fn span(&self) -> Span<'_> {
        // SAFETY: the cell allows writes through a shared borrow.
        unsafe { Span::from_raw(self.0.get().cast(), N) }
    }
}

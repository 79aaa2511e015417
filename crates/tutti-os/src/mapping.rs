//! Shared mappings, and typed views of them.

use std::cell::UnsafeCell;
use std::io;
use std::ops::Deref;
use std::os::fd::AsFd;
use std::ptr::{self, NonNull};
use std::sync::Arc;

use rustix::mm::{MapFlags, MremapFlags, ProtFlags, mmap, mmap_anonymous, mremap_fixed, munmap};

use crate::{Region, Span};

/// Part of a file, mapped so that other processes see every change.
pub(crate) struct Mapping {
    start: NonNull<u8>,
    len: usize,
}

// SAFETY: the memory is reached only through `Shareable` types and spans.
unsafe impl Send for Mapping {}
// SAFETY: as for `Send`.
unsafe impl Sync for Mapping {}

impl Mapping {
    pub(crate) fn new(file: impl AsFd, offset: u64, len: usize) -> io::Result<Mapping> {
        let access = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: the kernel chooses an unused address.
        let start = unsafe { mmap(ptr::null_mut(), len, access, MapFlags::SHARED, file, offset)? };
        Ok(Mapping { start: NonNull::new(start.cast()).ok_or(io::ErrorKind::AddrNotAvailable)?, len })
    }

    /// Zeroed memory of this process alone, which takes pages only as they are written.
    pub(crate) fn private(len: usize) -> io::Result<Mapping> {
        let access = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: the kernel chooses an unused address.
        let start = unsafe { mmap_anonymous(ptr::null_mut(), len, access, MapFlags::PRIVATE | MapFlags::NORESERVE)? };
        Ok(Mapping { start: NonNull::new(start.cast()).ok_or(io::ErrorKind::AddrNotAvailable)?, len })
    }

    /// Moves it to an address that is a multiple of `alignment`. Its length must be whole pages.
    pub(crate) fn align(&mut self, alignment: usize) -> io::Result<()> {
        if self.start.addr().get().is_multiple_of(alignment) {
            return Ok(());
        }
        let room = Mapping::private(self.len.checked_add(alignment).ok_or(io::ErrorKind::OutOfMemory)?)?;
        let head = room.start.align_offset(alignment);
        // SAFETY: nothing points into either mapping, and the target lies inside `room`. What is left of that on either
        // side gets one owner each.
        unsafe {
            let target = room.start.add(head);
            mremap_fixed(self.start.as_ptr().cast(), self.len, self.len, MremapFlags::MAYMOVE, target.as_ptr().cast())?;
            self.start = target;
            drop(Mapping { start: room.start, len: head });
            drop(Mapping { start: target.add(self.len), len: alignment - head });
        }
        std::mem::forget(room);
        Ok(())
    }

    /// Cuts its ties to other processes. `copy` then provides its start, and the rest is the file as it is when read.
    pub(crate) fn make_private(&self, file: impl AsFd, offset: u64, copy: Option<Mapping>) {
        let start = self.start.as_ptr().cast();
        let flags = MapFlags::PRIVATE | MapFlags::FIXED | MapFlags::NORESERVE;
        // SAFETY: the same addresses stay readable and writable, and any content is valid there.
        unsafe {
            let _ = mmap(start, self.len, ProtFlags::READ | ProtFlags::WRITE, flags, file, offset);
            if let Some(copy) = copy.filter(|copy| copy.len <= self.len)
                && mremap_fixed(copy.start.as_ptr().cast(), copy.len, copy.len, MremapFlags::MAYMOVE, start).is_ok()
            {
                std::mem::forget(copy);
            }
        }
    }

    /// A core dump would fill all of a sparse mapping.
    pub(crate) fn keep_out_of_dumps(&self) {
        // SAFETY: this advice changes no byte.
        let _ = unsafe { rustix::mm::madvise(self.start.as_ptr().cast(), self.len, rustix::mm::Advice::LinuxDontDump) };
    }

    #[inline]
    pub(crate) fn span(&self) -> Span<'_> {
        // SAFETY: the bytes stay mapped until `self` is dropped.
        unsafe { Span::from_raw(self.start.as_ptr(), self.len) }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: everything that points into the mapping borrows or owns it.
        let _ = unsafe { munmap(self.start.as_ptr().cast(), self.len) };
    }
}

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
pub(crate) struct Overlaid<T> {
    values: NonNull<[T]>,
    _region: Region,
}

// SAFETY: it acts as a `&[T]` that owns its memory.
unsafe impl<T: Sync> Send for Overlaid<T> {}
// SAFETY: as for `Send`.
unsafe impl<T: Sync> Sync for Overlaid<T> {}

impl<T: Shareable> Overlaid<T> {
    /// Panics as [`overlay`] does.
    pub(crate) fn new(region: Region) -> Overlaid<T> {
        overlay::<T>(region.span());
        let first = NonNull::new(region.span().as_ptr().cast()).expect("a value is there");
        Overlaid { values: NonNull::slice_from_raw_parts(first, region.len() / size_of::<T>()), _region: region }
    }
}

impl<T> Deref for Overlaid<T> {
    type Target = [T];

    #[inline(always)]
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
    pub(crate) fn at(mapping: &Arc<Mapping>, offset: usize) -> Shared<T>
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

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: the value lies in the mapping, which `self` keeps.
        unsafe { self.value.as_ref() }
    }
}

/// Payload in shared memory. Some flag beside it says whose turn it is.
#[repr(transparent)]
pub struct Bytes<const N: usize>(UnsafeCell<[u8; N]>);

// SAFETY: the bytes are reached only through spans.
unsafe impl<const N: usize> Sync for Bytes<N> {}

impl<const N: usize> Bytes<N> {
    #[inline(always)]
    pub(crate) fn span(&self) -> Span<'_> {
        // SAFETY: the cell allows writes through a shared borrow.
        unsafe { Span::from_raw(self.0.get().cast(), N) }
    }
}

/// A value with cache lines to itself. Two, because processors fetch lines in pairs.
#[derive(Default)]
#[repr(C, align(128))]
pub struct Padded<T>(pub T);

impl<T> Deref for Padded<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.0
    }
}

/// Asks for a cache line that will soon be written.
#[inline(always)]
pub(crate) fn claim_line<T>(line: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: it is only a hint, which older processors pass over.
    unsafe {
        std::arch::asm!("prefetchw [{}]", in(reg) line, options(nostack, readonly, preserves_flags));
    }
    let _ = line;
}

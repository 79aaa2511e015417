//! Bytes that threads and processes share: the user's buffers, scratch space and shared mappings.

use std::any::Any;
use std::ptr;
use std::sync::Arc;

use crate::scratch::{Allocation, Content};
use crate::span::{Span, View};

/// Bytes in host memory that stay valid for as long as any clone of this value lives.
///
/// Other threads and processes may touch them at any time. A race gives unspecified bytes, and nothing worse.
#[derive(Clone)]
pub struct Region {
    span: Span<'static>,
    /// `None` for the user's memory.
    owner: Option<Arc<Owner>>,
}

/// It keeps a region at three words, which a pointer to `dyn` would not.
enum Owner {
    Scratch { _allocation: Allocation },
    Other { _owner: Arc<dyn Send + Sync> },
    Labelled { label: Box<dyn Any + Send + Sync>, _owner: Option<Arc<Owner>> },
}

// SAFETY: no reference to the bytes is ever made, other than to atomics, and opaque copies may race.
unsafe impl Send for Region {}
// SAFETY: as for `Send`.
unsafe impl Sync for Region {}

impl Region {
    // SAFETY: it has no bytes.
    pub const EMPTY: Region = unsafe { Region::from_raw(ptr::dangling_mut(), 0) };

    /// The user's memory.
    ///
    /// # Safety
    /// As for [`Span::from_raw`], until the last region that is made from this one is dropped.
    #[inline]
    pub const unsafe fn from_raw(start: *mut u8, len: usize) -> Region {
        // SAFETY: the caller's promise.
        Region { span: unsafe { Span::from_raw(start, len) }, owner: None }
    }

    /// Memory that `owner` keeps valid.
    ///
    /// # Safety
    /// As for [`Span::from_raw`], for as long as `owner` lives.
    pub unsafe fn owned_by(owner: Arc<dyn Send + Sync>, start: *mut u8, len: usize) -> Region {
        // SAFETY: the caller's promise, and the region holds the owner.
        let span = unsafe { Span::from_raw(start, len) };
        Region { span, owner: Some(Arc::new(Owner::Other { _owner: owner })) }
    }

    /// Heap memory that is aligned for any C type. It holds zeroes, or what earlier scratch space was left with.
    pub fn scratch(len: usize) -> Region {
        Region::try_scratch(len).unwrap_or_else(|| out_of_memory(len))
    }

    /// As [`Region::scratch`], for a size that the user chose.
    pub fn try_scratch(len: usize) -> Option<Region> {
        Region::allocate(len, Content::Initialized)
    }

    /// As [`Region::try_scratch`], but it always holds zeroes.
    pub fn try_zeroed(len: usize) -> Option<Region> {
        Region::allocate(len, Content::Zeroed)
    }

    /// Scratch space that costs no zeroing. Safe code cannot have it:
    ///
    /// ```compile_fail,E0133
    /// tutti_mem::Region::uninitialized(8).view().to_vec();
    /// ```
    ///
    /// # Safety
    /// All of it must be written before it is read or dropped.
    pub unsafe fn uninitialized(len: usize) -> Region {
        Region::allocate(len, Content::Uninitialized).unwrap_or_else(|| out_of_memory(len))
    }

    /// Scratch space that starts as a copy of `bytes`.
    pub fn copy_of<'a>(bytes: impl Into<View<'a>>) -> Region {
        let bytes = bytes.into();
        // SAFETY: the next line writes all of it.
        let region = unsafe { Region::uninitialized(bytes.len()) };
        region.span.copy_from(bytes);
        region
    }

    #[inline]
    fn allocate(len: usize, content: Content) -> Option<Region> {
        let allocation = Allocation::new(len, content)?;
        // SAFETY: the allocation is that long, and the region keeps it.
        let span = unsafe { Span::from_raw(allocation.start(), len) };
        Some(Region { span, owner: Some(Arc::new(Owner::Scratch { _allocation: allocation })) })
    }

    /// It cannot outlive the region:
    ///
    /// ```compile_fail,E0505
    /// let region = tutti_mem::Region::scratch(8);
    /// let span = region.span();
    /// drop(region);
    /// span.write(0, &[1]);
    /// ```
    #[inline]
    pub fn span(&self) -> Span<'_> {
        self.span
    }

    #[inline]
    pub fn view(&self) -> View<'_> {
        self.span.view()
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.span.len()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.span.is_empty()
    }

    /// `len` bytes from `offset` on. Panics if they are not all inside.
    #[inline]
    pub fn slice(&self, offset: usize, len: usize) -> Region {
        Region { span: self.span.slice(offset, len), owner: self.owner.clone() }
    }

    /// The same bytes with a note on them, which clones and slices keep.
    #[cold]
    pub fn labelled(self, label: impl Any + Send + Sync) -> Region {
        Region {
            span: self.span,
            owner: Some(Arc::new(Owner::Labelled { label: Box::new(label), _owner: self.owner })),
        }
    }

    pub fn label<T: Any>(&self) -> Option<&T> {
        let Owner::Labelled { label, .. } = self.owner.as_deref()? else { return None };
        label.downcast_ref()
    }

    /// Both as one, if they are the user's memory and `next` begins where this one ends.
    #[inline]
    pub fn join(self, next: &Region) -> Option<Region> {
        if next.is_empty() {
            return Some(self);
        }
        if self.is_empty() {
            return Some(next.clone());
        }
        // The two may be different allocations, so the result can take its provenance from neither alone.
        let start = self.span.as_ptr().expose_provenance();
        let next_start = next.span.as_ptr().expose_provenance();
        if self.owner.is_some() || next.owner.is_some() || start.wrapping_add(self.len()) != next_start {
            return None;
        }
        // SAFETY: the makers of both have vouched for every region that is made from theirs.
        Some(unsafe { Region::from_raw(ptr::with_exposed_provenance_mut(start), self.len() + next.len()) })
    }
}

#[cold]
fn out_of_memory(len: usize) -> ! {
    panic!("no memory for {len} bytes of scratch space")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::SpareScratch;

    #[test]
    fn scratch_space_shows_nothing_that_the_heap_held_before() {
        for len in [1, 24, 100, 1000, 5000, 40_000] {
            drop(std::hint::black_box(vec![0xa5u8; len]));
            assert!(Region::scratch(len).view().to_vec() == vec![0; len], "{len} bytes");
        }
    }

    #[test]
    fn a_spare_block_is_cleared_only_on_request() {
        let _spares = SpareScratch::keep();
        let ones = vec![1; 100_000];
        drop(Region::copy_of(&ones[..]));
        assert!(Region::scratch(ones.len()).view().to_vec() == ones);
        assert!(Region::try_zeroed(ones.len()).unwrap().view().to_vec() == vec![0; ones.len()]);
    }

    #[test]
    fn a_reader_sees_the_write_of_another_thread() {
        let region = Region::scratch(8);
        std::thread::scope(|scope| {
            scope.spawn(|| region.span().write(0, &[7; 8]));
            let mut bytes = [0; 8];
            while bytes != [7; 8] {
                region.view().read(0, &mut bytes);
            }
        });
    }
}

//! Memory that others can reach too: the user's buffers, scratch space and shared mappings.
//!
//! Such memory is only ever touched by raw copies, never through references, so handles to it may overlap.

use std::marker::PhantomData;
use std::ptr;
use std::sync::Arc;

use crate::scratch::Allocation;

/// Borrowed bytes that may be read.
#[derive(Clone, Copy, Debug)]
pub struct View<'a> {
    start: *const u8,
    len: usize,
    memory: PhantomData<&'a [u8]>,
}

/// Borrowed bytes that may be read and written.
#[derive(Clone, Copy, Debug)]
pub struct Span<'a>(View<'a>);

/// Bytes that stay valid for as long as any clone of this value lives.
#[derive(Clone)]
pub struct Region {
    span: Span<'static>,
    _owner: Option<Arc<Owner>>,
}

/// It keeps a region at three words, which a pointer to `dyn` would not.
enum Owner {
    Allocation { _block: Allocation },
    Other { _keeper: Arc<dyn Send + Sync> },
}

// SAFETY: these are plain addresses. MPI's rules give a buffer to one operation at a time, and operations pass
// between threads under locks.
unsafe impl Send for View<'_> {}
// SAFETY: as for `Send`.
unsafe impl Sync for View<'_> {}

impl<'a> View<'a> {
    #[inline]
    pub fn len(self) -> usize {
        self.len
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    #[inline]
    pub fn as_ptr(self) -> *const u8 {
        self.start
    }

    /// `len` bytes from `offset` on. Panics if they are not all inside.
    #[inline]
    pub fn slice(self, offset: usize, len: usize) -> View<'a> {
        assert!(offset <= self.len && len <= self.len - offset, "slice out of bounds");
        View { start: self.start.wrapping_add(offset), len, memory: PhantomData }
    }

    /// Fills `into` with the bytes from `offset` on.
    #[inline]
    pub fn read(self, offset: usize, into: &mut [u8]) {
        let source = self.slice(offset, into.len());
        Span::from(into).copy_from(source);
    }

    #[inline]
    pub fn overlaps(self, other: View) -> bool {
        self.start.addr() < other.start.addr() + other.len && other.start.addr() < self.start.addr() + self.len
    }

    pub fn has_bytes_of(self, other: View) -> bool {
        const STEP: usize = 32;
        let step = |view: View, at: usize| {
            let mut bytes = [0; STEP];
            view.read(at, &mut bytes[..STEP.min(view.len() - at)]);
            bytes
        };
        self.len() == other.len() && (0..self.len()).step_by(STEP).all(|at| step(self, at) == step(other, at))
    }

    pub fn to_vec(self) -> Vec<u8> {
        let mut bytes = vec![0; self.len];
        self.read(0, &mut bytes);
        bytes
    }
}

impl<'a> Span<'a> {
    /// # Safety
    /// The bytes that are accessed through the span must be valid, for that kind of access, throughout `'a`.
    #[inline]
    pub unsafe fn from_raw(start: *mut u8, len: usize) -> Span<'a> {
        Span(View { start, len, memory: PhantomData })
    }

    #[inline]
    pub fn view(self) -> View<'a> {
        self.0
    }

    #[inline]
    pub fn len(self) -> usize {
        self.0.len
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn as_ptr(self) -> *mut u8 {
        self.0.start.cast_mut()
    }

    /// `len` bytes from `offset` on. Panics if they are not all inside.
    #[inline]
    pub fn slice(self, offset: usize, len: usize) -> Span<'a> {
        Span(self.0.slice(offset, len))
    }

    /// Copies all of `source` to the start of this span. The two may overlap.
    #[inline]
    pub fn copy_from(self, source: View) {
        let (from, to, len) = (source.start, self.slice(0, source.len).as_ptr(), source.len);
        // SAFETY: both ranges are `len` bytes long and valid by their makers' promises. A short copy reads all that
        // it needs before it writes.
        unsafe {
            match len {
                8..=16 => copy_ends::<u64>(from, to, len),
                4..8 => copy_ends::<u32>(from, to, len),
                0 => {}
                _ => ptr::copy(from, to, len),
            }
        }
    }

    /// Stores `bytes` at `offset`.
    #[inline]
    pub fn write(self, offset: usize, bytes: &[u8]) {
        self.slice(offset, bytes.len()).copy_from(bytes.into());
    }
}

/// Copies one or two words' worth of bytes without a call into libc.
#[inline(always)]
unsafe fn copy_ends<Word>(from: *const u8, to: *mut u8, len: usize) {
    let last = len - size_of::<Word>();
    // SAFETY: the caller passes `len` valid bytes on each side, and `len` is at least one word.
    unsafe {
        let words = (from.cast::<Word>().read_unaligned(), from.add(last).cast::<Word>().read_unaligned());
        to.cast::<Word>().write_unaligned(words.0);
        to.add(last).cast::<Word>().write_unaligned(words.1);
    }
}

impl<'a> From<&'a [u8]> for View<'a> {
    #[inline]
    fn from(bytes: &'a [u8]) -> View<'a> {
        View { start: bytes.as_ptr(), len: bytes.len(), memory: PhantomData }
    }
}

impl<'a> From<&'a mut [u8]> for Span<'a> {
    #[inline]
    fn from(bytes: &'a mut [u8]) -> Span<'a> {
        Span(View { start: bytes.as_mut_ptr(), len: bytes.len(), memory: PhantomData })
    }
}

impl Region {
    pub const EMPTY: Region =
        Region { span: Span(View { start: ptr::dangling(), len: 0, memory: PhantomData }), _owner: None };

    /// The user's memory.
    ///
    /// # Safety
    /// As for [`Span::from_raw`], until the last clone is dropped.
    #[inline]
    pub unsafe fn from_raw(start: *mut u8, len: usize) -> Region {
        // SAFETY: the caller's promise.
        Region { span: unsafe { Span::from_raw(start, len) }, _owner: None }
    }

    /// Memory that `owner` keeps valid.
    ///
    /// # Safety
    /// The bytes must be valid for reads and writes for as long as `owner` lives.
    pub unsafe fn owned_by(owner: Arc<dyn Send + Sync>, start: *mut u8, len: usize) -> Region {
        // SAFETY: the caller's promise, and the region holds the owner.
        Region { span: unsafe { Span::from_raw(start, len) }, _owner: Some(Arc::new(Owner::Other { _keeper: owner })) }
    }

    /// Fresh heap memory of unspecified content, aligned for any C type. Write it before reading it.
    pub fn scratch(len: usize) -> Region {
        Region::try_scratch(len).unwrap_or_else(|| panic!("no memory for {len} bytes of scratch space"))
    }

    /// As [`Region::scratch`], for a size that the user chose.
    pub fn try_scratch(len: usize) -> Option<Region> {
        let (block, start) = Allocation::new(len)?;
        let owner = Arc::new(Owner::Allocation { _block: block });
        // SAFETY: the allocation lives until its owner is dropped.
        Some(Region { span: unsafe { Span::from_raw(start, len) }, _owner: Some(owner) })
    }

    /// Scratch space that starts as a copy of `bytes`.
    pub fn copy_of<'a>(bytes: impl Into<View<'a>>) -> Region {
        let bytes = bytes.into();
        let region = Region::scratch(bytes.len);
        region.span.copy_from(bytes);
        region
    }

    #[inline]
    pub fn span(&self) -> Span<'_> {
        self.span
    }

    #[inline]
    pub fn view(&self) -> View<'_> {
        self.span.0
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
        Region { span: self.span.slice(offset, len), _owner: self._owner.clone() }
    }

    /// Both as one, if they are the user's memory and `next` begins where this one ends.
    #[inline]
    pub fn join(self, next: &Region) -> Option<Region> {
        let View { start, len, memory } = self.span.0;
        let adjoins = start.wrapping_add(len) == next.view().start && self._owner.is_none() && next._owner.is_none();
        match (len, next.len()) {
            (_, 0) => Some(self),
            (0, _) => Some(next.clone()),
            (_, more) => adjoins.then(|| Region { span: Span(View { start, len: len + more, memory }), _owner: None }),
        }
    }
}

//! Borrowed bytes that others may reach too.
//!
//! They are never touched through references, only by the copies of [`crate::opaque`]. So views and spans may overlap.

use std::marker::PhantomData;

use crate::opaque;

/// Borrowed bytes that may be read.
///
/// Like a [`Span`], which it may be a view of, it stays on its thread:
///
/// ```compile_fail,E0277
/// let view = tutti_mem::View::from(&b"bytes"[..]);
/// std::thread::spawn(move || view.len());
/// ```
#[derive(Clone, Copy, Debug)]
pub struct View<'a> {
    start: *const u8,
    len: usize,
    memory: PhantomData<&'a [u8]>,
}

/// Borrowed bytes that may be read and written.
///
/// It can be copied, so it stays on its thread, as a `&[Cell<u8>]` does. Threads share a [`Region`](crate::Region).
///
/// ```compile_fail,E0277
/// let mut bytes = [0; 8];
/// let span = tutti_mem::Span::from(&mut bytes[..]);
/// std::thread::scope(|scope| {
///     scope.spawn(move || span.write(0, &[1]));
/// });
/// ```
///
/// ```compile_fail,E0277
/// let mut bytes = [0; 8];
/// let span = &tutti_mem::Span::from(&mut bytes[..]);
/// std::thread::scope(|scope| {
///     scope.spawn(|| span.write(0, &[1]));
/// });
/// ```
///
/// Bytes that are borrowed immutably give only a [`View`]:
///
/// ```compile_fail,E0277
/// tutti_mem::Span::from(&b"bytes"[..]);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Span<'a>(View<'a>);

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
        // SAFETY: both are that long, and `into` is borrowed exclusively.
        unsafe { opaque::read(source.start, into.as_mut_ptr(), into.len()) }
    }

    #[inline]
    pub fn overlaps(self, other: View) -> bool {
        self.start.addr() < other.start.addr() + other.len && other.start.addr() < self.start.addr() + self.len
    }

    pub fn has_bytes_of(self, other: View) -> bool {
        const STEP: usize = 32;
        if self.len != other.len {
            return false;
        }
        let mut ours = [0; STEP];
        let mut theirs = [0; STEP];
        for offset in (0..self.len).step_by(STEP) {
            let len = STEP.min(self.len - offset);
            self.read(offset, &mut ours[..len]);
            other.read(offset, &mut theirs[..len]);
            if ours != theirs {
                return false;
            }
        }
        true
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
    pub const unsafe fn from_raw(start: *mut u8, len: usize) -> Span<'a> {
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
        let target = self.slice(0, source.len);
        // SAFETY: both are that long, and valid by their makers' promises.
        unsafe { opaque::copy(source.start, target.as_ptr(), source.len) }
    }

    /// As [`Span::copy_from`], with stores that go straight to memory where the processor has those.
    pub fn copy_past_caches(self, source: View) {
        let target = self.slice(0, source.len());
        // SAFETY: both are that long.
        unsafe { opaque::copy_past_caches(source.as_ptr(), target.as_ptr(), source.len()) }
    }

    /// Stores `bytes` at `offset`.
    #[inline]
    pub fn write(self, offset: usize, bytes: &[u8]) {
        let target = self.slice(offset, bytes.len());
        // SAFETY: both are that long, and nothing changes borrowed bytes.
        unsafe { opaque::write(bytes.as_ptr(), target.as_ptr(), bytes.len()) }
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

#[cfg(test)]
mod tests {
    use super::*;

    fn counting() -> Vec<u8> {
        (1..=200).collect()
    }

    #[test]
    fn copies_of_any_length_may_overlap_either_way() {
        for len in 0..=100 {
            for target in 0..=40 {
                let mut expected = counting();
                expected.copy_within(20..20 + len, target);
                let mut bytes = counting();
                let span = Span::from(&mut bytes[..]);
                span.slice(target, len).copy_from(span.view().slice(20, len));
                assert_eq!(bytes, expected, "{len} bytes to {target}");
            }
        }
    }

    #[test]
    fn reads_and_writes_of_any_length_touch_exactly_their_bytes() {
        let source = counting();
        for len in 0..=100 {
            let expected = [&[0; 3], &source[5..5 + len], &vec![0; 107 - len]].concat();
            let mut read = [0; 110];
            View::from(&source[..]).read(5, &mut read[3..3 + len]);
            assert_eq!(read[..], expected);
            let mut written = [0; 110];
            Span::from(&mut written[..]).write(3, &source[5..5 + len]);
            assert_eq!(written[..], expected);
        }
    }

    #[test]
    fn a_difference_in_any_byte_is_found() {
        let ours = counting();
        assert!(View::from(&ours[..]).has_bytes_of(counting()[..].into()));
        assert!(!View::from(&ours[..]).has_bytes_of(ours[..199].into()));
        for index in 0..ours.len() {
            let mut theirs = counting();
            theirs[index] = 0;
            assert!(!View::from(&ours[..]).has_bytes_of(theirs[..].into()));
        }
    }
}

//! Reads and writes the elements of C's arrays. A variable is an array of one.

use tutti_base::Result;

use super::convert::{FromC, ToC, checked};
use crate::abi::Abi;
use crate::handle::{Kind, RawHandle, kind};

/// A type that C keeps in variables and arrays.
pub trait Element: Copy {
    /// # Safety
    /// `array` has an element at `index`.
    #[inline]
    unsafe fn load(array: *const u8, index: usize, _: Abi) -> Self {
        // SAFETY: the caller's promise.
        unsafe { array.cast::<Self>().add(index).read_unaligned() }
    }

    /// # Safety
    /// `array` has a writable element at `index`.
    #[inline]
    unsafe fn store(self, array: *mut u8, index: usize, _: Abi) {
        // SAFETY: the caller's promise.
        unsafe { array.cast::<Self>().add(index).write_unaligned(self) }
    }
}

impl Element for i32 {}
impl Element for i64 {}
impl Element for usize {}
impl Element for [i32; 3] {}
impl Element for Pointer {}
impl<T> Element for *const T {}

/// Whether the handles of a kind are `int`s in an ABI, and not pointers.
#[inline]
pub(super) fn is_int<K: Kind>(abi: Abi) -> bool {
    abi.description().int_handles && K::NULL != kind::File::NULL
}

impl<K: Kind> Element for RawHandle<K> {
    #[inline]
    unsafe fn load(array: *const u8, index: usize, abi: Abi) -> Self {
        // SAFETY: the caller's promise, for the type that a handle has in this ABI.
        let bits = unsafe {
            if is_int::<K>(abi) { i32::load(array, index, abi) as usize } else { usize::load(array, index, abi) }
        };
        RawHandle::new(bits)
    }

    #[inline]
    unsafe fn store(self, array: *mut u8, index: usize, abi: Abi) {
        let bits = self.bits();
        // SAFETY: as in `load`.
        unsafe { if is_int::<K>(abi) { (bits as i32).store(array, index, abi) } else { bits.store(array, index, abi) } }
    }
}

/// An instance of [`read`]. It hides the C type, which differs between ABIs and large-count forms.
pub(super) type Reader<T> = unsafe fn(array: *const u8, index: usize, name: &'static str, abi: Abi) -> Result<T>;
/// An instance of [`write`].
pub(super) type Writer<T> = unsafe fn(array: *mut u8, index: usize, value: T, abi: Abi) -> Result;

/// # Safety
/// As for [`Element::load`], and for [`FromC::from_c`] of that element.
#[inline]
pub(super) unsafe fn read<R: Element, T: FromC<R>>(
    array: *const u8,
    index: usize,
    name: &'static str,
    abi: Abi,
) -> Result<T> {
    // SAFETY: the caller's promise.
    unsafe { T::from_c(R::load(array, index, abi), name, abi) }
}

/// # Safety
/// As for [`Element::store`].
#[inline(always)]
pub(super) unsafe fn write<R: Element, T: ToC<R>>(array: *mut u8, index: usize, value: T, abi: Abi) -> Result {
    let raw = value.to_c(abi)?;
    // SAFETY: the caller's promise.
    unsafe { raw.store(array, index, abi) };
    Ok(())
}

/// An address that belongs to the program, and that the library only stores and hands back.
#[repr(transparent)]
#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub struct Pointer(pub usize);

impl Pointer {
    pub const NULL: Pointer = Pointer(0);

    pub fn to<T>(value: *const T) -> Pointer {
        Pointer(value.expose_provenance())
    }
}

checked! {
    |raw: Pointer, _| -> Pointer { Ok(raw) }
}

impl ToC<Pointer> for Pointer {
    fn to_c(self, _: Abi) -> Result<Pointer> {
        Ok(self)
    }
}

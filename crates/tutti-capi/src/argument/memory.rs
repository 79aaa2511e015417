//! Arguments that are passed by address. They hide the C type, which differs between ABIs and large-count forms.

use std::ffi::c_char;
use std::mem::MaybeUninit;
use std::ptr;

use super::null_argument;
use crate::abi::abi;
use crate::prelude::*;

/// A type that C keeps in variables and arrays.
pub trait Cell: Copy {
    /// # Safety
    /// `array` has an element at `index`.
    #[inline(always)]
    unsafe fn load(array: *const u8, index: usize) -> Self {
        // SAFETY: the caller's promise.
        unsafe { array.cast::<Self>().add(index).read_unaligned() }
    }

    /// # Safety
    /// `array` has a writable element at `index`.
    #[inline(always)]
    unsafe fn store(self, array: *mut u8, index: usize) {
        // SAFETY: the caller's promise.
        unsafe { array.cast::<Self>().add(index).write_unaligned(self) }
    }
}

impl Cell for i32 {}
impl Cell for i64 {}
impl Cell for f64 {}
impl Cell for [i32; 3] {}
impl Cell for Pointer {}
impl<T> Cell for *const T {}

#[inline(always)]
fn is_int<K: Kind>() -> bool {
    abi().int_handles && K::NULL != kind::File::NULL
}

impl<K: Kind> Cell for Raw<K> {
    #[inline(always)]
    unsafe fn load(array: *const u8, index: usize) -> Self {
        // SAFETY: the caller's promise, for the type that a handle has in this ABI.
        Raw::new(unsafe {
            if is_int::<K>() { i32::load(array, index) as usize } else { Pointer::load(array, index).0 }
        })
    }

    #[inline(always)]
    unsafe fn store(self, array: *mut u8, index: usize) {
        // SAFETY: as in `load`.
        unsafe { if is_int::<K>() { (self.0 as i32).store(array, index) } else { Pointer(self.0).store(array, index) } }
    }
}

impl<K: Kind> Raw<K> {
    #[inline(always)]
    pub fn is(self, other: Raw<K>) -> bool {
        if is_int::<K>() { self.0 as i32 == other.0 as i32 } else { self.0 == other.0 }
    }
}

impl<K: Kind> Handle<K> {
    /// The handle in a variable of the program's, if it passed one.
    ///
    /// # Safety
    /// `variable` is null or valid.
    pub unsafe fn at(variable: *const Raw<K>) -> Handle<K> {
        // SAFETY: the caller's promise.
        if variable.is_null() { Handle::NULL } else { unsafe { Raw::load(variable.cast(), 0) }.handle() }
    }
}

/// A wrong length should end in the error of some element, and not in a failed allocation.
const MOST_RESERVED: usize = 1 << 20;

type Reader<T> = unsafe fn(*const u8, usize, &'static str) -> Result<T>;

#[inline(always)]
unsafe fn read<R: Cell, T: FromC<R>>(array: *const u8, index: usize, name: &'static str) -> Result<T> {
    // SAFETY: the promise of `FromC::from_c`, made for the whole array.
    unsafe { T::from_c(R::load(array, index), name) }
}

unsafe fn read_all<R: Cell, T: FromC<R>>(array: *const u8, len: usize, name: &'static str) -> Result<Vec<T>> {
    let mut values = Vec::with_capacity(len.min(MOST_RESERVED));
    for index in 0..len {
        // SAFETY: as in `read`.
        values.push(unsafe { read::<R, T>(array, index, name) }?);
    }
    Ok(values)
}

#[inline(always)]
unsafe fn write<R: Cell, T: ToC<R>>(array: *mut u8, index: usize, value: T) -> Result {
    // SAFETY: as in `read`.
    value.to_c().map(|raw| unsafe { raw.store(array, index) })
}

/// An input array, whose length the body knows. It is checked only as far as it is read.
pub struct Array<T> {
    start: *const u8,
    name: &'static str,
    read: Reader<T>,
    read_all: Reader<Vec<T>>,
}

impl<R: Cell, T: FromC<R>> FromC<*const R> for Array<T> {
    #[inline(always)]
    unsafe fn from_c(raw: *const R, name: &'static str) -> Result<Self> {
        Ok(Array { start: raw.cast(), name, read: read::<R, T>, read_all: read_all::<R, T> })
    }
}

impl<T> Array<T> {
    /// For comparing with a sentinel.
    pub fn address(&self) -> usize {
        self.start.addr()
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> Result<T> {
        if self.start.is_null() {
            return Err(null_argument(self.name));
        }
        // SAFETY: the promise of `from_c`.
        unsafe { (self.read)(self.start, index, self.name) }
    }

    /// The first `len` elements.
    pub fn read(&self, len: usize) -> Result<Vec<T>> {
        if self.start.is_null() && len > 0 {
            return Err(null_argument(self.name));
        }
        // SAFETY: the promise of `from_c`.
        unsafe { (self.read_all)(self.start, len, self.name) }
    }
}

impl<T> Array<Option<T>> {
    /// The elements before the first null pointer. A null array has none.
    pub fn read_terminated(&self) -> Result<Vec<T>> {
        (0..).take_while(|_| !self.start.is_null()).map_while(|index| self.get(index).transpose()).collect()
    }
}

/// An output array, whose length the body knows.
pub struct OutArray<T> {
    start: *mut u8,
    name: &'static str,
    write: unsafe fn(*mut u8, usize, T) -> Result,
}

impl<R: Cell, T: ToC<R>> FromC<*mut R> for OutArray<T> {
    #[inline(always)]
    unsafe fn from_c(raw: *mut R, name: &'static str) -> Result<Self> {
        Ok(OutArray { start: raw.cast(), name, write: write::<R, T> })
    }
}

impl<T> OutArray<T> {
    /// For comparing with a sentinel.
    pub fn address(&self) -> usize {
        self.start.addr()
    }

    #[inline(always)]
    fn check(&self) -> Result {
        if self.start.is_null() { Err(null_argument(self.name)) } else { Ok(()) }
    }

    #[inline(always)]
    pub fn set(&self, index: usize, value: T) -> Result {
        self.check()?;
        // SAFETY: the promise of `from_c`.
        unsafe { (self.write)(self.start, index, value) }
    }

    /// Stores values from the start on.
    pub fn write(&self, values: impl IntoIterator<Item = T>) -> Result {
        values.into_iter().enumerate().try_for_each(|(index, value)| self.set(index, value))
    }
}

// SAFETY: they are plain addresses, which the program lends to an operation and not to a thread.
unsafe impl<T> Send for Array<T> {}
// SAFETY: as for `Array`.
unsafe impl<T> Send for OutArray<T> {}

/// An array that is read and written.
pub struct InOutArray<T> {
    pub input: Array<T>,
    pub output: OutArray<T>,
}

impl<R: Cell, T: FromC<R> + ToC<R>> FromC<*mut R> for InOutArray<T> {
    #[inline(always)]
    unsafe fn from_c(raw: *mut R, name: &'static str) -> Result<Self> {
        // SAFETY: the same promise.
        unsafe {
            Ok(InOutArray { input: Array::from_c(raw.cast_const(), name)?, output: OutArray::from_c(raw, name)? })
        }
    }
}

/// Where a result goes.
pub struct Out<T>(OutArray<T>);

impl<R: Cell, T: ToC<R>> FromC<*mut R> for Out<T> {
    #[inline(always)]
    unsafe fn from_c(raw: *mut R, name: &'static str) -> Result<Self> {
        // SAFETY: the same promise.
        let array = unsafe { OutArray::from_c(raw, name) }?;
        array.check().map(|()| Out(array))
    }
}

impl<T> Out<T> {
    #[inline(always)]
    pub fn set(&self, value: T) -> Result {
        self.0.set(0, value)
    }
}

/// A variable that is read and written.
pub struct InOut<T>(InOutArray<T>);

impl<R: Cell, T: FromC<R> + ToC<R>> FromC<*mut R> for InOut<T> {
    #[inline(always)]
    unsafe fn from_c(raw: *mut R, name: &'static str) -> Result<Self> {
        // SAFETY: the same promise.
        let array = unsafe { InOutArray::from_c(raw, name) }?;
        array.output.check().map(|()| InOut(array))
    }
}

impl<T> InOut<T> {
    #[inline(always)]
    pub fn get(&self) -> Result<T> {
        self.0.input.get(0)
    }

    #[inline(always)]
    pub fn set(&self, value: T) -> Result {
        self.0.output.set(0, value)
    }
}

impl<K: Kind> InOut<Handle<K>> {
    /// Frees the handle, sets the variable to the null handle, and gives the object.
    pub fn take<T: Object<Kind = K>>(&self) -> Result<T> {
        let object = self.get()?.remove()?;
        self.set(Handle::NULL).map(|()| object)
    }
}

/// An argument that may be a null pointer.
macro_rules! optional {
    ($(<$($generic:ident),*> $raw:ty => $checked:ty;)*) => {
        $(impl<'a, $($generic),*> FromC<$raw> for Option<$checked> where $checked: FromC<$raw> {
            #[inline(always)]
            unsafe fn from_c(raw: $raw, name: &'static str) -> Result<Self> {
                // SAFETY: the same promise.
                (!raw.is_null()).then(|| unsafe { FromC::from_c(raw, name) }).transpose()
            }
        })*
    };
}

optional! {
    <R, T> *mut R => Out<T>;
    <R, T> *mut R => InOut<T>;
    <> *const c_char => &'a str;
    <> *const c_char => &'a std::ffi::CStr;
}

/// An argument that is checked only if the body asks for it.
pub struct Lazy<T> {
    raw: MaybeUninit<u64>,
    name: &'static str,
    read: Reader<T>,
}

impl<R: Cell, T: FromC<R>> FromC<R> for Lazy<T> {
    #[inline(always)]
    unsafe fn from_c(raw: R, name: &'static str) -> Result<Self> {
        const { assert!(size_of::<R>() <= size_of::<u64>()) };
        let mut lazy = Lazy { raw: MaybeUninit::uninit(), name, read: read::<R, T> };
        // SAFETY: it fits.
        unsafe { raw.store(lazy.raw.as_mut_ptr().cast(), 0) };
        Ok(lazy)
    }
}

impl<T> Lazy<T> {
    #[inline(always)]
    pub fn get(&self) -> Result<T> {
        // SAFETY: `from_c` stored the type that `read` loads, under the same promise.
        unsafe { (self.read)(self.raw.as_ptr().cast(), 0, self.name) }
    }
}

/// Room for a string. It is checked when it is written.
pub struct OutString(*mut c_char, &'static str);

impl FromC<*mut c_char> for OutString {
    unsafe fn from_c(raw: *mut c_char, name: &'static str) -> Result<Self> {
        Ok(OutString(raw, name))
    }
}

impl OutString {
    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    /// Stores as much of `text` as fits in `room` bytes with its terminator, and gives the length of that.
    pub fn write(&self, text: impl AsRef<[u8]>, room: usize) -> Result<usize> {
        let text = text.as_ref();
        let Some(longest) = room.checked_sub(1) else { return Ok(0) };
        if self.is_null() {
            return Err(null_argument(self.1));
        }
        let len = text.len().min(longest);
        // SAFETY: the promise of `from_c`.
        unsafe {
            ptr::copy(text.as_ptr().cast(), self.0, len);
            self.0.add(len).write(0);
        }
        Ok(len)
    }
}

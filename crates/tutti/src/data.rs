//! What can be sent, and how the engine gets at its bytes.

use std::mem::size_of_val;

use tutti_base::{Result, ensure};
use tutti_datatype::Buffer;
use tutti_mem::Region;

/// A type that is nothing but its bytes: it has no padding, and any bytes are a value of it.
///
/// Derive it for a struct of such fields:
///
/// ```
/// #[derive(Clone, Copy, tutti::Plain)]
/// struct Particle {
///     position: [f64; 3],
///     id: u64,
/// }
/// ```
///
/// A peer could send any bytes, so `bool`, `char`, enums and references are not plain:
///
/// ```compile_fail,E0277
/// #[derive(Clone, Copy, tutti::Plain)]
/// struct Flag(bool);
/// ```
///
/// ```compile_fail,E0277
/// fn receive(world: &tutti::Comm) -> tutti::Result<bool> {
///     world.recv(0)
/// }
/// ```
///
/// Nor is a struct with padding:
///
/// ```compile_fail,E0080
/// #[derive(Clone, Copy, tutti::Plain)]
/// struct Padded(u8, u64);
/// ```
///
/// # Safety
/// The type must be as the first sentence says. The derive checks that.
pub unsafe trait Plain: Copy + Send + Sync + 'static {}

macro_rules! plain {
    ($($number:ty)*) => {
        // SAFETY: numbers have no padding and no invalid values.
        $(unsafe impl Plain for $number {})*
    };
}

plain!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64);

// SAFETY: the elements of an array lie side by side.
unsafe impl<T: Plain, const N: usize> Plain for [T; N] {}

mod sealed {
    pub trait Sealed {}
}

/// A message: a [`Plain`] value, or a slice or a `Vec` of them.
pub trait Data: sealed::Sealed + Send + Sync {
    /// The type of one item.
    type Item: Plain;
    /// What holds a result of the same shape: the value's own type, or a `Vec`.
    type Owned: Data<Item = Self::Item> + 'static;

    #[doc(hidden)]
    fn items(&self) -> &[Self::Item];
    #[doc(hidden)]
    fn items_mut(&mut self) -> &mut [Self::Item];
    /// Room for as many items.
    #[doc(hidden)]
    fn blank(&self) -> Self::Owned;
}

impl<T: Plain> sealed::Sealed for T {}
impl<T: Plain> sealed::Sealed for [T] {}
impl<T: Plain> sealed::Sealed for Vec<T> {}

impl<T: Plain> Data for T {
    type Item = T;
    type Owned = T;

    fn items(&self) -> &[T] {
        std::slice::from_ref(self)
    }

    fn items_mut(&mut self) -> &mut [T] {
        std::slice::from_mut(self)
    }

    fn blank(&self) -> T {
        *self
    }
}

macro_rules! sequences {
    ($($sequence:ty),*) => {
        $(impl<T: Plain> Data for $sequence {
            type Item = T;
            type Owned = Vec<T>;

            fn items(&self) -> &[T] {
                self
            }

            fn items_mut(&mut self) -> &mut [T] {
                self
            }

            fn blank(&self) -> Vec<T> {
                zeros(self.len())
            }
        })*
    };
}

sequences!([T], Vec<T>);

pub(crate) fn zero<T: Plain>() -> T {
    // SAFETY: any bytes are a value.
    unsafe { std::mem::zeroed() }
}

pub(crate) fn zeros<T: Plain>(count: usize) -> Vec<T> {
    vec![zero(); count]
}

/// The number of items in `len` bytes.
pub(crate) fn count_in<T>(len: usize) -> Result<usize> {
    let (size, name) = (size_of::<T>(), std::any::type_name::<T>());
    ensure!(len.is_multiple_of(size), Type, "{len} bytes have come, which are no whole number of {name}");
    Ok(len.checked_div(size).unwrap_or(0))
}

pub(crate) fn bytes_of<T: Plain>(items: &[T]) -> &[u8] {
    // SAFETY: a plain type has no padding.
    unsafe { std::slice::from_raw_parts(items.as_ptr().cast(), size_of_val(items)) }
}

pub(crate) fn bytes_of_mut<T: Plain>(items: &mut [T]) -> &mut [u8] {
    // SAFETY: as above, and any bytes are a value.
    unsafe { std::slice::from_raw_parts_mut(items.as_mut_ptr().cast(), size_of_val(items)) }
}

/// Lends one slice to be read and one to be written.
///
/// Within this crate, `call` is always one blocking call of the core. Such a call has finished or withdrawn all use of
/// its buffers when it returns or unwinds, and writes only where MPI says.
#[inline(always)]
pub(crate) fn lend<I: Plain, O: Plain, R>(input: &[I], output: &mut [O], call: impl FnOnce(Region, Region) -> R) -> R {
    // SAFETY: both borrows last until `call` is over, and the regions no longer.
    unsafe { call(readable(input), writable(output)) }
}

/// # Safety
/// The items must outlive the region, which must only be read.
#[inline(always)]
pub(crate) unsafe fn readable<T: Plain>(items: &[T]) -> Region {
    // SAFETY: the caller's promise.
    unsafe { Region::from_raw(items.as_ptr().cast_mut().cast(), size_of_val(items)) }
}

/// # Safety
/// The items must outlive the region, and nothing else may use them meanwhile.
#[inline(always)]
pub(crate) unsafe fn writable<T: Plain>(items: &mut [T]) -> Region {
    // SAFETY: the caller's promise.
    unsafe { Region::from_raw(items.as_mut_ptr().cast(), size_of_val(items)) }
}

/// Lends a slice to be read, as [`lend`] does.
#[inline(always)]
pub(crate) fn show<T: Plain, R>(input: &[T], call: impl FnOnce(Buffer) -> R) -> R {
    lend(input, &mut [0u8; 0], |input, _| call(input.into()))
}

/// Lends a slice to be written, as [`lend`] does.
#[inline(always)]
pub(crate) fn fill<T: Plain, R>(output: &mut [T], call: impl FnOnce(Buffer) -> R) -> R {
    lend(&[0u8; 0], output, |_, output| call(output.into()))
}

/// A copy of a region's bytes as items.
pub(crate) fn items_of<T: Plain>(region: &Region) -> Result<Vec<T>> {
    let mut items = zeros(count_in::<T>(region.len())?);
    region.view().read(0, bytes_of_mut(&mut items));
    Ok(items)
}

/// A closure as the engine's user operation.
pub(crate) struct Closure<T, F>(pub F, pub std::marker::PhantomData<T>);

impl<T: Plain, F: Fn(T, T) -> T + Send + Sync> tutti_datatype::UserOp for Closure<T, F> {
    unsafe fn apply(&self, input: *const u8, inout: *mut u8, count: usize) {
        for (left, right) in
            (0..count).map(|index| (input.cast::<T>().wrapping_add(index), inout.cast::<T>().wrapping_add(index)))
        {
            // SAFETY: the caller passes so many items of this size, and any bytes are a value.
            unsafe { right.write_unaligned(self.0(left.read_unaligned(), right.read_unaligned())) };
        }
    }
}

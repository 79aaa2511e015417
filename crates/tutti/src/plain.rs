//! Types that are nothing but their bytes, and the conversions between the two.

use tutti_base::{Result, ensure, error};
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

pub(crate) fn zero<T: Plain>() -> T {
    // SAFETY: any bytes are a value.
    unsafe { std::mem::zeroed() }
}

pub(crate) fn zeros<T: Plain>(count: usize) -> Vec<T> {
    vec![zero(); count]
}

/// The number of items in `len` bytes.
pub(crate) fn count_in<T>(len: usize) -> Result<usize> {
    let size = size_of::<T>();
    let name = std::any::type_name::<T>();
    ensure!(len.is_multiple_of(size), Type, "{len} bytes have come, which are no whole number of {name}");
    Ok(len.checked_div(size).unwrap_or(0))
}

pub(crate) fn bytes_of<T: Plain>(items: &[T]) -> &[u8] {
    // SAFETY: a plain type has no padding.
    unsafe { std::slice::from_raw_parts(items.as_ptr().cast(), size_of_val(items)) }
}

fn bytes_of_mut<T: Plain>(items: &mut [T]) -> &mut [u8] {
    // SAFETY: as above, and any bytes are a value.
    unsafe { std::slice::from_raw_parts_mut(items.as_mut_ptr().cast(), size_of_val(items)) }
}

/// A region for `count` items. It is zeroed, since a collective whose members disagree may leave some as it was.
pub(crate) fn region_for<T>(count: usize) -> Result<Region> {
    let region = count.checked_mul(size_of::<T>()).and_then(Region::try_zeroed);
    region.ok_or_else(|| error!(NoMem, "no memory for {count} items"))
}

/// A copy of items as a region.
pub(crate) fn region_of<T: Plain>(items: &[T]) -> Region {
    Region::copy_of(bytes_of(items))
}

/// A copy of a region's bytes as items.
pub(crate) fn items_of<T: Plain>(region: &Region) -> Result<Vec<T>> {
    let mut items = zeros(count_in::<T>(region.len())?);
    region.view().read(0, bytes_of_mut(&mut items));
    Ok(items)
}

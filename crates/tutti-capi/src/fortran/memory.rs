//! The program's variables.

use std::ptr;

/// # Safety
/// There is a `T` at the address.
#[inline]
pub unsafe fn load<T>(address: usize) -> T {
    ptr::with_exposed_provenance::<T>(address).read_unaligned()
}

/// An optional argument that is absent has no address.
///
/// # Safety
/// The address is 0, or that of a `T` which may be written.
#[inline]
pub unsafe fn store<T>(address: usize, value: T) {
    if address != 0 {
        ptr::with_exposed_provenance_mut::<T>(address).write_unaligned(value);
    }
}

/// The address of an element of an array of default integers.
#[inline]
pub fn integer_at(array: usize, index: usize) -> usize {
    array + index * size_of::<i32>()
}

//! Arithmetic on sizes and displacements, in which an overflow is the user's error.

use tutti_base::{Error, Result, error};

#[cold]
pub(crate) fn too_large() -> Error {
    error!(Count, "the size or the extent of the data does not fit in 63 bits")
}

#[inline]
pub(crate) fn sum(left: isize, right: isize) -> Result<isize> {
    left.checked_add(right).ok_or_else(too_large)
}

#[inline]
pub(crate) fn difference(left: isize, right: isize) -> Result<isize> {
    left.checked_sub(right).ok_or_else(too_large)
}

#[inline]
pub(crate) fn product(left: isize, right: isize) -> Result<isize> {
    left.checked_mul(right).ok_or_else(too_large)
}

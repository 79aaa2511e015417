//! Types that are nothing but their bytes.

/// A type that is nothing but its bytes: it has no padding, and any bytes are a value of it.
///
/// Derive it for a struct of such fields. One that goes into a file or to C needs `#[repr(C)]`, or the compiler may reorder them.
///
/// ```
/// #[derive(Clone, Copy, tutti::Plain)]
/// #[repr(C)]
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
/// fn receive(world: &tutti::Comm) -> tutti::Result<char> {
///     world.recv(0)
/// }
/// ```
///
/// Nor is a struct with padding. For those, for `bool` and for generic structs there is [`Element`](crate::Element).
///
/// ```compile_fail,E0080
/// #[derive(Clone, Copy, tutti::Plain)]
/// struct Padded(u8, u64);
/// ```
///
/// # Safety
/// The type must be as the first sentence says. The derive checks that.
pub unsafe trait Plain: Copy + Send + Sync + 'static {
    /// Whether its fields lie in the order in which they are declared.
    #[doc(hidden)]
    const HAS_FIELDS_IN_ORDER: bool = true;
}

macro_rules! plain {
    ($($number:ty)*) => {
        // SAFETY: numbers have no padding and no invalid values.
        $(unsafe impl Plain for $number {})*
    };
}

plain!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64);

// SAFETY: the elements of an array lie side by side.
unsafe impl<T: Plain, const N: usize> Plain for [T; N] {
    const HAS_FIELDS_IN_ORDER: bool = T::HAS_FIELDS_IN_ORDER;
}

// SAFETY: it is `repr(C)`, with two fields of that type.
#[cfg(feature = "complex")]
unsafe impl<T: Plain> Plain for num_complex::Complex<T> {
    const HAS_FIELDS_IN_ORDER: bool = T::HAS_FIELDS_IN_ORDER;
}

//! Reductions.

use std::marker::PhantomData;
use std::slice::{from_raw_parts, from_raw_parts_mut};
use std::sync::Arc;

use tutti_base::Result;
use tutti_datatype::{Basic, Datatype, Op, Reducer, UserOp};

use crate::element::{Element, zero};

/// A way to combine two items: one of the named ones on numbers, or any associative closure.
///
/// A closure gets the lower ranks' item first, so it need not be commutative.
///
/// ```
/// # tutti::run(3, |world| {
/// // A number, and the power of ten that is just above it.
/// let append = |left: [usize; 2], right: [usize; 2]| [left[0] * right[1] + right[0], left[1] * right[1]];
/// let [number, _] = world.allreduce(&[world.rank() + 1, 10], append)?;
/// assert_eq!(number, 123);
/// # Ok(()) }).unwrap();
/// ```
pub trait Reduce<T> {
    #[doc(hidden)]
    fn reducer(self) -> Result<Reducer>;
}

impl<T: Element, F: Fn(T, T) -> T + Send + Sync + 'static> Reduce<T> for F {
    fn reducer(self) -> Result<Reducer> {
        let item = Datatype::BYTE.contiguous(T::PACKED_SIZE)?;
        let is_commutative = false;
        Ok(Reducer::user(Arc::new(Closure { combine: self, item: PhantomData }), is_commutative, &item))
    }
}

struct Closure<T, F> {
    combine: F,
    item: PhantomData<T>,
}

#[allow(unsafe_code)]
impl<T: Element, F: Fn(T, T) -> T + Send + Sync> UserOp for Closure<T, F> {
    unsafe fn apply(&self, input: *const u8, inout: *mut u8, count: usize) {
        for index in 0..count {
            let offset = index * T::PACKED_SIZE;
            // SAFETY: the reducer above was made for items of this size, and the two operands are apart.
            let (left_bytes, right_bytes) = unsafe {
                (
                    from_raw_parts(input.add(offset), T::PACKED_SIZE),
                    from_raw_parts_mut(inout.add(offset), T::PACKED_SIZE),
                )
            };
            let mut left = zero();
            let mut right = zero();
            T::unpack_item(&mut left, left_bytes);
            T::unpack_item(&mut right, right_bytes);
            T::pack_item(&(self.combine)(left, right), right_bytes);
        }
    }
}

macro_rules! named {
    ($($(#[$doc:meta])* $name:ident = $op:ident: $($number:ty => $basic:ident),*;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub struct $name;

        named!(@impl $name $op:
            $($number => $basic,)*
            u8 => Uint8, u16 => Uint16, u32 => Uint32, u64 => Uint64, usize => Uint64,
            i8 => Int8, i16 => Int16, i32 => Int32, i64 => Int64, isize => Int64,
        );
    )*};
    (@impl $name:ident $op:ident: $($number:ty => $basic:ident,)*) => {$(
        impl Reduce<$number> for $name {
            #[inline]
            fn reducer(self) -> Result<Reducer> {
                Reducer::new(Op::$op, &Basic::$basic.into())
            }
        }

        /// Element by element.
        impl<const N: usize> Reduce<[$number; N]> for $name {
            fn reducer(self) -> Result<Reducer> {
                Reduce::<$number>::reducer(self)
            }
        }
    )*};
}

named! {
    /// The sum. Integers wrap.
    Sum = Sum: f32 => Float, f64 => Double;
    /// The product. Integers wrap.
    Product = Prod: f32 => Float, f64 => Double;
    /// The least.
    Min = Min: f32 => Float, f64 => Double;
    /// The greatest.
    Max = Max: f32 => Float, f64 => Double;
    /// The bits that all have. For `bool`, whether all are true.
    BitAnd = Band: bool => Uint8;
    /// The bits that any has. For `bool`, whether any is true.
    BitOr = Bor: bool => Uint8;
    /// The bits that an odd number have.
    BitXor = Bxor: bool => Uint8;
}

#[cfg(feature = "complex")]
mod complex {
    use num_complex::{Complex32, Complex64};

    use super::*;

    named!(@impl Sum Sum: Complex32 => CFloatComplex, Complex64 => CDoubleComplex,);
    named!(@impl Product Prod: Complex32 => CFloatComplex, Complex64 => CDoubleComplex,);
}

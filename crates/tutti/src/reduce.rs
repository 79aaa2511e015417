//! Reductions.

use std::marker::PhantomData;
use std::sync::Arc;

use tutti_base::Result;
use tutti_datatype::{Basic, Datatype, Op, Reducer, UserOp};

use crate::plain::Plain;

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

impl<T: Plain, F: Fn(T, T) -> T + Send + Sync + 'static> Reduce<T> for F {
    fn reducer(self) -> Result<Reducer> {
        let item = Datatype::BYTE.contiguous(size_of::<T>())?;
        let is_commutative = false;
        Ok(Reducer::user(Arc::new(Closure { combine: self, item: PhantomData }), is_commutative, &item))
    }
}

struct Closure<T, F> {
    combine: F,
    item: PhantomData<T>,
}

#[allow(unsafe_code)]
impl<T: Plain, F: Fn(T, T) -> T + Send + Sync> UserOp for Closure<T, F> {
    unsafe fn apply(&self, input: *const u8, inout: *mut u8, count: usize) {
        for index in 0..count {
            let left = input.wrapping_add(index * size_of::<T>());
            let right = inout.wrapping_add(index * size_of::<T>());
            // SAFETY: the reducer above was made for items of this size, and any bytes are a value.
            unsafe {
                let combined = (self.combine)(left.cast::<T>().read_unaligned(), right.cast::<T>().read_unaligned());
                right.cast::<T>().write_unaligned(combined);
            }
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
    /// The bits that all have.
    BitAnd = Band: ;
    /// The bits that any has.
    BitOr = Bor: ;
    /// The bits that an odd number have.
    BitXor = Bxor: ;
}

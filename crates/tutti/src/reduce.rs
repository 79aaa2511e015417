//! Reductions.

use std::marker::PhantomData;
use std::sync::Arc;

use tutti_base::Result;
use tutti_datatype::{Basic, Datatype, Op, Reducer};

use crate::Plain;
use crate::data::Closure;

/// A way to combine two items: one of the named ones on numbers, or any associative closure.
///
/// A closure gets the lower ranks' item first, so it need not be commutative.
///
/// ```
/// # tutti::run(3, |world| {
/// let digits = world.allreduce(&[world.rank() + 1, 10], |a: [usize; 2], b: [usize; 2]| [a[0] * b[1] + b[0], a[1] * b[1]])?;
/// assert_eq!(digits[0], 123);
/// # Ok(()) }).unwrap();
/// ```
pub trait Reduce<T> {
    #[doc(hidden)]
    fn reducer(self) -> Result<Reducer>;
}

impl<T: Plain, F: Fn(T, T) -> T + Send + Sync + 'static> Reduce<T> for F {
    fn reducer(self) -> Result<Reducer> {
        Ok(Reducer::user(
            Arc::new(Closure(self, PhantomData)),
            false,
            &Datatype::from(Basic::Byte).contiguous(size_of::<T>())?,
        ))
    }
}

macro_rules! named {
    ($($(#[$doc:meta])* $name:ident = $op:ident: $($number:ty => $basic:ident),*;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub struct $name;

        named!(@impl $name $op: $($number => $basic,)* u8 => Uint8, u16 => Uint16, u32 => Uint32, u64 => Uint64, usize => Uint64,
            i8 => Int8, i16 => Int16, i32 => Int32, i64 => Int64, isize => Int64,);
    )*};
    (@impl $name:ident $op:ident: $($number:ty => $basic:ident,)*) => {$(
        impl Reduce<$number> for $name {
            #[inline(always)]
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

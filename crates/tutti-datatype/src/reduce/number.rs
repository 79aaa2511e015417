//! Arithmetic on every type that MPI can reduce, with those that Rust lacks.

use std::cmp::Ordering;

use half::{bf16, f16};
use rustc_apfloat::{Float, ieee};

/// Sums and products. Those of integers wrap.
pub(super) trait Number: Copy {
    fn plus(self, other: Self) -> Self;
    fn minus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
}

macro_rules! number {
    ($($type:ty),*: |$a:ident, $b:ident| $plus:expr, $minus:expr, $times:expr) => {$(
        impl Number for $type {
            #[inline]
            fn plus(self, $b: Self) -> Self { let $a = self; $plus }
            #[inline]
            fn minus(self, $b: Self) -> Self { let $a = self; $minus }
            #[inline]
            fn times(self, $b: Self) -> Self { let $a = self; $times }
        }
    )*};
}

number!(u8, u16, u32, u64, u128: |a, b| a.wrapping_add(b), a.wrapping_sub(b), a.wrapping_mul(b));
number!(f16, bf16, f32, f64: |a, b| a + b, a - b, a * b);

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Complex<T> {
    re: T,
    im: T,
}

impl<T: Number> Number for Complex<T> {
    #[inline]
    fn plus(self, other: Self) -> Self {
        Complex { re: self.re.plus(other.re), im: self.im.plus(other.im) }
    }

    #[inline]
    fn minus(self, other: Self) -> Self {
        Complex { re: self.re.minus(other.re), im: self.im.minus(other.im) }
    }

    #[inline]
    fn times(self, other: Self) -> Self {
        let re = self.re.times(other.re).minus(self.im.times(other.im));
        let im = self.re.times(other.im).plus(self.im.times(other.re));
        Complex { re, im }
    }
}

/// Defines a floating-point type by its bits, of which `$used` matter, and its model in software.
macro_rules! float {
    ($name:ident, $bits:ty, $used:literal, $model:ty) => {
        #[derive(Clone, Copy)]
        #[repr(transparent)]
        pub(super) struct $name($bits);

        impl $name {
            fn model(self) -> $model {
                <$model>::from_bits(u128::from(self.0) & (u128::MAX >> (128 - $used)))
            }
        }

        impl From<$model> for $name {
            fn from(value: $model) -> $name {
                $name(value.to_bits() as $bits)
            }
        }

        impl PartialEq for $name {
            fn eq(&self, other: &$name) -> bool {
                self.partial_cmp(other) == Some(Ordering::Equal)
            }
        }

        impl PartialOrd for $name {
            fn partial_cmp(&self, other: &$name) -> Option<Ordering> {
                self.model().partial_cmp(&other.model())
            }
        }
    };
}

float!(Quad, u128, 128, ieee::Quad);
float!(Extended, u128, 80, ieee::X87DoubleExtended);

macro_rules! in_software {
    ($($type:ty),*) => {
        number!($($type),*: |a, b|
            (a.model() + b.model()).value.into(),
            (a.model() - b.model()).value.into(),
            (a.model() * b.model()).value.into());
    };
}

in_software!(Quad);
#[cfg(not(target_arch = "x86_64"))]
in_software!(Extended);

#[cfg(target_arch = "x86_64")]
macro_rules! x87 {
    ($instruction:literal, $left:ident, $right:ident) => {{
        let mut result = Extended(0);
        // SAFETY: this reads and writes ten bytes of three locals, and leaves the x87's stack empty, as it found it.
        unsafe {
            std::arch::asm!(
                "fld tbyte ptr [{left}]", "fld tbyte ptr [{right}]", $instruction, "fstp tbyte ptr [{result}]",
                left = in(reg) &$left, right = in(reg) &$right, result = in(reg) &mut result,
                out("st(0)") _, out("st(1)") _, out("st(2)") _, out("st(3)") _,
                out("st(4)") _, out("st(5)") _, out("st(6)") _, out("st(7)") _,
                options(nostack),
            )
        };
        result
    }};
}

#[cfg(target_arch = "x86_64")]
number!(Extended: |a, b| x87!("faddp st(1), st", a, b), x87!("fsubp st(1), st", a, b), x87!("fmulp st(1), st", a, b));

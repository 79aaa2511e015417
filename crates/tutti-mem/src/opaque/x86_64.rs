//! Opaque loads and stores in assembly.

use std::arch::asm;
use std::arch::x86_64::{__m128i, __m256i, __m512i};

use super::word::Word;

pub type Word128 = __m128i;

macro_rules! words {
    ($($(#[$feature:meta])? $word:ty: $class:ident, $load:literal, $store:literal;)*) => {$(
        impl Word for $word {
            #[inline]
            $(#[$feature])?
            unsafe fn load(from: *const u8, offset: usize) -> $word {
                let word;
                // SAFETY: the caller's promise.
                unsafe {
                    asm!(
                        $load,
                        out($class) word,
                        in(reg) from,
                        in(reg) offset,
                        options(nostack, readonly, preserves_flags),
                    )
                };
                word
            }

            #[inline]
            $(#[$feature])?
            unsafe fn store(self, to: *mut u8, offset: usize) {
                // SAFETY: the caller's promise.
                unsafe {
                    asm!($store, in(reg) to, in(reg) offset, in($class) self, options(nostack, preserves_flags))
                };
            }
        }
    )*};
}

words! {
    u32: reg, "mov {:e}, [{} + {}]", "mov [{} + {}], {:e}";
    u64: reg, "mov {}, [{} + {}]", "mov [{} + {}], {}";
    __m128i: xmm_reg, "movups {}, [{} + {}]", "movups [{} + {}], {}";
    #[target_feature(enable = "avx512f")] __m512i: zmm_reg, "vmovups {}, [{} + {}]", "vmovups [{} + {}], {}";
}

/// Two registers at a time, which saves working out the second address.
macro_rules! pairs {
    ($($(#[$feature:meta])? $half:ty: $class:ident, $move:literal;)*) => {$(
        impl Word for [$half; 2] {
            #[inline]
            $(#[$feature])?
            unsafe fn load(from: *const u8, offset: usize) -> [$half; 2] {
                let low;
                let high;
                // SAFETY: the caller's promise.
                unsafe {
                    asm!(
                        concat!($move, " {low}, [{from} + {offset}]"),
                        concat!($move, " {high}, [{from} + {offset} + {size}]"),
                        low = out($class) low,
                        high = out($class) high,
                        from = in(reg) from,
                        offset = in(reg) offset,
                        size = const size_of::<$half>(),
                        options(nostack, readonly, preserves_flags),
                    )
                };
                [low, high]
            }

            #[inline]
            $(#[$feature])?
            unsafe fn store(self, to: *mut u8, offset: usize) {
                // SAFETY: the caller's promise.
                unsafe {
                    asm!(
                        concat!($move, " [{to} + {offset}], {low}"),
                        concat!($move, " [{to} + {offset} + {size}], {high}"),
                        low = in($class) self[0],
                        high = in($class) self[1],
                        to = in(reg) to,
                        offset = in(reg) offset,
                        size = const size_of::<$half>(),
                        options(nostack, preserves_flags),
                    )
                };
            }
        }
    )*};
}

pairs! {
    __m128i: xmm_reg, "movups";
    #[target_feature(enable = "avx")] __m256i: ymm_reg, "vmovups";
}

/// A load into part of a register would wait for the rest of it, so these fill a whole one.
macro_rules! narrow_words {
    ($($word:ty: $load:literal, $store:literal;)*) => {$(
        impl Word for $word {
            #[inline]
            unsafe fn load(from: *const u8, offset: usize) -> $word {
                let word: u32;
                // SAFETY: the caller's promise.
                unsafe {
                    asm!(
                        $load,
                        out(reg) word,
                        in(reg) from,
                        in(reg) offset,
                        options(nostack, readonly, preserves_flags),
                    )
                };
                word as $word
            }

            #[inline]
            unsafe fn store(self, to: *mut u8, offset: usize) {
                // SAFETY: the caller's promise.
                unsafe {
                    asm!($store, in(reg) to, in(reg) offset, in(reg) u32::from(self), options(nostack, preserves_flags))
                };
            }
        }
    )*};
}

narrow_words! {
    u8: "movzx {:e}, byte ptr [{} + {}]", "mov [{} + {}], {:l}";
    u16: "movzx {:e}, word ptr [{} + {}]", "mov [{} + {}], {:x}";
}

//! Opaque loads and stores in assembly. A 128-bit word stays in a NEON register, so that reductions use vectors.

use std::arch::aarch64::uint8x16_t;
use std::arch::asm;

use super::word::Word;

pub type Word128 = uint8x16_t;

macro_rules! words {
    ($($word:ty: $class:ident, $load:literal, $store:literal;)*) => {$(
        impl Word for $word {
            #[inline]
            unsafe fn load(from: *const u8, offset: usize) -> $word {
                let word;
                // SAFETY: the caller's promise.
                unsafe {
                    asm!(
                        concat!($load, ", [{}, {}]"),
                        lateout($class) word,
                        in(reg) from,
                        in(reg) offset,
                        options(nostack, readonly, preserves_flags),
                    )
                };
                word
            }

            #[inline]
            unsafe fn store(self, to: *mut u8, offset: usize) {
                // SAFETY: the caller's promise.
                unsafe {
                    asm!(
                        concat!($store, ", [{}, {}]"),
                        in($class) self,
                        in(reg) to,
                        in(reg) offset,
                        options(nostack, preserves_flags),
                    )
                };
            }
        }
    )*};
}

words! {
    u8: reg, "ldrb {:w}", "strb {:w}";
    u16: reg, "ldrh {:w}", "strh {:w}";
    u32: reg, "ldr {:w}", "str {:w}";
    u64: reg, "ldr {:x}", "str {:x}";
    uint8x16_t: vreg, "ldr {:q}", "str {:q}";
}

impl Word for [uint8x16_t; 2] {
    #[inline]
    unsafe fn load(from: *const u8, offset: usize) -> [uint8x16_t; 2] {
        let low;
        let high;
        // SAFETY: the caller's promise.
        unsafe {
            asm!(
                "ldp {:q}, {:q}, [{}]",
                out(vreg) low,
                out(vreg) high,
                in(reg) from.wrapping_add(offset),
                options(nostack, readonly, preserves_flags),
            )
        };
        [low, high]
    }

    #[inline]
    unsafe fn store(self, to: *mut u8, offset: usize) {
        // SAFETY: the caller's promise.
        unsafe {
            asm!(
                "stp {:q}, {:q}, [{}]",
                in(vreg) self[0],
                in(vreg) self[1],
                in(reg) to.wrapping_add(offset),
                options(nostack, preserves_flags),
            )
        };
    }
}

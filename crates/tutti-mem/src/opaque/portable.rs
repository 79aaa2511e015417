//! Volatile loads and stores, for processors that have no assembly here.

use super::word::Word;

pub type Word128 = u128;

#[derive(Clone, Copy)]
#[repr(C, packed)]
struct Unaligned<T>(T);

macro_rules! words {
    ($($word:ty),*) => {$(
        impl Word for $word {
            #[inline]
            unsafe fn load(from: *const u8, offset: usize) -> $word {
                // SAFETY: the caller's promise.
                unsafe { from.wrapping_add(offset).cast::<Unaligned<$word>>().read_volatile().0 }
            }

            #[inline]
            unsafe fn store(self, to: *mut u8, offset: usize) {
                // SAFETY: the caller's promise.
                unsafe { to.wrapping_add(offset).cast::<Unaligned<$word>>().write_volatile(Unaligned(self)) }
            }
        }
    )*};
}

words!(u8, u16, u32, u64, u128, [u128; 2]);

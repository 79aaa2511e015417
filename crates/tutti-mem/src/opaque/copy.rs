//! Opaque copies, and loads and stores of whole values.

use std::mem::MaybeUninit;

use super::memmove::memmove;
use super::word::Word;

/// Copies `len` bytes. The two ranges may overlap.
///
/// # Safety
/// `from` must be readable and `to` writable for so many bytes.
#[inline]
pub unsafe fn copy(from: *const u8, to: *mut u8, len: usize) {
    // SAFETY: the caller's promise, and each length is one or two words.
    unsafe {
        match len {
            8..=16 => copy_ends::<u64>(from, to, len),
            4..8 => copy_ends::<u32>(from, to, len),
            0 => {}
            #[cfg(target_arch = "x86_64")]
            super::long_copy::SHORTEST.. => super::long_copy::copy(from, to, len),
            _ => memmove(from, to, len),
        }
    }
}

/// Copies the first and the last word of `len` bytes. It reads both before it writes.
///
/// # Safety
/// As for [`copy`], and `len` must be at least one word.
#[inline]
pub unsafe fn copy_ends<W: Word>(from: *const u8, to: *mut u8, len: usize) {
    let last_offset = len - size_of::<W>();
    // SAFETY: the caller's promise.
    unsafe {
        let first = W::load(from, 0);
        let last = W::load(from, last_offset);
        first.store(to, 0);
        last.store(to, last_offset);
    }
}

/// Up to so many bytes go word by word between shared and private memory. If their number is a constant, the private
/// side then stays in registers.
const LONGEST_BY_WORDS: usize = 64;

/// Copies to private memory, which may be a variable.
///
/// # Safety
/// `from` must be readable and `to` writable for `len` bytes, and nothing else may use those at `to`.
#[inline]
pub(crate) unsafe fn read(from: *const u8, to: *mut u8, len: usize) {
    // SAFETY: the caller's promise.
    unsafe { copy_with_private::<true>(from, to, len) }
}

/// Copies from private memory, which may be a variable.
///
/// # Safety
/// `from` must be `len` initialised bytes that nothing changes, and `to` must be writable for as many.
#[inline]
pub(crate) unsafe fn write(from: *const u8, to: *mut u8, len: usize) {
    // SAFETY: the caller's promise.
    unsafe { copy_with_private::<false>(from, to, len) }
}

/// It must be inlined, so that a constant length leaves only its own moves.
#[inline(always)]
unsafe fn copy_with_private<const TO_PRIVATE: bool>(from: *const u8, to: *mut u8, len: usize) {
    // SAFETY: the promise of the caller of `read` or `write`. The bits of `len` name the words that make it up.
    unsafe {
        if len > LONGEST_BY_WORDS {
            return copy(from, to, len);
        }
        for index in 0..len / 8 {
            move_word::<u64, TO_PRIVATE>(from, to, 8 * index);
        }
        if len & 4 != 0 {
            move_word::<u32, TO_PRIVATE>(from, to, len - len % 8);
        }
        if len & 2 != 0 {
            move_word::<u16, TO_PRIVATE>(from, to, len - len % 4);
        }
        if len & 1 != 0 {
            move_word::<u8, TO_PRIVATE>(from, to, len - 1);
        }
    }
}

#[inline]
unsafe fn move_word<W: Word, const TO_PRIVATE: bool>(from: *const u8, to: *mut u8, offset: usize) {
    // SAFETY: the word is within both ranges, and only the private side gets a plain access.
    unsafe {
        if TO_PRIVATE {
            to.add(offset).cast::<W>().write_unaligned(W::load(from, offset));
        } else {
            from.add(offset).cast::<W>().read_unaligned().store(to, offset);
        }
    }
}

/// # Safety
/// A `T` must be readable at `from`, and any bytes must be a valid `T`.
#[inline]
pub unsafe fn load<T>(from: *const u8) -> T {
    let mut value = MaybeUninit::<T>::uninit();
    // SAFETY: the caller's promise.
    unsafe {
        read(from, value.as_mut_ptr().cast(), size_of::<T>());
        value.assume_init()
    }
}

/// # Safety
/// A `T` must be writable at `to`, and a `T` must have no padding.
#[inline]
pub unsafe fn store<T: Copy>(value: T, to: *mut u8) {
    // SAFETY: the caller's promise.
    unsafe { write((&raw const value).cast(), to, size_of::<T>()) }
}

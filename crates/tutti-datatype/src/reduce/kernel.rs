//! The loops that apply a rule to packed elements, compiled for each kind of CPU.
//!
//! Like copies, they reach the operands only through opaque loads and stores, since others may touch those too.

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::{__m256i, __m512i};
use std::mem::transmute_copy;

use tutti_mem::opaque::{self, Word, Word128};

/// Sets `out` to `left` op `right`. Each must be valid for `len` bytes; a last, partial element is left alone.
pub(super) type Kernel = unsafe fn(left: *const u8, right: *const u8, out: *mut u8, len: usize);

/// Combines two elements. Every pattern of bits must be a valid `T`, and a `T` must have no padding.
pub(super) trait Rule<T: Copy> {
    fn combine(left: T, right: T) -> T;
}

/// Bytes that a vector loop takes at a time: one cache line, and one AVX-512 register.
pub(super) const BLOCK: usize = 64;

pub(super) unsafe fn take_left(left: *const u8, _right: *const u8, out: *mut u8, len: usize) {
    if left != out {
        // SAFETY: the promise of a `Kernel`'s caller.
        unsafe { opaque::copy(left, out, len) }
    }
}

pub(super) unsafe fn take_right(left: *const u8, right: *const u8, out: *mut u8, len: usize) {
    // SAFETY: the same promise.
    unsafe { take_left(right, left, out, len) }
}

/// One element at a time, for short inputs and for types that have no vector instructions.
#[inline(never)]
pub(super) unsafe fn scalar<T: Copy, R: Rule<T>>(left: *const u8, right: *const u8, out: *mut u8, len: usize) {
    for index in 0..len / size_of::<T>() {
        let offset = index * size_of::<T>();
        // SAFETY: the element is within `len` bytes.
        unsafe { one_element::<T, R>(left.add(offset), right.add(offset), out.add(offset)) };
    }
}

#[inline]
unsafe fn one_element<T: Copy, R: Rule<T>>(left: *const u8, right: *const u8, out: *mut u8) {
    // SAFETY: the caller passes one valid element each, and `Rule` asks the rest of `T`.
    unsafe { opaque::store(R::combine(opaque::load(left), opaque::load(right)), out) }
}

/// The kernel for a type of which `N` fill a block.
pub(super) unsafe fn vector<T: Copy, R: Rule<T>, const N: usize>(
    left: *const u8,
    right: *const u8,
    out: *mut u8,
    len: usize,
) {
    // SAFETY: the promise of a `Kernel`'s caller.
    unsafe {
        if len == size_of::<T>() {
            one_element::<T, R>(left, right, out)
        } else {
            blocks_and_rest::<T, R, N>(left, right, out, len)
        }
    }
}

#[inline(never)]
unsafe fn blocks_and_rest<T: Copy, R: Rule<T>, const N: usize>(
    left: *const u8,
    right: *const u8,
    out: *mut u8,
    len: usize,
) {
    let in_blocks = len - len % BLOCK;
    // SAFETY: the two calls share the `len` bytes between them, and `widest` picks only what this CPU can run.
    unsafe {
        if in_blocks > 0 {
            widest::<T, R, N>()(left, right, out, in_blocks);
        }
        scalar::<T, R>(left.add(in_blocks), right.add(in_blocks), out.add(in_blocks), len - in_blocks);
    }
}

#[inline]
fn widest<T: Copy, R: Rule<T>, const N: usize>() -> Kernel {
    #[cfg(target_arch = "x86_64")]
    {
        if is_x86_feature_detected!("avx512bw") && is_x86_feature_detected!("avx512dq") {
            return with_avx512::<T, R, N>;
        }
        if is_x86_feature_detected!("avx2") {
            return with_avx2::<T, R, N>;
        }
    }
    blocks::<T, R, N, PlainBlock>
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512bw,avx512dq")]
unsafe fn with_avx512<T: Copy, R: Rule<T>, const N: usize>(
    left: *const u8,
    right: *const u8,
    out: *mut u8,
    len: usize,
) {
    // SAFETY: the promise of a `Kernel`'s caller, on a CPU that has these registers.
    unsafe { blocks::<T, R, N, __m512i>(left, right, out, len) }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
unsafe fn with_avx2<T: Copy, R: Rule<T>, const N: usize>(left: *const u8, right: *const u8, out: *mut u8, len: usize) {
    // SAFETY: the promise of a `Kernel`'s caller, on a CPU that has these registers.
    unsafe { blocks::<T, R, N, [__m256i; 2]>(left, right, out, len) }
}

/// It must be inlined, or it would not be compiled with its caller's features.
#[inline(always)]
unsafe fn blocks<T: Copy, R: Rule<T>, const N: usize, W: Word>(
    left: *const u8,
    right: *const u8,
    out: *mut u8,
    len: usize,
) {
    const { assert!(size_of::<[T; N]>() == size_of::<W>()) };
    for block in 0..len / size_of::<W>() {
        let offset = block * size_of::<W>();
        // SAFETY: the block is within `len` bytes, and any bits are valid as elements and as a word.
        unsafe {
            let mut values: [T; N] = transmute_copy(&W::load(left, offset));
            let others: [T; N] = transmute_copy(&W::load(right, offset));
            for lane in 0..N {
                values[lane] = R::combine(values[lane], others[lane]);
            }
            transmute_copy::<[T; N], W>(&values).store(out, offset);
        }
    }
}

/// A block in registers that every CPU has.
#[derive(Clone, Copy)]
#[repr(C)]
struct PlainBlock {
    low: [Word128; 2],
    high: [Word128; 2],
}

impl Word for PlainBlock {
    #[inline]
    unsafe fn load(from: *const u8, offset: usize) -> PlainBlock {
        // SAFETY: the caller's promise.
        unsafe { PlainBlock { low: Word::load(from, offset), high: Word::load(from, offset + BLOCK / 2) } }
    }

    #[inline]
    unsafe fn store(self, to: *mut u8, offset: usize) {
        // SAFETY: the caller's promise.
        unsafe {
            self.low.store(to, offset);
            self.high.store(to, offset + BLOCK / 2);
        }
    }
}

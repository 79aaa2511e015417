//! The loops that apply a rule to packed elements, compiled for each kind of CPU.

use std::ptr;

/// Sets `out` to `left` op `right`. Each must be valid for `len` bytes; a last, partial element is left alone.
pub(super) type Kernel = unsafe fn(left: *const u8, right: *const u8, out: *mut u8, len: usize);

/// Combines two elements. Every pattern of bits must be a valid `T`, and a `T` must have no padding.
pub(super) trait Rule<T: Copy> {
    fn combine(left: T, right: T) -> T;
}

/// Bytes that a vector loop takes at a time: one cache line, and one AVX-512 register.
pub(super) const BLOCK: usize = 64;

pub(super) unsafe fn take_left(left: *const u8, _: *const u8, out: *mut u8, len: usize) {
    if left != out {
        // SAFETY: the promise of a `Kernel`'s caller.
        unsafe { ptr::copy(left, out, len) }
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
        // SAFETY: the element is within `len` bytes.
        unsafe { one::<T, R>(left.cast::<T>().add(index), right.cast::<T>().add(index), out.cast::<T>().add(index)) };
        // Keeps the compiler from making vector code here too, which would triple the size for nothing.
        std::sync::atomic::compiler_fence(std::sync::atomic::Ordering::SeqCst);
    }
}

#[inline(always)]
unsafe fn one<T: Copy, R: Rule<T>>(left: *const T, right: *const T, out: *mut T) {
    // SAFETY: the caller passes one valid element each.
    unsafe { out.write_unaligned(R::combine(left.read_unaligned(), right.read_unaligned())) }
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
            one::<T, R>(left.cast(), right.cast(), out.cast())
        } else {
            many::<T, R, N>(left, right, out, len)
        }
    }
}

#[inline(never)]
unsafe fn many<T: Copy, R: Rule<T>, const N: usize>(left: *const u8, right: *const u8, out: *mut u8, len: usize) {
    let whole = len - len % BLOCK;
    // SAFETY: the two calls share the `len` bytes between them, and `widest` picks only what this CPU can run.
    unsafe {
        if whole > 0 {
            widest::<T, R, N>()(left, right, out, whole);
        }
        scalar::<T, R>(left.add(whole), right.add(whole), out.add(whole), len - whole);
    }
}

#[inline(always)]
fn widest<T: Copy, R: Rule<T>, const N: usize>() -> Kernel {
    #[cfg(target_arch = "x86_64")]
    {
        macro_rules! with {
            ($name:ident, $($feature:tt),*) => {
                $(#[target_feature(enable = $feature)])*
                unsafe fn $name<T: Copy, R: Rule<T>, const N: usize>(l: *const u8, r: *const u8, out: *mut u8, len: usize) {
                    // SAFETY: the promise of a `Kernel`'s caller.
                    unsafe { blocks::<T, R, N>(l, r, out, len) }
                }
                if $(is_x86_feature_detected!($feature))&&* {
                    return $name::<T, R, N>;
                }
            };
        }
        with!(avx512, "avx512bw", "avx512dq");
        with!(avx2, "avx2");
    }
    blocks::<T, R, N>
}

/// Reads a whole block before it writes one. So the compiler may use vectors although `out` can be an input.
#[inline(always)]
unsafe fn blocks<T: Copy, R: Rule<T>, const N: usize>(left: *const u8, right: *const u8, out: *mut u8, len: usize) {
    const { assert!(size_of::<[T; N]>() == BLOCK) };
    let (left, right, out) = (left.cast::<[T; N]>(), right.cast::<[T; N]>(), out.cast::<[T; N]>());
    for block in 0..len / BLOCK {
        // SAFETY: the block is within `len` bytes.
        let (mut values, others) = unsafe { (left.add(block).read_unaligned(), right.add(block).read_unaligned()) };
        for lane in 0..N {
            values[lane] = R::combine(values[lane], others[lane]);
        }
        // SAFETY: as above.
        unsafe { out.add(block).write_unaligned(values) };
        // The lanes of one block make a vector. Without this, the compiler gathers one lane from many blocks.
        std::sync::atomic::compiler_fence(std::sync::atomic::Ordering::SeqCst);
    }
}

//! Long copies for which the C library's choice of instructions is a poor one.

use std::arch::asm;
use std::arch::x86_64::{__cpuid, __m256i, _mm_sfence};
use std::sync::LazyLock;

use super::memmove::memmove;
use super::word::Word;

type Line = [__m256i; 2];
const LINE: usize = size_of::<Line>();
/// The C library uses the string instruction for about these lengths.
pub(super) const SHORTEST: usize = 2 << 10;
const LONGEST: usize = 512 << 10;

/// On AMD's processors, the string instruction takes up to twice as long as vectors for data that another core has
/// written. It takes five times as long where the two ranges are not aligned alike.
pub(crate) fn is_string_slow() -> bool {
    static IS_SLOW: LazyLock<bool> = LazyLock::new(|| {
        #[allow(unused_unsafe)]
        // SAFETY: every x86-64 processor has the instruction.
        let vendor = unsafe { __cpuid(0) };
        vendor.ebx.to_le_bytes() == *b"Auth" && is_x86_feature_detected!("avx2")
    });
    *IS_SLOW
}

/// # Safety
/// `from` must be readable and `to` writable for `len` bytes, which must be at least [`SHORTEST`].
#[inline(never)]
pub(super) unsafe fn copy(from: *const u8, to: *mut u8, len: usize) {
    // SAFETY: the caller's promise, and the processor has the feature.
    unsafe {
        if is_string_slow() && len <= LONGEST && from.addr().abs_diff(to.addr()) >= len {
            copy_lines::<false>(from, to, len);
        } else {
            memmove(from, to, len);
        }
    }
}

/// Copies with stores that go straight to memory. They are visible to other cores on return.
///
/// # Safety
/// As for [`memmove`].
pub(crate) unsafe fn copy_past_caches(from: *const u8, to: *mut u8, len: usize) {
    // SAFETY: the caller's promise, and the processor has the feature.
    unsafe {
        if len < 2 * LINE || from.addr().abs_diff(to.addr()) < len || !is_x86_feature_detected!("avx2") {
            return memmove(from, to, len);
        }
        copy_lines::<true>(from, to, len);
        _mm_sfence();
    }
}

/// # Safety
/// As for [`memmove`]. The ranges must not overlap, and must be at least two lines long.
#[target_feature(enable = "avx2")]
unsafe fn copy_lines<const PAST_CACHES: bool>(from: *const u8, to: *mut u8, len: usize) {
    let head = to.addr().wrapping_neg() % LINE;
    let tail = len - (len - head) % LINE;
    // SAFETY: all offsets are within the caller's ranges, and the stores from `head` on are aligned.
    unsafe {
        if head > 0 {
            memmove(from, to, head);
        }
        let copy_line = |offset| {
            let line = Line::load(from, offset);
            if PAST_CACHES {
                asm!(
                    "vmovntdq [{to} + {offset}], {low}",
                    "vmovntdq [{to} + {offset} + 32], {high}",
                    to = in(reg) to,
                    offset = in(reg) offset,
                    low = in(ymm_reg) line[0],
                    high = in(ymm_reg) line[1],
                    options(nostack, preserves_flags),
                );
            } else {
                line.store(to, offset);
            }
        };
        // The compiler does not unroll a loop that has assembly in it.
        let unrolled_end = tail - (tail - head) % (4 * LINE);
        for offset in (head..unrolled_end).step_by(4 * LINE) {
            for line in 0..4 {
                copy_line(offset + line * LINE);
            }
        }
        for offset in (unrolled_end..tail).step_by(LINE) {
            copy_line(offset);
        }
        if tail < len {
            memmove(from.add(tail), to.add(tail), len - tail);
        }
    }
}

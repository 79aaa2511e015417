//! The ways to copy to or from memory that another core has just used. libc's choice among them is made for one core.

use std::mem::MaybeUninit;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::compiler_fence;

use tutti_sys::prefetch_for_write;

use crate::{Span, View};

type Line = MaybeUninit<[u8; 64]>;

/// A line this far on has come by the time that it is written.
const AHEAD: usize = 2 << 10;

/// From here on, the string instruction makes up for its slow start.
const WORTH_A_STRING: usize = 8 << 10;

/// Copies what another core has just written. The two must not overlap.
#[inline]
pub fn copy_shared(from: View, to: Span) {
    if from.len() < WORTH_A_STRING { copy_lines([(from, to)]) } else { string(from, to) }
}

/// Makes copies of one length, in which nothing overlaps. Two at once keep more cache misses under way than one.
#[inline]
pub fn copy_lines<const COPIES: usize>(copies: [(View, Span); COPIES]) {
    widest::<COPIES, false>(copies);
}

/// Copies into a queue, and claims the lines that will be written next, also those past the end.
#[inline]
pub(crate) fn append(from: View, to: Span) {
    widest::<1, true>([(from, to)]);
}

#[inline(always)]
fn widest<const COPIES: usize, const CLAIMS: bool>(copies: [(View, Span); COPIES]) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn wide<const COPIES: usize, const CLAIMS: bool>(copies: [(View, Span); COPIES]) {
            in_turns::<COPIES, CLAIMS>(copies);
        }
        // SAFETY: this processor has the feature.
        return unsafe { wide::<COPIES, CLAIMS>(copies) };
    }
    in_turns::<COPIES, CLAIMS>(copies);
}

#[inline(always)]
fn in_turns<const COPIES: usize, const CLAIMS: bool>(copies: [(View, Span); COPIES]) {
    let len = copies[0].0.len();
    let done = len - len % (2 * size_of::<Line>());
    let starts = copies.map(|(from, to)| (from.slice(0, len).as_ptr(), to.slice(0, len).as_ptr()));
    for pair in (0..done).step_by(2 * size_of::<Line>()) {
        for offset in [pair, pair + size_of::<Line>()] {
            for (from, to) in starts {
                if CLAIMS {
                    prefetch_for_write(to.wrapping_add(offset + AHEAD));
                }
                // SAFETY: all have been sliced to `len` bytes, which hold this line.
                unsafe { to.add(offset).cast::<Line>().write(from.add(offset).cast::<Line>().read()) };
            }
        }
        compiler_fence(SeqCst); // or the compiler would call libc after all
    }
    for (from, to) in copies {
        to.slice(done, len - done).copy_from(from.slice(done, len - done));
    }
}

/// Copies with the processor's string instruction, which need not fetch the lines that it overwrites.
#[cfg(target_arch = "x86_64")]
pub(crate) fn string(from: View, to: Span) {
    let (from, to, len) = (from.as_ptr(), to.slice(0, from.len()).as_ptr(), from.len());
    // SAFETY: both are `len` bytes long, and the direction flag is clear between functions.
    unsafe {
        std::arch::asm!(
            "rep movsb",
            inout("rsi") from => _,
            inout("rdi") to => _,
            inout("rcx") len => _,
            options(nostack, preserves_flags),
        );
    }
}

#[cfg(not(target_arch = "x86_64"))]
pub(crate) fn string(from: View, to: Span) {
    to.copy_from(from);
}

/// Copies whole cache lines past the caches, where the processor can. The stores are visible on return.
pub fn copy_past_caches(from: View, to: Span) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        use std::arch::x86_64::{__m256i, _mm_sfence, _mm256_stream_si256};
        #[target_feature(enable = "avx2")]
        fn wide(from: View, to: Span) {
            let head = to.as_ptr().align_offset(64).min(from.len());
            let tail = from.len() - (from.len() - head) % 64;
            for (start, end) in [(0, head), (tail, from.len())] {
                to.slice(start, end - start).copy_from(from.slice(start, end - start));
            }
            for offset in (head..tail).step_by(64) {
                // SAFETY: both have been sliced at `tail`, so all before it is inside. Each store is aligned.
                unsafe {
                    let [first, second] = from.as_ptr().add(offset).cast::<[__m256i; 2]>().read_unaligned();
                    _mm256_stream_si256(to.as_ptr().add(offset).cast(), first);
                    _mm256_stream_si256(to.as_ptr().add(offset + 32).cast(), second);
                }
            }
            _mm_sfence();
        }
        // SAFETY: this processor has the feature.
        return unsafe { wide(from, to) };
    }
    to.copy_from(from);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_copies_exactly_its_bytes_at_any_alignment() {
        let source = Vec::from_iter((1..=250).cycle().take(600));
        for (start, len) in (0..70).flat_map(|start| [0, 5, 64, 130, 500].map(|len| (start, len))) {
            let ([mut a, mut b, mut c, mut d, mut e], wanted) = ([[0; 600]; 5], &source[3..][..len]);
            copy_past_caches(wanted.into(), (&mut a[start..]).into());
            append(wanted.into(), (&mut b[start..]).into());
            copy_lines([&mut c, &mut d].map(|target| (wanted.into(), (&mut target[start..]).into())));
            string(wanted.into(), (&mut e[start..]).into());
            for target in [a, b, c, d, e] {
                assert_eq!(target[..], [&vec![0; start], wanted, &vec![0; 600 - start - len]].concat());
            }
        }
    }
}

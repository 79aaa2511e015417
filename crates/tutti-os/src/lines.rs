//! Copying a few KiB to or from memory that another core has just used. libc's string instruction is slow to start.

use std::mem::MaybeUninit;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::compiler_fence;

use crate::mapping::claim_line;
use crate::{Span, View};

type Line = MaybeUninit<[u8; 64]>;

/// A line this far on has come by the time that it is written.
const AHEAD: usize = 2 << 10;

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
                    claim_line(to.wrapping_add(offset + AHEAD));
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

/// Copies whole cache lines past the caches. The stores are visible on return.
#[cfg(target_arch = "x86_64")]
pub(crate) fn stream(from: View, to: Span) {
    use std::arch::x86_64::{__m128i, _mm_sfence, _mm_stream_si128};
    let head = to.as_ptr().align_offset(64).min(from.len());
    let tail = from.len() - (from.len() - head) % 64;
    for (start, end) in [(0, head), (tail, from.len())] {
        to.slice(start, end - start).copy_from(from.slice(start, end - start));
    }
    // SAFETY: both have been sliced at `tail`, so all before it is inside. Each store is aligned.
    unsafe {
        for offset in (head..tail).step_by(64) {
            let line = from.as_ptr().add(offset).cast::<[__m128i; 4]>().read_unaligned();
            (0..4).for_each(|part| _mm_stream_si128(to.as_ptr().add(offset).cast::<__m128i>().add(part), line[part]));
        }
        _mm_sfence();
    }
}

#[cfg(not(target_arch = "x86_64"))]
pub(crate) fn stream(from: View, to: Span) {
    to.copy_from(from);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_copies_exactly_its_bytes_at_any_alignment() {
        let source = Vec::from_iter((1..=250).cycle().take(600));
        for (start, len) in (0..70).flat_map(|start| [0, 5, 64, 130, 500].map(|len| (start, len))) {
            let ([mut a, mut b, mut c, mut d], wanted) = ([[0; 600]; 4], &source[3..][..len]);
            stream(wanted.into(), (&mut a[start..]).into());
            append(wanted.into(), (&mut b[start..]).into());
            copy_lines([&mut c, &mut d].map(|target| (wanted.into(), (&mut target[start..]).into())));
            for target in [a, b, c, d] {
                assert_eq!(target[..], [&vec![0; start], wanted, &vec![0; 600 - start - len]].concat());
            }
        }
    }
}

//! Hashes that are the same in all processes, and mixed well enough to be added up.

use std::hash::{BuildHasher, Hash};

use rustc_hash::FxBuildHasher;

pub(crate) fn of(value: impl Hash) -> u64 {
    // That hash is almost linear. This is the finalizer of SplitMix64.
    let mut bits = FxBuildHasher.hash_one(value);
    bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}

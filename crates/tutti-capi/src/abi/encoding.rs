//! Converts between the number of a handle and what C sees of it.

use std::sync::Once;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::description::{Abi, ID_BITS, NO_ID, PREDEFINED_BITS, PREDEFINED_IDS, abi};

static INDEX: PredefinedIndex = PredefinedIndex::new();

#[inline(always)]
pub(crate) fn encode(id: u32) -> usize {
    abi().encode(id)
}

/// The number of a handle of the kind whose null handle is `null`. MPICH gives two kinds the same null handle.
#[inline(always)]
pub(crate) fn decode(raw: usize, null: u32) -> u32 {
    abi().decode(raw, null, &INDEX)
}

impl Abi {
    #[inline(always)]
    pub(super) fn encode(&self, id: u32) -> usize {
        match self.predefined.0.get(id as usize) {
            Some(raw) => raw.expose_provenance(),
            None => self.dynamic_tag | id as usize,
        }
    }

    #[inline(always)]
    pub(super) fn decode(&self, raw: usize, null: u32, index: &PredefinedIndex) -> u32 {
        let raw = if self.int_handles { raw as u32 as usize } else { raw };
        let untagged = raw ^ self.dynamic_tag;
        if untagged >> ID_BITS == 0 {
            return untagged as u32;
        }
        if self.dynamic_tag == 0 {
            return NO_ID;
        }
        if raw == self.encode(null) {
            return null;
        }
        index.find(raw, self)
    }
}

const SLOTS: usize = 512;

/// A hash table with linear probing, from what C sees of a predefined handle to its number. It is filled at run time,
/// because the loader moves Open MPI's objects into the executable.
pub(super) struct PredefinedIndex {
    /// Each is 0, or holds what C sees above the number.
    slots: [AtomicUsize; SLOTS],
    filled: Once,
}

impl PredefinedIndex {
    pub(super) const fn new() -> PredefinedIndex {
        PredefinedIndex { slots: [const { AtomicUsize::new(0) }; SLOTS], filled: Once::new() }
    }

    #[inline(always)]
    fn find(&self, raw: usize, abi: &Abi) -> u32 {
        let entry = self.slots[hash(raw)].load(Relaxed);
        if entry >> PREDEFINED_BITS == raw && entry != 0 {
            (entry % PREDEFINED_IDS) as u32
        } else {
            self.search(raw, abi)
        }
    }

    #[inline(never)]
    fn search(&self, raw: usize, abi: &Abi) -> u32 {
        self.filled.call_once(|| self.fill(abi));
        match self.slot_for(raw).load(Relaxed) {
            0 => NO_ID,
            entry => (entry % PREDEFINED_IDS) as u32,
        }
    }

    fn fill(&self, abi: &Abi) {
        for (id, raw) in abi.predefined.0.iter().enumerate() {
            let slot = self.slot_for(raw.addr());
            if !raw.is_null() && slot.load(Relaxed) == 0 {
                slot.store(raw.addr() << PREDEFINED_BITS | id, Relaxed);
            }
        }
    }

    /// The slot that has `raw`, or else the vacant one where it belongs. Most slots stay vacant.
    fn slot_for(&self, raw: usize) -> &AtomicUsize {
        let mut place = hash(raw);
        loop {
            let entry = self.slots[place].load(Relaxed);
            if entry == 0 || entry >> PREDEFINED_BITS == raw {
                return &self.slots[place];
            }
            place = (place + 1) % SLOTS;
        }
    }
}

/// Fibonacci hashing.
#[inline]
fn hash(raw: usize) -> usize {
    raw.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (usize::BITS - SLOTS.ilog2())
}

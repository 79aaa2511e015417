//! Converts between the number of a handle and what C sees of it.

use std::sync::Once;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::description::{Abi, ID_BITS, NO_ID, PREDEFINED_BITS, PREDEFINED_IDS};
use super::library::object_address;
use super::named_handles::NAMED_HANDLES;

static MPICH_INDEX: PredefinedIndex = PredefinedIndex::new();
static OPEN_MPI_INDEX: PredefinedIndex = PredefinedIndex::new();

impl Abi {
    #[inline(always)]
    pub(crate) fn encode(self, id: u32) -> usize {
        let id = id as usize;
        match self {
            Abi::Mpich if id < PREDEFINED_IDS => self.predefined_integer(id) as u32 as usize,
            Abi::OpenMpi if id < PREDEFINED_IDS => object_address(id),
            _ => self.description().dynamic_tag | id,
        }
    }

    /// The number of a handle of the kind whose null handle is `null`. MPICH gives two kinds the same null handle.
    #[inline(always)]
    pub(crate) fn decode(self, raw: usize, null: u32) -> u32 {
        let raw = if self.description().int_handles { raw as u32 as usize } else { raw };
        let untagged = raw ^ self.description().dynamic_tag;
        if untagged >> ID_BITS == 0 {
            return untagged as u32;
        }
        match self {
            Abi::Standard => NO_ID,
            Abi::Mpich if raw == self.encode(null) => null,
            Abi::Mpich => MPICH_INDEX.find(raw, self),
            Abi::OpenMpi => OPEN_MPI_INDEX.find(raw, self),
        }
    }
}

const SLOTS: usize = 512;

/// A hash table with linear probing, from what C sees of a predefined handle to its number. It is filled at run time,
/// because the loader moves Open MPI's objects into the executable.
struct PredefinedIndex {
    /// Each is 0, or holds what C sees above the number.
    slots: [AtomicUsize; SLOTS],
    filled: Once,
}

impl PredefinedIndex {
    const fn new() -> PredefinedIndex {
        PredefinedIndex { slots: [const { AtomicUsize::new(0) }; SLOTS], filled: Once::new() }
    }

    #[inline(always)]
    fn find(&self, raw: usize, abi: Abi) -> u32 {
        let entry = self.slots[hash(raw)].load(Relaxed);
        if entry >> PREDEFINED_BITS == raw && entry != 0 {
            (entry % PREDEFINED_IDS) as u32
        } else {
            self.search(raw, abi)
        }
    }

    #[inline(never)]
    fn search(&self, raw: usize, abi: Abi) -> u32 {
        self.filled.call_once(|| self.fill(abi));
        match self.slot_for(raw).load(Relaxed) {
            0 => NO_ID,
            entry => (entry % PREDEFINED_IDS) as u32,
        }
    }

    fn fill(&self, abi: Abi) {
        for named in NAMED_HANDLES {
            let raw = abi.encode(named.id);
            let slot = self.slot_for(raw);
            if raw != 0 && slot.load(Relaxed) == 0 {
                slot.store(raw << PREDEFINED_BITS | named.id as usize, Relaxed);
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

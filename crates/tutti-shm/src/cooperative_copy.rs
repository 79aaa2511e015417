//! Who copies which part of a large message.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use crate::atomic::{AtomicU32, AtomicU64};

/// Divides the chunks of one message between its receiver and, if it has time to help, its sender.
#[cfg_attr(test, derive(Default))]
#[repr(C)]
pub struct CooperativeCopy {
    /// The round in the upper half, so that a late helper finds nothing; chunks left to claim in the lower.
    claims: AtomicU64,
    helped: AtomicU32,
    /// One more than the chunk that the helper claimed but could not copy.
    returned: AtomicU32,
}

impl CooperativeCopy {
    /// Starts a round, whose number is returned. The receiver calls this, once the last round is over.
    pub fn open(&self, chunks: u32) -> u32 {
        let round = ((self.claims.load(Relaxed) >> 32) as u32).wrapping_add(1);
        self.helped.store(0, Relaxed);
        self.returned.store(0, Relaxed);
        self.claims.store(u64::from(round) << 32 | u64::from(chunks), Release);
        round
    }

    /// The index of a chunk that nobody else will copy.
    pub fn claim(&self, round: u32) -> Option<u32> {
        let take = |claims: u64| ((claims >> 32) as u32 == round && claims as u32 > 0).then(|| claims - 1);
        self.claims.fetch_update(AcqRel, Acquire, take).ok().map(|claims| claims as u32 - 1)
    }

    pub fn has_more(&self, round: u32) -> bool {
        let claims = self.claims.load(Relaxed);
        (claims >> 32) as u32 == round && claims as u32 > 0
    }

    /// The helper's report on a chunk. After a failure it must claim no more.
    pub fn report(&self, chunk: u32, copied: bool) {
        if copied {
            self.helped.fetch_add(1, Release); // pairs with the acquire in `helped`
        } else {
            self.returned.store(chunk + 1, Release); // pairs with the acquire in `take_returned`
        }
    }

    /// How many chunks the helper has copied.
    pub fn helped(&self) -> u32 {
        self.helped.load(Acquire) // pairs with the release in `report`
    }

    /// The chunk that the helper gave up on, once.
    pub fn take_returned(&self) -> Option<u32> {
        let chunk = self.returned.load(Acquire).checked_sub(1)?;
        self.returned.store(0, Relaxed);
        Some(chunk)
    }
}

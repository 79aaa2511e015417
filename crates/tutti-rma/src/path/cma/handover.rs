//! Decides who executes a batch: exactly one of its target and its origin. The model compiles this file against loom.
//!
//! Each word has one usual writer and a cache line of its own, so a round trip moves no more lines than a message and
//! its answer would.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::atomic::AtomicU64;

/// The words of one mailbox, which start as zeroes.
#[derive(Clone, Copy)]
pub(super) struct Handover<'a> {
    /// Not zero while an origin uses the mailbox.
    pub owner: &'a AtomicU64,
    /// The last offer.
    pub offer: &'a AtomicU64,
    /// The serial number of the last offer that has been claimed or withdrawn.
    pub claim: &'a AtomicU64,
    /// The serial number of the last offer that the target has answered, and below that its status.
    pub reply: &'a AtomicU64,
}

#[derive(Clone, Copy)]
pub(super) struct Offer {
    serial: u32,
    pub is_atomic: bool,
}

/// For an origin.
impl Handover<'_> {
    /// On success, the origin may write the batch, and must then offer it.
    #[inline]
    pub fn try_acquire(self) -> bool {
        // Pairs with the release in `release`.
        self.owner.compare_exchange(0, 1, Acquire, Relaxed).is_ok()
    }

    #[inline]
    pub fn offer(self, is_atomic: bool) -> Offer {
        let serial = high(self.offer.load(Relaxed)).wrapping_add(1);
        self.offer.store(join(serial, is_atomic.into()), Release); // pairs with the acquire in `pending`
        Offer { serial, is_atomic }
    }

    #[inline]
    pub fn status(self, offer: Offer) -> Option<u32> {
        let reply = self.reply.load(Acquire);
        (high(reply) == offer.serial).then_some(reply as u32)
    }

    /// Fails if the target has claimed the offer, which it will then answer.
    pub fn withdraw(self, offer: Offer) -> bool {
        let is_withdrawn = self.claim(offer);
        if is_withdrawn {
            // Or an old reply would fit again when the serial numbers wrap.
            self.reply.store(join(offer.serial, 0), Relaxed);
        }
        is_withdrawn
    }

    /// Follows a status or a withdrawal.
    #[inline]
    pub fn release(self) {
        self.owner.store(0, Release);
    }
}

/// For the target.
impl Handover<'_> {
    #[inline]
    pub fn pending(self) -> Option<Offer> {
        let offer = self.offer.load(Acquire);
        let serial = high(offer);
        (self.claim.load(Relaxed) != serial.into()).then_some(Offer { serial, is_atomic: offer as u32 != 0 })
    }

    /// On success, the batch may be read, and must then be answered.
    #[inline]
    pub fn claim(self, offer: Offer) -> bool {
        self.claim.compare_exchange(offer.serial.wrapping_sub(1).into(), offer.serial.into(), Relaxed, Relaxed).is_ok()
    }

    #[inline]
    pub fn answer(self, offer: Offer, status: u32) {
        self.reply.store(join(offer.serial, status), Release); // pairs with the acquire in `status`
    }
}

fn join(high: u32, low: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

fn high(word: u64) -> u32 {
    (word >> 32) as u32
}

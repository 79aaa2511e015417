//! Where the origins of a host offer batches to a target. They lie beside its lock words.
//!
//! A short batch and its results travel in the same cache lines as the offer and the reply. A longer one stays in its
//! origin's heap.

use std::sync::atomic::AtomicU64;

use tutti_mem::{Overlaid, Region, Span};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::handover::{Handover, Offer};
use crate::batch::{Batch, Refusal, execute};
use crate::memory::{Control, Directory};

const WORD: usize = size_of::<u64>();
/// Processors fetch cache lines in pairs.
const SPACING: usize = 128;
const MAILBOX_BYTES: usize = 4 * SPACING;
const MAILBOXES: usize = (Control::BYTES_WITH_MAILBOXES - Control::BYTES) / MAILBOX_BYTES;

// Where the words of a handover are.
const OWNER: usize = 0;
const OFFER: usize = SPACING;
const CLAIM: usize = 2 * SPACING;
const REPLY: usize = 3 * SPACING;

const SIZES: usize = OFFER + WORD;
/// The records, or else their [`Location`].
const BODY: usize = SIZES + size_of::<Sizes>();
const RESULTS: usize = REPLY + WORD;

/// A status besides those of [`Refusal`]: the target cannot map the batch, and has done nothing.
const DECLINED: u32 = u32::MAX;

pub(crate) struct Mailboxes {
    words: Overlaid<AtomicU64>,
    memory: Region,
}

#[derive(Clone, Copy, Default, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Sizes {
    records: u32,
    results: u32,
}

#[derive(Default, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Location {
    address: u64,
    /// The origin's, in the window.
    rank: u64,
}

/// A batch that is on offer. It must end in [`Mailboxes::collect`] or [`Mailboxes::withdraw`].
#[derive(Clone, Copy)]
pub(super) struct Ticket {
    index: usize,
    offer: Offer,
}

pub(super) enum Reply {
    Executed(Result<(), Refusal>),
    Declined,
}

impl Sizes {
    #[inline]
    fn of(batch: &Batch) -> Sizes {
        Sizes { records: batch.records().len() as u32, results: batch.results_len() as u32 }
    }

    #[inline]
    fn fit_in_mailbox(self) -> bool {
        self.records as usize <= CLAIM - BODY && self.results as usize <= MAILBOX_BYTES - RESULTS
    }
}

impl Mailboxes {
    pub fn of(control: &Control) -> Option<Mailboxes> {
        let memory = control.mailboxes();
        (memory.len() == MAILBOXES * MAILBOX_BYTES).then(|| Mailboxes { words: Overlaid::new(memory.clone()), memory })
    }

    #[inline(always)]
    fn handover(&self, index: usize) -> Handover<'_> {
        let words = &self.words[index * MAILBOX_BYTES / WORD..][..MAILBOX_BYTES / WORD];
        let word = |offset: usize| &words[offset / WORD];
        Handover { owner: word(OWNER), offer: word(OFFER), claim: word(CLAIM), reply: word(REPLY) }
    }

    #[inline(always)]
    fn bytes(&self, index: usize) -> Span<'_> {
        self.memory.span().slice(index * MAILBOX_BYTES, MAILBOX_BYTES)
    }
}

/// For an origin.
impl Mailboxes {
    /// `None` if other origins have all mailboxes.
    #[inline]
    pub(super) fn offer(&self, batch: &Batch, own_rank: u32) -> Option<Ticket> {
        let mut indices = (0..MAILBOXES).map(|step| (own_rank as usize + step) % MAILBOXES);
        let index = indices.find(|index| self.handover(*index).try_acquire())?;
        let bytes = self.bytes(index);
        let sizes = Sizes::of(batch);
        bytes.write(SIZES, sizes.as_bytes());
        if sizes.fit_in_mailbox() {
            bytes.slice(BODY, sizes.records as usize).copy_from(batch.records());
        } else {
            let location = Location { address: batch.records().as_ptr().addr() as u64, rank: own_rank.into() };
            bytes.write(BODY, location.as_bytes());
        }
        Some(Ticket { index, offer: self.handover(index).offer(batch.is_atomic()) })
    }

    /// Once the target has answered, this leaves the results in the batch.
    #[inline]
    pub(super) fn collect(&self, ticket: Ticket, batch: &mut Batch) -> Option<Reply> {
        let handover = self.handover(ticket.index);
        let status = handover.status(ticket.offer)?;
        if batch.results_len() > 0 && Sizes::of(batch).fit_in_mailbox() {
            let (_, results) = batch.records_and_results();
            results.copy_from(self.bytes(ticket.index).view().slice(RESULTS, results.len()));
        }
        handover.release();
        Some(if status == DECLINED { Reply::Declined } else { Reply::Executed(Refusal::decode(status)) })
    }

    /// Fails if the target is at work on the batch.
    pub(super) fn withdraw(&self, ticket: Ticket) -> bool {
        let handover = self.handover(ticket.index);
        let is_withdrawn = handover.withdraw(ticket.offer);
        if is_withdrawn {
            handover.release();
        }
        is_withdrawn
    }
}

/// For the target.
impl Mailboxes {
    /// Executes what is on offer, and says whether there was anything.
    #[inline]
    pub fn serve(&self, directory: &Directory) -> bool {
        let mut has_served = false;
        for index in 0..MAILBOXES {
            if let Some(offer) = self.handover(index).pending() {
                has_served |= self.take(index, offer, directory);
            }
        }
        has_served
    }

    #[inline(never)]
    fn take(&self, index: usize, offer: Offer, directory: &Directory) -> bool {
        let atomics = if offer.is_atomic { directory.control.locks.try_lock_atomics() } else { None };
        let handover = self.handover(index);
        if offer.is_atomic && atomics.is_none() || !handover.claim(offer) {
            return false;
        }
        let status = self.execute(self.bytes(index), directory).map_or(DECLINED, Refusal::encode);
        drop(atomics);
        handover.answer(offer, status);
        true
    }

    fn execute(&self, bytes: Span, directory: &Directory) -> Option<Result<(), Refusal>> {
        let mut sizes = Sizes::default();
        bytes.view().read(SIZES, sizes.as_mut_bytes());
        let records_len = sizes.records as usize;
        let results_len = sizes.results as usize;
        if sizes.fit_in_mailbox() {
            let records = bytes.view().slice(BODY, records_len);
            return Some(execute(records, bytes.slice(RESULTS, results_len), &directory.exposed));
        }
        let mut location = Location::default();
        bytes.view().read(BODY, location.as_mut_bytes());
        let rank = u32::try_from(location.rank).ok().filter(|rank| *rank < directory.group.size())?;
        let batch = directory.heap_of(rank)?.attach(location.address, records_len + results_len)?;
        let results = batch.span().slice(records_len, results_len);
        Some(execute(batch.view().slice(0, records_len), results, &directory.exposed))
    }
}

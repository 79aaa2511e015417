//! One target as an origin sees it, and how the origin works on its memory by peer copies.

use std::io;
use std::sync::atomic::{AtomicBool, AtomicU8};

use tutti_base::Error;
use tutti_datatype::Series;
use tutti_mem::{Region, Span};
use tutti_shm::{ControlBlock, Notification, PeerMemory, PeerRun};
use tutti_sys::Lock;

use super::mailbox::Mailboxes;
use crate::batch::{Batch, Record, Records, Refusal};
use crate::lock::AtomicsGuard;
use crate::memory::{AttachmentCache, Control, Directory};
use crate::op::Action;

pub(crate) struct CmaTarget {
    pub control: Control,
    pub(super) rank: u32,
    pub(super) mailboxes: Option<Mailboxes>,
    pub(super) notification: Notification,
    /// How many cheap batches will not be offered, since the last went unanswered.
    pub(super) offers_to_skip: AtomicU8,
    /// How many it will be if the next goes unanswered.
    pub(super) next_skip: AtomicU8,
    /// The kernel has refused a copy, so messages have taken over.
    pub(super) is_forbidden: AtomicBool,
    memory: PeerMemory,
    /// The address of offset zero.
    base: u64,
    /// In a dynamic window.
    attachments: Option<Lock<AttachmentCache>>,
}

/// Why copies have not been made.
pub(super) enum Failure {
    /// Some access was wrong, and all others have been made.
    Refused(Refusal),
    /// The kernel allows no copies with the target, or that has attached memory of a device.
    Forbidden,
    /// This process's device has not taken the results.
    Device(Error),
}

impl From<io::Error> for Failure {
    fn from(cause: io::Error) -> Failure {
        let is_bad_address = cause.raw_os_error() == Some(rustix::io::Errno::FAULT.raw_os_error());
        if is_bad_address { Failure::Refused(Refusal::OutOfRange) } else { Failure::Forbidden }
    }
}

impl CmaTarget {
    pub fn new(directory: &Directory, rank: u32, control: Control, memory: PeerMemory) -> CmaTarget {
        let part = &directory.parts[rank as usize];
        CmaTarget {
            rank,
            mailboxes: Mailboxes::of(&control),
            control,
            notification: Notification::new(part.notification.into()),
            offers_to_skip: 0.into(),
            next_skip: 0.into(),
            is_forbidden: false.into(),
            memory,
            base: part.address,
            attachments: directory.is_dynamic().then(Lock::default),
        }
    }

    #[inline]
    pub(super) fn control_block(&self) -> &ControlBlock {
        self.memory.heap().control_block()
    }

    /// Whether the target has attached or detached memory since [`CmaTarget::learn_attachments`].
    pub(super) fn has_new_attachments(&self) -> bool {
        self.attachments.as_ref().is_some_and(|cache| !cache.lock().is_current(&self.control))
    }

    pub(super) fn learn_attachments(&self, _atomics: &AtomicsGuard) -> Result<(), Failure> {
        if let Some(cache) = self.attachments.as_ref().filter(|_| self.has_new_attachments()) {
            cache.lock().update(&self.control, |address, into| self.memory.read(address, into))?;
        }
        Ok(())
    }

    /// A put from `local`, or a get into it.
    pub(super) fn copy(&self, action: Action, offset: isize, local: Span) -> Result<(), Failure> {
        if !self.covers(Series { offset, len: local.len(), count: 1, stride: 0 }) {
            return Err(Failure::Refused(Refusal::OutOfRange));
        }
        let address = self.base.wrapping_add_signed(offset as i64);
        Ok(if action == Action::Put {
            self.memory.write(address, local.view())
        } else {
            self.memory.read(address, local)
        }?)
    }

    /// Executes a batch and empties it. If copies are forbidden, it keeps the records that are left. The caller holds
    /// the atomics lock, if the batch needs it.
    pub(super) fn execute(&self, batch: &mut Batch) -> Result<(), Failure> {
        let (records, results) = batch.records_and_results();
        let mut records = Records::new(records);
        let mut outcome = Ok(());
        let mut fetched = 0;
        while records.remaining() > 0 {
            let remaining = records.remaining();
            let group = self.next_group(&mut records);
            let results_len = group.iter().map(Record::results_len).sum();
            match self.execute_group(&group, results.slice(fetched, results_len)) {
                Err(Failure::Forbidden) => {
                    batch.finish_all_but(remaining, fetched).map_err(Failure::Device)?;
                    return Err(Failure::Forbidden);
                }
                done => outcome = outcome.and(done),
            }
            fetched += results_len;
        }
        batch.finish().map_err(Failure::Device)?;
        outcome
    }

    /// As many records as can share one read and one write. One that is out of range comes alone.
    fn next_group<'a>(&self, records: &mut Records<'a>) -> Vec<Record<'a>> {
        let mut group: Vec<Record> = Vec::new();
        while let Some(Ok(record)) = records.clone().next() {
            let is_in_range = record.series().all(|series| self.covers(series));
            if group.last().is_some_and(|last| !is_in_range || !can_share_copies(last, &record)) {
                break;
            }
            records.next();
            group.push(record);
            if !is_in_range {
                break;
            }
        }
        group
    }

    fn execute_group(&self, group: &[Record], results: Span) -> Result<(), Failure> {
        let action = group[0].action;
        if !group[0].series().all(|series| self.covers(series)) {
            return Err(Failure::Refused(Refusal::OutOfRange));
        }
        let runs_of = |series: Series| {
            let address = |offset: isize| self.base.wrapping_add_signed(offset as i64);
            series.offsets().map(move |offset| PeerRun { address: address(offset), len: series.len })
        };
        let runs = || group.iter().flat_map(Record::series).flat_map(runs_of);
        if action.operands() == 0 {
            return Ok(self.memory.gather(runs(), results)?);
        }
        let values = Region::scratch(group.iter().map(|record| record.len).sum());
        if action != Action::Put {
            self.memory.gather(runs(), values.span())?;
        }
        let mut position = 0;
        let mut fetched = 0;
        for record in group {
            let reducer = record.reducer().map_err(Failure::Refused)?;
            let own_results = results.slice(fetched, record.results_len());
            record.apply(0, values.span().slice(position, record.len), own_results, reducer.as_ref());
            position += record.len;
            fetched += record.results_len();
        }
        Ok(self.memory.scatter(runs(), values.view())?)
    }

    /// Accesses to a window of fixed size have been checked when they were made.
    fn covers(&self, series: Series) -> bool {
        let Some(cache) = &self.attachments else { return true };
        let cache = cache.lock();
        series.offsets().all(|address| cache.covers(address as usize, series.len))
    }
}

/// An update must see the one before it, so those share copies only if they cannot overlap.
fn can_share_copies(last: &Record, next: &Record) -> bool {
    let is_update = next.action.is_atomic() && next.action.operands() > 0;
    let lies_beyond = last.is_contiguous() && next.is_contiguous() && next.offset >= last.offset + last.len as isize;
    last.action == next.action && (!is_update || lies_beyond)
}

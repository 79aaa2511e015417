//! The locks of a window within one host, which lie in shared memory.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

use tutti_base::Result;
use tutti_core::{Comm, until};
use tutti_mem::{Region, Shared, overlay};
use tutti_shm::{ControlBlock, Notifications};

use crate::LockKind;

/// Keeps ranks' words and memories in different cache lines.
pub(crate) const SPACING: usize = 128;
/// The other bits of a lock count its shared holders.
const EXCLUSIVE: u64 = 1 << 63;

// A rank's words.
const LOCK: usize = 0;
const WAITERS: usize = 1;
const ATOMICS: usize = 2;

pub(crate) struct Ledger {
    words: Region,
    members: Vec<(Shared<ControlBlock>, Notifications)>,
}

/// While it lives, nobody else makes an atomic access to one rank's memory.
pub(crate) struct Turn<'a>(&'a AtomicU64);

/// A rank's station, and how it knocks at others.
pub(crate) fn member(comm: &Comm, rank: u32) -> (Shared<ControlBlock>, Notifications) {
    let site = &comm.runtime().process;
    let index = site.map.local_index(comm.group().process(rank).rank());
    (site.engine.config().segment.control_block(index), Notifications::of(index))
}

impl Ledger {
    /// The shared memory that so many ranks need.
    pub fn bytes(ranks: usize) -> usize {
        (ranks * SPACING).next_multiple_of(4096)
    }

    pub fn new(comm: &Comm, words: Region) -> Ledger {
        Ledger { words, members: (0..comm.size()).map(|rank| member(comm, rank)).collect() }
    }

    pub fn ranks(&self) -> u32 {
        self.members.len() as u32
    }

    pub fn station(&self, rank: u32) -> &ControlBlock {
        &self.members[rank as usize].0
    }

    pub fn knock_of(&self, rank: u32) -> Notifications {
        self.members[rank as usize].1
    }

    #[inline(always)]
    fn word(&self, rank: u32, index: usize) -> &AtomicU64 {
        overlay(self.words.span().slice(rank as usize * SPACING + index * 8, 8))
    }

    pub fn lock(&self, comm: &Comm, rank: u32, kind: LockKind) -> Result {
        let take = |lock: u64| match kind {
            LockKind::Exclusive => (lock == 0).then_some(EXCLUSIVE),
            LockKind::Shared => (lock & EXCLUSIVE == 0).then_some(lock + 1),
        };
        let attempt = || self.word(rank, LOCK).fetch_update(SeqCst, SeqCst, take).ok().map(|_| Ok(()));
        attempt().unwrap_or_else(|| {
            self.word(rank, WAITERS).fetch_add(1, SeqCst);
            let taken = comm.block_on(until(attempt));
            self.word(rank, WAITERS).fetch_sub(1, SeqCst);
            taken
        })
    }

    pub fn unlock(&self, rank: u32, kind: LockKind) {
        self.word(rank, LOCK).fetch_sub(if kind == LockKind::Exclusive { EXCLUSIVE } else { 1 }, SeqCst);
        if self.word(rank, WAITERS).load(SeqCst) > 0 {
            self.members.iter().for_each(|(station, _)| station.doorbell.ring());
            // Otherwise a rank that locks in a loop would starve those that must be woken first.
            std::thread::yield_now();
        }
    }

    #[inline(always)]
    pub fn try_turn(&self, rank: u32) -> Option<Turn<'_>> {
        let word = self.word(rank, ATOMICS);
        word.compare_exchange(0, 1, Acquire, Relaxed).ok().map(|_| Turn(word))
    }

    #[inline(always)]
    pub fn turn(&self, comm: &Comm, rank: u32) -> Result<Turn<'_>> {
        self.try_turn(rank).map_or_else(|| self.wait_for_turn(comm, rank), Ok)
    }

    #[cold]
    fn wait_for_turn(&self, comm: &Comm, rank: u32) -> Result<Turn<'_>> {
        comm.block_on(until(|| self.try_turn(rank).map(Ok)))
    }
}

impl Drop for Turn<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.store(0, Release);
    }
}

//! What a rank shares with the origins of its host, besides its data.

use std::sync::atomic::AtomicU64;

use tutti_mem::{Region, overlay};
use tutti_shm::{Flag, PublishedWord};

use crate::lock::LockWords;

// What follows the lock words.
const LOG_WORDS: usize = LockWords::BYTES;
const IS_ABANDONED: usize = LOG_WORDS + 4 * size_of::<u64>();

pub(crate) struct Control {
    pub locks: LockWords,
    memory: Region,
}

/// Where the log of a dynamic window's attachments is. They change only under the atomics lock.
pub(crate) struct LogWords<'a> {
    /// How many attaches and detaches there have been. Only this is read without the lock.
    pub changes: &'a PublishedWord,
    /// How many times the log has been written anew.
    pub generation: &'a AtomicU64,
    pub address: &'a AtomicU64,
    pub entries: &'a AtomicU64,
}

impl Control {
    pub const BYTES: usize = 512;
    /// With mailboxes, which only memory that cannot be mapped needs.
    pub const BYTES_WITH_MAILBOXES: usize = 4096;

    /// It starts as zeroes.
    pub fn new(memory: Region) -> Control {
        Control { locks: LockWords::new(&memory), memory }
    }

    pub fn memory(&self) -> &Region {
        &self.memory
    }

    pub fn mailboxes(&self) -> Region {
        self.memory.slice(Control::BYTES, self.memory.len() - Control::BYTES)
    }

    pub fn log_words(&self) -> LogWords<'_> {
        let word = |index: usize| self.memory.span().slice(LOG_WORDS + index * size_of::<u64>(), size_of::<u64>());
        LogWords {
            changes: overlay(word(0)),
            generation: overlay(word(1)),
            address: overlay(word(2)),
            entries: overlay(word(3)),
        }
    }

    /// Says that the rank has dropped the window without closing it, and makes no more accesses.
    pub fn abandon(&self) {
        self.abandoned().set();
    }

    pub fn is_abandoned(&self) -> bool {
        self.abandoned().is_set()
    }

    fn abandoned(&self) -> &Flag {
        overlay(self.memory.span().slice(IS_ABANDONED, size_of::<Flag>()))
    }
}

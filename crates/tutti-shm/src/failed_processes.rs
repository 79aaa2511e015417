//! The launcher's list of the processes that have failed, in a job that goes on without them.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use tutti_base::ProcessId;
use tutti_mem::Shareable;

use crate::atomic::{AtomicU32, AtomicU64};

#[repr(C)]
pub struct FailedProcesses {
    count: AtomicU32,
    list: [AtomicU64; FailedProcesses::MOST],
}

// SAFETY: all fields are integer atomics.
unsafe impl Shareable for FailedProcesses {}

impl FailedProcesses {
    pub const MOST: usize = 4096;

    /// Only the host's agent calls this, and at most [`FailedProcesses::MOST`] times.
    pub fn add(&self, process: ProcessId) {
        let count = self.count.load(Relaxed);
        self.list[count as usize].store(process.to_bits(), Relaxed);
        self.count.store(count + 1, Release); // pairs with the acquire in `after`
    }

    #[inline]
    pub fn any(&self) -> bool {
        self.count.load(Relaxed) > 0
    }

    /// Those that follow the first `known`.
    pub fn after(&self, known: usize) -> impl Iterator<Item = ProcessId> {
        let list = self.list.iter().take(self.count.load(Acquire) as usize).skip(known);
        list.map(|entry| ProcessId::from_bits(entry.load(Relaxed)))
    }
}

#[cfg(test)]
impl Default for FailedProcesses {
    fn default() -> FailedProcesses {
        FailedProcesses { count: AtomicU32::default(), list: std::array::from_fn(|_| AtomicU64::default()) }
    }
}

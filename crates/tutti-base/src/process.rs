//! Names for jobs and their processes.

use std::fmt;

use crate::random::random_bytes;

const RANK_BITS: u32 = 24;

/// The processes that one launch started. It is 40 random bits, so jobs need not agree on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct JobId(u64);

/// A process of any job: the job, and the rank in that job's `MPI_COMM_WORLD`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ProcessId(u64);

impl JobId {
    /// The most ranks that one job can have.
    pub const MAX_RANKS: u32 = 1 << RANK_BITS;

    pub fn random() -> JobId {
        JobId::from_bits(u64::from_ne_bytes(random_bytes()))
    }

    /// Keeps the low 40 bits, and never gives zero.
    pub fn from_bits(bits: u64) -> JobId {
        JobId((bits & (u64::MAX >> RANK_BITS)).max(1))
    }

    pub fn to_bits(self) -> u64 {
        self.0
    }

    #[inline]
    pub fn process(self, rank: u32) -> ProcessId {
        debug_assert!(rank < JobId::MAX_RANKS);
        ProcessId(self.0 << RANK_BITS | u64::from(rank))
    }
}

impl ProcessId {
    #[inline]
    pub fn job(self) -> JobId {
        JobId(self.0 >> RANK_BITS)
    }

    #[inline]
    pub fn rank(self) -> u32 {
        self.0 as u32 % JobId::MAX_RANKS
    }

    /// Consecutive ranks of a job have consecutive values, and none is zero.
    #[inline]
    pub fn to_bits(self) -> u64 {
        self.0
    }

    #[inline]
    pub fn from_bits(bits: u64) -> ProcessId {
        ProcessId(bits)
    }
}

impl fmt::Display for JobId {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:010x}", self.0)
    }
}

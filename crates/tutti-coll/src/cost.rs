//! The model by which algorithms are compared. Only the ratios of its times matter.

use crate::args::Kind;

/// In nanoseconds, as all times here.
pub(crate) const COPY_PER_BYTE: f64 = 0.05;
pub(crate) const REDUCE_PER_BYTE: f64 = 0.07;

/// What messages cost between the ranks of a group.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Model {
    /// Of a round, however many messages a rank sends in it.
    pub(crate) latency: f64,
    pub(crate) per_message: f64,
    pub(crate) per_byte: f64,
}

impl Model {
    pub(crate) const HOST: Model = Model { latency: 250.0, per_message: 100.0, per_byte: 0.1 };
    /// Between TCP and RDMA.
    pub(crate) const NETWORK: Model = Model { latency: 4000.0, per_message: 2000.0, per_byte: 0.3 };
}

/// A call, in the terms in which algorithms state their costs.
#[derive(Clone, Copy)]
pub(crate) struct Estimate {
    pub(crate) model: Model,
    pub(crate) kind: Kind,
    pub(crate) ranks: u32,
    /// The bytes of the vector, or of all blocks together.
    pub(crate) bytes: f64,
}

impl Estimate {
    pub(crate) fn others(&self) -> f64 {
        f64::from(self.ranks - 1)
    }

    /// The logarithm of the number of ranks, rounded up.
    pub(crate) fn depth(&self) -> f64 {
        f64::from(self.ranks.next_power_of_two().ilog2())
    }

    /// All bytes but one rank's share.
    pub(crate) fn foreign_bytes(&self) -> f64 {
        self.bytes - self.bytes / f64::from(self.ranks)
    }

    /// So many rounds, in all of which together a rank sends so many messages and bytes.
    pub(crate) fn transfer(&self, rounds: f64, messages: f64, bytes: f64) -> f64 {
        rounds * self.model.latency + messages * self.model.per_message + bytes * self.model.per_byte
    }

    /// So many rounds of one message each.
    pub(crate) fn rounds(&self, rounds: f64, bytes: f64) -> f64 {
        self.transfer(rounds, rounds, bytes)
    }

    pub(crate) fn copy(&self, bytes: f64) -> f64 {
        bytes * COPY_PER_BYTE
    }

    pub(crate) fn reduce(&self, bytes: f64) -> f64 {
        bytes * REDUCE_PER_BYTE
    }
}

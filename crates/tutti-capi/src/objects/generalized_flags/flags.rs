//! The model compiles this file against loom.

use std::sync::atomic::Ordering::{AcqRel, Acquire};

use tutti_base::{Result, ensure};

use super::atomic::AtomicU8;

/// Which of `MPI_Grequest_complete` and `MPI_Request_free` have been called. The second of them ends the request, so
/// the first must not touch it once it has set its flag.
#[derive(Default)]
pub struct GeneralizedFlags(AtomicU8);

impl GeneralizedFlags {
    const COMPLETED: u8 = 1;
    const FREED: u8 = 2;

    pub fn is_complete(&self) -> bool {
        self.0.load(Acquire) & Self::COMPLETED != 0
    }

    /// Says whether the caller must end the request.
    pub fn mark_complete(&self) -> Result<bool> {
        let before = self.0.fetch_or(Self::COMPLETED, AcqRel);
        ensure!(before & Self::COMPLETED == 0, Request, "the request is complete already");
        Ok(before & Self::FREED != 0)
    }

    /// Says whether the caller must end the request.
    pub fn mark_freed(&self) -> Result<bool> {
        let before = self.0.fetch_or(Self::FREED, AcqRel);
        ensure!(before & Self::FREED == 0, Request, "the request has been freed already");
        Ok(before & Self::COMPLETED != 0)
    }
}

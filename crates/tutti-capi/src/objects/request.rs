//! Requests and matched messages.

use std::sync::Arc;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::{AcqRel, Acquire};
use std::task::Poll;

use tutti_core::{Comm, Message, Outcome, PartitionedReceive, PartitionedSend, Request};
use tutti_sys::Lock;

use crate::instrument::check::Audit;
use crate::prelude::callback::{CancelRequest, FreeRequest, QueryRequest};
use crate::prelude::*;
use crate::table::RESERVED_ID;

/// The handle of every send that is complete at once, which therefore needs no object.
pub const DONE: Handle<kind::Request> = Handle::new(RESERVED_ID);

/// The source in the outcome of a receive from `MPI_PROC_NULL`.
const NO_SOURCE: u32 = u32::MAX;

pub struct RequestObject {
    pub active: Lock<Option<Active>>,
    pub nature: Option<Box<Nature>>,
    pub owner: Owner,
    /// It may be neither cancelled nor freed while active.
    pub is_collective: bool,
}

/// An operation, and what `--check` knows of it.
pub struct Active(pub Request, pub Option<Box<Audit>>);

pub type Starter = Box<dyn Fn() -> Result<Active> + Send + Sync>;

/// What makes a request more than one operation.
pub enum Nature {
    Persistent(Starter),
    PartitionedSend(Starter, Option<Arc<PartitionedSend>>),
    PartitionedReceive(Starter, Option<Arc<PartitionedReceive>>),
    Generalized(Generalized),
}

pub struct Generalized {
    pub query: Option<QueryRequest>,
    pub free: Option<FreeRequest>,
    pub cancel: Option<CancelRequest>,
    pub state: Pointer,
    pub milestones: Milestones,
}

/// Which of `MPI_Grequest_complete` and `MPI_Request_free` have been called. The second of them ends the request, so
/// the first must not touch it once it has left its mark.
#[derive(Default)]
pub struct Milestones(AtomicU8);

impl Milestones {
    const COMPLETED: u8 = 1;
    const FREED: u8 = 2;

    pub fn is_complete(&self) -> bool {
        self.0.load(Acquire) & Milestones::COMPLETED != 0
    }

    /// Says whether the caller must end the request.
    pub fn complete(&self) -> Result<bool> {
        let before = self.0.fetch_or(Milestones::COMPLETED, AcqRel);
        ensure!(before & Milestones::COMPLETED == 0, Request, "the request is complete already");
        Ok(before & Milestones::FREED != 0)
    }

    /// Says whether the caller must end the request.
    pub fn free(&self) -> Result<bool> {
        let before = self.0.fetch_or(Milestones::FREED, AcqRel);
        ensure!(before & Milestones::FREED == 0, Request, "the request has been freed already");
        Ok(before & Milestones::COMPLETED != 0)
    }
}

pub enum Progress {
    Inactive,
    Pending,
    Complete(Outcome),
}

impl Object for RequestObject {
    table_of!(RequestObject, Request);
}

impl From<Request> for Active {
    #[inline(always)]
    fn from(request: Request) -> Active {
        Active(request, None)
    }
}

impl Active {
    #[inline(always)]
    pub fn test(&mut self) -> Option<Outcome> {
        match &mut self.1 {
            None => self.0.test(),
            Some(audit) => audit.test(&mut self.0),
        }
    }
}

impl RequestObject {
    #[inline(always)]
    pub fn new(active: impl Into<Active>, owner: impl Into<Owner>) -> RequestObject {
        RequestObject {
            active: Lock::short_lived(Some(active.into())),
            nature: None,
            owner: owner.into(),
            is_collective: false,
        }
    }

    pub fn inactive(nature: Nature, owner: impl Into<Owner>) -> RequestObject {
        RequestObject {
            active: Lock::short_lived(None),
            nature: Some(Box::new(nature)),
            owner: owner.into(),
            is_collective: false,
        }
    }

    #[inline(always)]
    pub fn collective(self) -> RequestObject {
        RequestObject { is_collective: true, ..self }
    }

    /// As [`Request::conclude`], if this is nothing more than a request. With an outcome, there is nothing left to drop.
    #[inline(always)]
    pub fn conclude(&self) -> Option<Poll<Outcome>> {
        match (&self.nature, &mut *self.active.lock()) {
            (None, Some(Active(request, None))) => request.conclude(),
            _ => None,
        }
    }

    /// As [`Request::is_idle_poll`].
    #[inline(always)]
    pub fn is_idle_poll(&self) -> bool {
        matches!(self.active.lock_if_own().as_deref(), Some(Some(Active(request, None))) if request.is_idle_poll())
    }

    pub fn progress(&self) -> Progress {
        match (&mut *self.active.lock(), self.generalized()) {
            (Some(active), _) => active.test().map_or(Progress::Pending, Progress::Complete),
            (None, Some(it)) if it.milestones.is_complete() => Progress::Complete(Outcome::default()),
            (None, Some(_)) => Progress::Pending,
            (None, None) => Progress::Inactive,
        }
    }

    #[inline(always)]
    pub fn generalized(&self) -> Option<&Generalized> {
        if let Nature::Generalized(it) = self.nature.as_deref()? { Some(it) } else { None }
    }

    #[inline(always)]
    pub fn starter(&self) -> Option<&Starter> {
        match self.nature.as_deref()? {
            Nature::Persistent(start) | Nature::PartitionedSend(start, _) | Nature::PartitionedReceive(start, _) => {
                Some(start)
            }
            Nature::Generalized(_) => None,
        }
    }
}

/// What a receive from `MPI_PROC_NULL` gives.
pub fn nothing_received() -> Outcome {
    Outcome { source: NO_SOURCE, ..Outcome::default() }
}

impl Status {
    #[inline(always)]
    pub fn describe(self, outcome: &Outcome) {
        match outcome.source {
            NO_SOURCE => self.fill(constant::PROC_NULL.get(), constant::ANY_TAG.get(), 0, false),
            source => self.fill(source as i32, outcome.tag as i32, outcome.len, outcome.cancelled),
        }
    }

    #[inline(always)]
    pub fn clear(self) {
        self.fill(constant::ANY_SOURCE.get(), constant::ANY_TAG.get(), 0, false);
    }
}

/// Ends a blocking call that has a status.
#[inline(always)]
pub fn report(outcome: Outcome, status: Option<Status>) -> Result {
    status.inspect(|status| status.describe(&outcome));
    outcome.error.map_or(Ok(()), Err)
}

pub struct MessageObject {
    pub message: Message,
    pub comm: Arc<Comm>,
    pub owner: Handle<kind::Comm>,
}

impl Object for MessageObject {
    table_of!(MessageObject, Message);
}

//! Requests and matched messages.

use std::sync::Arc;
use std::task::Poll;

use tutti_base::Result;
use tutti_core::{Comm, Info, Message, Outcome, PartitionedReceive, PartitionedSend, Request};
use tutti_sys::Lock;

use super::generalized_flags::GeneralizedFlags;
use crate::argument::callback::{CancelRequest, FreeRequest, QueryRequest};
use crate::argument::{Out, Pointer, Status};
use crate::constant;
use crate::failure::Owner;
use crate::handle::{Handle, Object, RESERVED_ID, kind, table_of};

/// The handle of every send that is complete at once, which therefore needs no object.
pub const COMPLETED_SEND: Handle<kind::Request> = Handle::new(RESERVED_ID);

/// The source in the outcome of a receive from `MPI_PROC_NULL`.
const NO_SOURCE: u32 = u32::MAX;

pub struct RequestObject {
    /// `None` while the request is inactive, and in a generalized one.
    pub operation: Lock<Option<Request>>,
    /// `None` in a plain request, which is one operation and nothing more.
    pub kind: Option<Box<RequestKind>>,
    pub owner: Owner,
    /// A collective or one-sided request cannot be cancelled.
    pub is_cancellable: bool,
}

pub enum RequestKind {
    Persistent(Starter),
    /// In these two, there is no channel if the peer is `MPI_PROC_NULL`.
    PartitionedSend {
        start: Starter,
        channel: Option<Arc<PartitionedSend>>,
    },
    PartitionedReceive {
        start: Starter,
        channel: Option<Arc<PartitionedReceive>>,
    },
    Generalized(Generalized),
}

/// What `MPI_Start` does.
pub type Starter = Box<dyn Fn() -> Result<Request> + Send + Sync>;

pub enum Progress {
    Inactive,
    Pending,
    Complete(Outcome),
}

impl Object for RequestObject {
    table_of!(RequestObject, Request);
}

impl RequestObject {
    #[inline(always)]
    pub fn new(operation: Request, owner: impl Into<Owner>) -> RequestObject {
        RequestObject {
            operation: Lock::short_lived(Some(operation)),
            kind: None,
            owner: owner.into(),
            is_cancellable: true,
        }
    }

    pub fn inactive(kind: RequestKind, owner: impl Into<Owner>) -> RequestObject {
        RequestObject {
            operation: Lock::short_lived(None),
            kind: Some(Box::new(kind)),
            owner: owner.into(),
            is_cancellable: true,
        }
    }

    pub fn persistent(
        start: impl Fn() -> Result<Request> + Send + Sync + 'static,
        owner: impl Into<Owner>,
    ) -> RequestObject {
        RequestObject::inactive(RequestKind::Persistent(Box::new(start)), owner)
    }

    #[inline]
    pub fn uncancellable(self) -> RequestObject {
        RequestObject { is_cancellable: false, ..self }
    }

    /// As [`Request::conclude`], for a plain request. With an outcome, nothing is left to drop.
    #[inline(always)]
    pub fn conclude(&self) -> Option<Poll<Outcome>> {
        if self.kind.is_some() {
            return None;
        }
        self.operation.lock().as_mut()?.conclude()
    }

    /// Whether a test would surely find it pending, and have nothing to do.
    #[inline(always)]
    pub fn is_idle(&self) -> bool {
        match self.operation.lock_if_own().as_deref() {
            Some(Some(request)) => request.is_idle_poll() || request.is_idle_custom_poll(),
            _ => false,
        }
    }

    pub fn progress(&self) -> Progress {
        if let Some(generalized) = self.generalized() {
            return if generalized.flags.is_complete() {
                Progress::Complete(Outcome::default())
            } else {
                Progress::Pending
            };
        }
        match &mut *self.operation.lock() {
            Some(operation) => operation.test().map_or(Progress::Pending, Progress::Complete),
            None => Progress::Inactive,
        }
    }

    /// As [`RequestObject::progress`], with `None` if it is inactive.
    pub fn is_complete(&self) -> Option<bool> {
        match self.progress() {
            Progress::Inactive => None,
            Progress::Pending => Some(false),
            Progress::Complete(_) => Some(true),
        }
    }

    pub fn generalized(&self) -> Option<&Generalized> {
        match self.kind.as_deref()? {
            RequestKind::Generalized(generalized) => Some(generalized),
            _ => None,
        }
    }

    pub fn starter(&self) -> Option<&Starter> {
        match self.kind.as_deref()? {
            RequestKind::Persistent(start)
            | RequestKind::PartitionedSend { start, .. }
            | RequestKind::PartitionedReceive { start, .. } => Some(start),
            RequestKind::Generalized(_) => None,
        }
    }
}

/// A request that the program completes itself.
pub struct Generalized {
    pub query: Option<QueryRequest>,
    pub free: Option<FreeRequest>,
    pub cancel: Option<CancelRequest>,
    pub state: Pointer,
    pub flags: GeneralizedFlags,
}

/// Which form of a collective or one-sided function was called, with the parameters that only that form has.
pub enum Form<'a> {
    Blocking,
    Immediate(Out<'a, RequestObject>),
    Persistent(Info, Out<'a, RequestObject>),
}

/// An operation that is complete, with nothing to report.
pub fn nothing_to_do() -> Request {
    Request::done(Outcome::default())
}

/// What a receive from `MPI_PROC_NULL` gives.
pub fn nothing_received() -> Outcome {
    Outcome { source: NO_SOURCE, ..Outcome::default() }
}

/// Fills in a status, and fails if the operation has.
#[inline(always)]
pub fn report_outcome(outcome: Outcome, status: Option<Status>) -> Result {
    if let Some(status) = status {
        match outcome.source {
            NO_SOURCE => {
                status.fill(constant::PROC_NULL.get(status.abi()), constant::ANY_TAG.get(status.abi()), 0, false)
            }
            source => status.fill(source as i32, outcome.tag as i32, outcome.len, outcome.cancelled),
        }
    }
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

//! The tags on a window's communicator, and the flags of a request.

use zerocopy::{Immutable, IntoBytes, TryFromBytes};

use crate::lock::LockKind;

/// From `MPI_Win_post`.
pub(crate) const POST_TAG: u32 = 0;
/// From `MPI_Win_complete`.
pub(crate) const COMPLETE_TAG: u32 = 1;
pub(super) const REQUEST_TAG: u32 = 2;
/// The data of a long put, which follows its request.
pub(super) const DATA_TAG: u32 = 3;
pub(super) const REPLY_TAG: u32 = 4;
pub(super) const KEYS_TAG: u32 = 5;

/// In the place of flags, it makes a request one for the keys of remote access.
pub(super) const WANTS_KEYS: u32 = u32::MAX;

/// What the target does around a batch, in this order.
#[derive(Clone, Copy, Default, TryFromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub(super) struct Flags {
    pub lock: LockRequest,
    pub unlocks: bool,
    /// The origin has called `MPI_Win_complete`.
    pub completes: bool,
    pub wants_reply: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, TryFromBytes, IntoBytes, Immutable)]
#[repr(u8)]
pub(super) enum LockRequest {
    #[default]
    None,
    Shared,
    Exclusive,
}

impl Flags {
    pub fn encode(self) -> u32 {
        zerocopy::transmute!(self)
    }

    pub fn decode(immediate: u32) -> Option<Flags> {
        Flags::try_read_from_bytes(immediate.as_bytes()).ok()
    }
}

impl LockRequest {
    pub fn of(kind: LockKind) -> LockRequest {
        match kind {
            LockKind::Shared => LockRequest::Shared,
            LockKind::Exclusive => LockRequest::Exclusive,
        }
    }

    pub fn kind(self) -> Option<LockKind> {
        match self {
            LockRequest::None => None,
            LockRequest::Shared => Some(LockKind::Shared),
            LockRequest::Exclusive => Some(LockKind::Exclusive),
        }
    }
}

//! What the protocol keeps, and what it asks of its lane.

use std::collections::VecDeque;
use std::task::Waker;

use rustc_hash::FxHashMap;
use tutti_base::ProcessId;

use super::message::Message;
use crate::envelope::ContextId;
use crate::frame::{Control, Frame, Origin, Rts};
use crate::matcher::{Posted, Unexpected};
use crate::operation::{OperationId, Operations, State};

pub(crate) struct Protocol {
    pub(super) me: ProcessId,
    pub(crate) operations: Operations,
    pub(crate) actions: VecDeque<Action>,
    pub(super) posted: Posted<OperationId>,
    pub(super) unexpected: Unexpected<Message, Option<Origin>>,
    /// The memory that unexpected messages hold.
    pub(crate) unexpected_bytes: usize,
    /// The tasks that wait for an unexpected message in a context.
    pub(super) watchers: FxHashMap<ContextId, Vec<Waker>>,
    /// How many fragments have come.
    pub(crate) fragments: u64,
    /// The send whose RTS went last.
    pub(super) last_announced: Option<OperationId>,
}

/// What the lane must do for the protocol.
pub(crate) enum Action {
    Send(ProcessId, Frame),
    Fetch(Fetch),
    Revoke(ContextId),
}

/// Bring `len` bytes of an announced message into a receive's buffer. It ends in [`Protocol::finish_fetch`] or in
/// [`Protocol::ask_for_pipeline`].
#[derive(Clone, Copy)]
pub(crate) struct Fetch {
    pub(crate) receive: OperationId,
    pub(crate) rts: Rts,
    pub(crate) len: usize,
}

impl Protocol {
    pub(crate) fn new(me: ProcessId) -> Protocol {
        Protocol {
            me,
            operations: Operations::default(),
            actions: VecDeque::new(),
            posted: Posted::new(),
            unexpected: Unexpected::new(),
            unexpected_bytes: 0,
            watchers: FxHashMap::default(),
            fragments: 0,
            last_announced: None,
        }
    }

    pub(crate) fn send_control(&mut self, peer: ProcessId, control: Control) {
        self.actions.push_back(Action::Send(peer, control.encode()));
    }

    pub(super) fn send_fin(&mut self, origin: Origin, cancelled: bool) {
        self.send_control(origin.sender, Control::Fin { send: origin.send, cancelled });
    }

    /// Whether the last send that needed an RTS still waits for its answer.
    pub(crate) fn is_announcing(&mut self) -> bool {
        self.last_announced.is_some_and(|send| matches!(self.operations.state(send), State::Announced { .. }))
    }

    /// How many receives no message has matched.
    #[inline]
    pub(crate) fn posted_receives(&self) -> usize {
        self.posted.len()
    }

    /// Whether a new receive and the next message would have only each other to match.
    #[inline(always)]
    pub(crate) fn has_empty_queues(&self) -> bool {
        self.posted.len() == 0 && self.unexpected.is_empty()
    }
}

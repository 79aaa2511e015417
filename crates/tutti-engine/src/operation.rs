//! The sends and receives that a lane has under way.

use tutti_base::{Error, ProcessId, error};
use tutti_datatype::Buffer;
use tutti_shm::Header;

use crate::Envelope;

/// How an operation ended. All but the last two fields describe the message of a receive.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    pub source: u32,
    pub tag: u32,
    /// The bytes that were stored.
    pub len: usize,
    /// What the sender passed along with the message.
    pub note: u32,
    pub cancelled: bool,
    pub error: Option<Error>,
}

impl Outcome {
    #[cold]
    fn truncate(&mut self, room: usize) {
        let (source, sent) = (self.source, std::mem::replace(&mut self.len, room));
        self.error =
            Some(error!(Truncate, "rank {source} sent {sent} bytes, but the receive buffer holds only {room}"));
    }

    /// Field by field, so that the result stays in registers.
    #[inline(always)]
    fn take(&mut self) -> Outcome {
        let taken = Outcome { error: self.error.take(), ..*self };
        (self.source, self.tag, self.len, self.note, self.cancelled) = Default::default();
        taken
    }
}

/// An index and a generation, so that a late frame cannot reach a later operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct OperationId(pub(crate) u64);

#[repr(align(64))]
pub(crate) struct Operation {
    pub(crate) state: State,
    pub(crate) buffer: Buffer,
    pub(crate) outcome: Outcome,
    /// Nobody will ask for the outcome.
    detached: bool,
    generation: u32,
    next_vacant: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum State {
    Vacant,
    /// A send whose data waits for room in a link.
    Queued {
        to: ProcessId,
    },
    /// A send that waits for its receive.
    Offered {
        to: ProcessId,
    },
    /// A receive that waits for its message.
    Posted,
    /// A matched receive whose data comes in frames.
    Landing {
        missing: usize,
    },
    /// A matched receive whose data the copier fetches. So much of what was offered has not come in frames.
    Copying {
        missing: usize,
    },
    /// A message that no receive expects, and whose data comes in pieces.
    Assembling {
        header: Header,
        missing: usize,
    },
    Done,
}

#[derive(Default)]
pub(crate) struct Operations {
    slots: Vec<Operation>,
    /// The number of slots, if none is vacant.
    first_vacant: u32,
}

impl Operations {
    #[inline(always)]
    pub(crate) fn insert(&mut self, state: State, buffer: Buffer) -> OperationId {
        let index = self.first_vacant;
        let slot = match self.slots.get_mut(index as usize) {
            Some(slot) => slot,
            None => Operations::grow(&mut self.slots),
        };
        (self.first_vacant, slot.state, slot.detached) = (slot.next_vacant, state, false);
        std::mem::forget(std::mem::replace(&mut slot.buffer, buffer)); // a vacant slot's is empty
        OperationId(u64::from(slot.generation) << 32 | u64::from(index))
    }

    #[cold]
    fn grow(slots: &mut Vec<Operation>) -> &mut Operation {
        let (buffer, outcome, next_vacant) = (Buffer::EMPTY, Outcome::default(), slots.len() as u32 + 1);
        slots.push(Operation { state: State::Vacant, buffer, outcome, detached: false, generation: 0, next_vacant });
        slots.last_mut().expect("it was just added")
    }

    #[inline]
    pub(crate) fn get(&mut self, id: OperationId) -> Option<&mut Operation> {
        self.slots.get_mut(id.0 as u32 as usize).filter(|slot| slot.generation == (id.0 >> 32) as u32)
    }

    #[inline]
    pub(crate) fn state(&mut self, id: OperationId) -> State {
        self.get(id).map_or(State::Vacant, |operation| operation.state)
    }

    #[inline]
    pub(crate) fn is_done(&mut self, id: OperationId) -> bool {
        self.get(id).is_some_and(|operation| matches!(operation.state, State::Done))
    }

    #[inline(never)]
    pub(crate) fn remove(&mut self, id: OperationId) -> Option<Outcome> {
        self.get(id)?.state = State::Done;
        self.take_if_done(id)
    }

    #[inline(always)]
    pub(crate) fn take_if_done(&mut self, id: OperationId) -> Option<Outcome> {
        let is_it = |slot: &&mut Operation| slot.generation == (id.0 >> 32) as u32 && matches!(slot.state, State::Done);
        let slot = self.slots.get_mut(id.0 as u32 as usize).filter(is_it)?;
        slot.next_vacant = std::mem::replace(&mut self.first_vacant, id.0 as u32);
        (slot.state, slot.generation) = (State::Vacant, slot.generation.wrapping_add(1));
        slot.buffer.clear();
        Some(slot.outcome.take())
    }

    #[inline(always)]
    pub(crate) fn complete(&mut self, id: OperationId) {
        self.finish(id, |_| {});
    }

    /// Completes an operation, after the last change to it.
    #[inline(always)]
    pub(crate) fn finish(&mut self, id: OperationId, change: impl FnOnce(&mut Operation)) {
        let Some(operation) = self.get(id) else { return };
        change(operation);
        operation.state = State::Done;
        if operation.detached {
            self.remove(id);
        }
    }

    /// Completes an operation that did not go as planned.
    pub(crate) fn end(&mut self, id: OperationId, explain: impl FnOnce(&mut Outcome)) {
        self.finish(id, |operation| explain(&mut operation.outcome));
    }

    pub(crate) fn detach(&mut self, id: OperationId) {
        match self.get(id) {
            Some(operation) if operation.state == State::Done => _ = self.remove(id),
            Some(operation) => operation.detached = true,
            None => {}
        }
    }

    /// Ends all sends to a process.
    pub(crate) fn fail_sends(&mut self, process: ProcessId, error: &Error) {
        for index in 0..self.slots.len() {
            let Operation { state, generation, .. } = self.slots[index];
            if matches!(state, State::Queued { to } | State::Offered { to } if to == process) {
                self.end(OperationId(u64::from(generation) << 32 | index as u64), |it| it.error = Some(error.clone()));
            }
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Operation> {
        self.slots.iter()
    }
}

impl Operation {
    /// Notes which message a receive gets. Returns how many of the `sent` bytes fit.
    #[inline(always)]
    pub(crate) fn admit(&mut self, envelope: Envelope, note: u32, sent: usize) -> usize {
        let (outcome, room) = (&mut self.outcome, self.buffer.len());
        (outcome.source, outcome.tag, outcome.len, outcome.note) = (envelope.source(), envelope.tag(), sent, note);
        if sent > room {
            outcome.truncate(room);
        }
        outcome.len
    }

    /// Whether a peer depends on this process to finish it. A receive that nothing has matched binds nobody, nor does
    /// a send that the program never completed or freed.
    pub(crate) fn is_owed(&self) -> bool {
        match self.state {
            State::Vacant | State::Posted | State::Done => false,
            State::Offered { .. } => self.detached,
            State::Queued { .. } | State::Landing { .. } | State::Copying { .. } | State::Assembling { .. } => true,
        }
    }
}

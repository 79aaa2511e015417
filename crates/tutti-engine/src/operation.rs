//! The sends and receives that a lane has under way.

use tutti_datatype::Buffer;
use tutti_error::Error;
use tutti_os::{Header, ProcessId};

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

/// An index and a generation, so that a late frame cannot reach a later operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct OperationId(pub(crate) u64);

pub(crate) struct Operation {
    pub(crate) state: State,
    pub(crate) buffer: Buffer,
    pub(crate) outcome: Outcome,
    /// Nobody will ask for the outcome.
    detached: bool,
    generation: u32,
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
    /// A matched receive whose data the copier fetches.
    Copying,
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
    vacant: Vec<u32>,
}

impl Operations {
    #[inline]
    pub(crate) fn insert(&mut self, state: State, buffer: Buffer) -> OperationId {
        let index = self.vacant.pop().unwrap_or_else(|| self.grow());
        let slot = &mut self.slots[index as usize];
        (slot.state, slot.buffer, slot.detached) = (state, buffer, false);
        OperationId(u64::from(slot.generation) << 32 | u64::from(index))
    }

    #[cold]
    fn grow(&mut self) -> u32 {
        let (buffer, outcome) = (Buffer::EMPTY, Outcome::default());
        self.slots.push(Operation { state: State::Vacant, buffer, outcome, detached: false, generation: 0 });
        self.slots.len() as u32 - 1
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
        matches!(self.state(id), State::Done)
    }

    #[inline]
    pub(crate) fn remove(&mut self, id: OperationId) -> Option<Outcome> {
        let slot = self.get(id)?;
        (slot.state, slot.buffer, slot.generation) = (State::Vacant, Buffer::EMPTY, slot.generation.wrapping_add(1));
        let outcome = std::mem::take(&mut slot.outcome);
        self.vacant.push(id.0 as u32);
        Some(outcome)
    }

    #[inline(always)]
    pub(crate) fn complete(&mut self, id: OperationId) {
        match self.get(id) {
            Some(operation) if operation.detached => self.discard(id),
            Some(operation) => operation.state = State::Done,
            None => {}
        }
    }

    #[inline(never)]
    fn discard(&mut self, id: OperationId) {
        self.remove(id);
    }

    /// Completes an operation that did not go as planned.
    pub(crate) fn end(&mut self, id: OperationId, explain: impl FnOnce(&mut Outcome)) {
        if let Some(operation) = self.get(id) {
            explain(&mut operation.outcome);
            self.complete(id);
        }
    }

    pub(crate) fn detach(&mut self, id: OperationId) {
        match self.get(id) {
            Some(operation) if operation.state == State::Done => self.discard(id),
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
    /// Whether a peer depends on this process to finish it. A receive that nothing has matched binds nobody, nor does
    /// a send that the program never completed or freed.
    pub(crate) fn is_owed(&self) -> bool {
        match self.state {
            State::Vacant | State::Posted | State::Done => false,
            State::Offered { .. } => self.detached,
            State::Queued { .. } | State::Landing { .. } | State::Copying | State::Assembling { .. } => true,
        }
    }
}

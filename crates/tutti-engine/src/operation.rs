//! The sends and receives that a lane has under way.

use std::task::Waker;

use rustc_hash::FxHashMap;
use tutti_base::{Error, ProcessId, error};
use tutti_datatype::Buffer;
use tutti_shm::Header;

use crate::envelope::Envelope;

/// How an operation ended. All but the last two fields describe the message of a receive.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    pub source: u32,
    pub tag: u32,
    /// The bytes that were stored.
    pub len: usize,
    /// What the sender passed along with the message.
    pub immediate: u32,
    pub cancelled: bool,
    pub error: Option<Error>,
}

impl Outcome {
    #[inline]
    pub(crate) fn of_message(envelope: Envelope, immediate: u32, len: usize) -> Outcome {
        Outcome { source: envelope.source(), tag: envelope.tag(), len, immediate, cancelled: false, error: None }
    }

    #[cold]
    fn truncate(&mut self, room: usize) {
        let Outcome { source, len: sent, .. } = *self;
        self.error =
            Some(error!(Truncate, "rank {source} sent {sent} bytes, but the receive buffer holds only {room}"));
        self.len = room;
    }

    /// Field by field, so that the result stays in registers.
    #[inline(always)]
    fn take(&mut self) -> Outcome {
        Outcome {
            source: std::mem::take(&mut self.source),
            tag: std::mem::take(&mut self.tag),
            len: std::mem::take(&mut self.len),
            immediate: std::mem::take(&mut self.immediate),
            cancelled: std::mem::take(&mut self.cancelled),
            error: self.error.take(),
        }
    }
}

/// An index and a generation, so that a late frame cannot reach a later operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct OperationId(pub(crate) u64);

impl OperationId {
    #[inline(always)]
    fn new(index: u32, generation: u32) -> OperationId {
        OperationId(u64::from(generation) << 32 | u64::from(index))
    }

    #[inline(always)]
    pub(crate) fn index(self) -> u32 {
        self.0 as u32
    }

    #[inline(always)]
    fn generation(self) -> u32 {
        (self.0 >> 32) as u32
    }
}

#[repr(align(64))]
pub(crate) struct Operation {
    pub(crate) state: State,
    pub(crate) buffer: Buffer,
    pub(crate) outcome: Outcome,
    observer: Observer,
    generation: u32,
    next_vacant: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum State {
    Vacant,
    /// A send whose data waits for its transport.
    Queued {
        to: ProcessId,
    },
    /// A send whose RTS waits for an answer.
    Announced {
        to: ProcessId,
    },
    /// A receive that waits for its message.
    Posted,
    /// A matched receive whose data comes in fragments.
    Receiving {
        missing: usize,
    },
    /// A matched receive whose data its transport reads. So much of the message has not come in fragments.
    Getting {
        missing: usize,
    },
    /// A message that no receive expects, and whose data comes in fragments.
    Reassembling {
        header: Header,
        missing: usize,
    },
    /// A remote access that is no part of a message. Only its transport ends it.
    Accessing,
    Done,
}

/// Who learns of an operation's end.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Observer {
    /// Its owner, by polling.
    Poller,
    /// A task, which must be woken.
    Task,
    Nobody,
}

#[derive(Default)]
pub(crate) struct Operations {
    slots: Vec<Operation>,
    /// The number of slots, if none is vacant.
    first_vacant: u32,
    wakers: FxHashMap<OperationId, Waker>,
}

impl Operations {
    #[inline(always)]
    pub(crate) fn insert(&mut self, state: State, buffer: Buffer) -> OperationId {
        let index = self.first_vacant;
        let slot = match self.slots.get_mut(index as usize) {
            Some(slot) => slot,
            None => Operations::grow(&mut self.slots),
        };
        self.first_vacant = slot.next_vacant;
        slot.state = state;
        slot.observer = Observer::Poller;
        std::mem::forget(std::mem::replace(&mut slot.buffer, buffer)); // a vacant slot's is empty
        OperationId::new(index, slot.generation)
    }

    #[cold]
    fn grow(slots: &mut Vec<Operation>) -> &mut Operation {
        slots.push(Operation {
            state: State::Vacant,
            buffer: Buffer::EMPTY,
            outcome: Outcome::default(),
            observer: Observer::Poller,
            generation: 0,
            next_vacant: slots.len() as u32 + 1,
        });
        slots.last_mut().expect("it was just added")
    }

    #[inline]
    pub(crate) fn get(&mut self, id: OperationId) -> Option<&mut Operation> {
        self.slots.get_mut(id.index() as usize).filter(|slot| slot.generation == id.generation())
    }

    #[inline]
    pub(crate) fn state(&mut self, id: OperationId) -> State {
        self.get(id).map_or(State::Vacant, |operation| operation.state)
    }

    #[inline]
    pub(crate) fn is_done(&mut self, id: OperationId) -> bool {
        self.get(id).is_some_and(|operation| matches!(operation.state, State::Done))
    }

    #[inline(always)]
    pub(crate) fn take_if_done(&mut self, id: OperationId) -> Option<Outcome> {
        let slot = self.slots.get_mut(id.index() as usize)?;
        if slot.generation != id.generation() || !matches!(slot.state, State::Done) {
            return None;
        }
        slot.next_vacant = std::mem::replace(&mut self.first_vacant, id.index());
        slot.state = State::Vacant;
        slot.generation = slot.generation.wrapping_add(1);
        slot.buffer.clear();
        Some(slot.outcome.take())
    }

    #[inline(never)]
    pub(crate) fn remove(&mut self, id: OperationId) {
        if let Some(operation) = self.get(id) {
            operation.state = State::Done;
            self.wakers.remove(&id);
            self.take_if_done(id);
        }
    }

    #[inline]
    pub(crate) fn complete(&mut self, id: OperationId) {
        self.complete_with(id, Operation::await_device);
    }

    /// Completes an operation, after the last change to it.
    #[inline(always)]
    pub(crate) fn complete_with(&mut self, id: OperationId, change: impl FnOnce(&mut Operation)) {
        let Some(operation) = self.get(id) else { return };
        change(operation);
        operation.state = State::Done;
        if operation.observer != Observer::Poller {
            self.tell_observer(id);
        }
    }

    #[inline(never)]
    fn tell_observer(&mut self, id: OperationId) {
        if let Some(waker) = self.wakers.remove(&id) {
            waker.wake();
        }
        if self.slots[id.index() as usize].observer == Observer::Nobody {
            self.remove(id);
        }
    }

    /// A transport has all of a send's payload. That completes the send, unless it waits for a FIN.
    pub(crate) fn on_payload_sent(&mut self, send: OperationId) {
        if let State::Queued { .. } = self.state(send) {
            self.complete(send);
        }
    }

    pub(crate) fn fail(&mut self, id: OperationId, error: &Error) {
        self.complete_with(id, |operation| operation.outcome.error = Some(error.clone()));
    }

    /// Ends all sends to a process.
    pub(crate) fn fail_sends(&mut self, process: ProcessId, error: &Error) {
        for index in 0..self.slots.len() {
            let Operation { state, generation, .. } = self.slots[index];
            if matches!(state, State::Queued { to } | State::Announced { to } if to == process) {
                self.fail(OperationId::new(index as u32, generation), error);
            }
        }
    }

    /// Has the end of an operation wake a task.
    pub(crate) fn wake_at_end(&mut self, id: OperationId, waker: &Waker) {
        match self.get(id) {
            Some(operation) if operation.state != State::Done => {
                operation.observer = Observer::Task;
                self.wakers.entry(id).or_insert_with(|| waker.clone());
            }
            _ => waker.wake_by_ref(),
        }
    }

    /// Lets an operation finish with nobody watching.
    pub(crate) fn detach(&mut self, id: OperationId) {
        match self.get(id) {
            Some(operation) if operation.state == State::Done => self.remove(id),
            Some(operation) => operation.observer = Observer::Nobody,
            None => {}
        }
    }

    /// Whether a peer depends on this process to finish any. A receive that nothing has matched binds nobody, nor does
    /// a send that the program never completed or freed.
    pub(crate) fn is_any_owed(&self) -> bool {
        self.slots.iter().any(|operation| match operation.state {
            State::Vacant | State::Posted | State::Done => false,
            State::Announced { .. } => operation.observer == Observer::Nobody,
            State::Queued { .. }
            | State::Receiving { .. }
            | State::Getting { .. }
            | State::Reassembling { .. }
            | State::Accessing => true,
        })
    }
}

impl Operation {
    /// Lets a device finish with the buffer. If it has failed, so has the operation.
    #[inline(always)]
    pub(crate) fn await_device(&mut self) {
        if let Err(error) = self.buffer.device_status() {
            self.outcome.error = Some(error);
        }
    }

    /// Notes which message a receive gets. Returns how many of the `sent` bytes fit.
    #[inline(always)]
    pub(crate) fn admit(&mut self, envelope: Envelope, immediate: u32, sent: usize) -> usize {
        let outcome = &mut self.outcome;
        outcome.source = envelope.source();
        outcome.tag = envelope.tag();
        outcome.len = sent;
        outcome.immediate = immediate;
        if sent > self.buffer.len() {
            outcome.truncate(self.buffer.len());
        }
        outcome.len
    }
}

//! The task that serves a window's requests at their target. It costs nothing until one arrives.
//!
//! Each origin is served in order, and one that waits for a lock or a long transfer holds up no other.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll};

use rustc_hash::FxHashMap;
use tutti_base::{Class, Result, error};
use tutti_core::{Delivery, Message, Outcome, until};
use tutti_datatype::Buffer;
use tutti_engine::{Engine, Envelope, OperationHandle, Pending, next_message};
use tutti_mem::{Region, View};

use super::keys::Registrations;
use super::wire::{COMPLETE_TAG, DATA_TAG, Flags, REPLY_TAG, REQUEST_TAG, WANTS_KEYS};
use crate::batch::{Batch, Records, Refusal, device_failure, execute};
use crate::lock::LockKind;
use crate::memory::Directory;
use crate::op::{Action, LONGEST_SWAP};

/// Only a batch that is one compare-and-swap can be longer than usual.
const LONGEST_BATCH: usize = Batch::CAPACITY + 2 * LONGEST_SWAP;

/// What the target remembers of an origin between its requests.
struct Origin<'a> {
    directory: &'a Directory,
    rank: u32,
    lock: Option<LockKind>,
    /// What the next reply reports.
    outcome: Result<(), Refusal>,
}

/// A request that is being served, and those of the same origin that wait behind it.
struct Queue<'a> {
    current: Pin<Box<dyn Future<Output = Origin<'a>> + Send + 'a>>,
    waiting: VecDeque<Message>,
}

struct Service<'a> {
    directory: &'a Directory,
    queues: FxHashMap<u32, Queue<'a>>,
    /// Origins with no queue, if there is anything to remember of them.
    idle: FxHashMap<u32, Origin<'a>>,
    /// They are made when the first origin asks for them.
    registrations: Option<Registrations<'a>>,
}

/// What a batch needs.
enum Plan {
    Execute {
        results_len: usize,
        is_atomic: bool,
    },
    /// The batch is one get, or one put whose data follows, of a run. `None` if that is out of range.
    InPlace(Action, Option<Buffer>),
}

/// It never ends.
pub(crate) async fn serve(directory: Arc<Directory>) -> Result<Outcome> {
    let engine = &directory.group.process().engine;
    let pattern = directory.group.membership().pattern(None, Some(REQUEST_TAG));
    let mut service = Service {
        directory: &directory,
        queues: FxHashMap::default(),
        idle: FxHashMap::default(),
        registrations: None,
    };
    loop {
        let mut arrival = pin!(next_message(engine, pattern));
        let next = poll_fn(|context| {
            service.advance(context);
            arrival.as_mut().poll(context)
        });
        let message = next.await;
        service.enqueue(message);
    }
}

impl<'a> Service<'a> {
    fn enqueue(&mut self, message: Message) {
        let Outcome { source: rank, immediate, .. } = message.describe();
        let engine = &self.directory.group.process().engine;
        if rank >= self.directory.group.size() {
            return engine.detach(engine.receive_message(message, Buffer::EMPTY));
        }
        if immediate == WANTS_KEYS {
            engine.detach(engine.receive_message(message, Buffer::EMPTY));
            return self.registrations.get_or_insert_with(|| Registrations::new(self.directory)).send_keys(rank);
        }
        if let Some(queue) = self.queues.get_mut(&rank) {
            return queue.waiting.push_back(message);
        }
        let new = Origin { directory: self.directory, rank, lock: None, outcome: Ok(()) };
        let origin = self.idle.remove(&rank).unwrap_or(new);
        self.queues.insert(rank, Queue { current: Box::pin(origin.serve(message)), waiting: VecDeque::new() });
    }

    fn advance(&mut self, context: &mut Context) {
        self.queues.retain(|rank, queue| {
            while let Poll::Ready(origin) = queue.current.as_mut().poll(context) {
                let Some(message) = queue.waiting.pop_front() else {
                    if origin.lock.is_some() || origin.outcome.is_err() {
                        self.idle.insert(*rank, origin);
                    }
                    return false;
                };
                queue.current = Box::pin(origin.serve(message));
            }
            true
        });
    }
}

impl<'a> Origin<'a> {
    async fn serve(mut self, message: Message) -> Origin<'a> {
        let Outcome { immediate, len, .. } = message.describe();
        let batch = if len <= LONGEST_BATCH { Region::try_scratch(len) } else { None };
        let into = batch.clone().map_or(Buffer::EMPTY, Buffer::from);
        let received = self.finish(Some(self.engine().receive_message(message, into))).await;
        let (Some(flags), Some(batch), None) = (Flags::decode(immediate), batch, received.error) else {
            self.note(Err(Refusal::Malformed));
            if Flags::decode(immediate).is_some_and(|flags| flags.wants_reply) {
                self.detach_reply(Buffer::EMPTY);
            }
            return self;
        };
        if let Some(kind) = flags.lock.kind() {
            self.lock(kind).await;
        }
        let plan = self.plan(batch.view());
        let mut results = None;
        match plan {
            Ok(Plan::Execute { results_len, is_atomic }) => {
                results = Some(self.execute(&batch, results_len, is_atomic).await)
            }
            Ok(Plan::InPlace(Action::Put, memory)) => self.receive_data(memory).await,
            Ok(Plan::InPlace(_, Some(memory))) if flags.wants_reply => {
                // The memory must stay as it is until it has been sent.
                self.send_in_place(&memory).await;
                self.end_epoch(flags);
                return self;
            }
            Ok(Plan::InPlace(..)) => self.note(Err(Refusal::OutOfRange)),
            Err(refusal) => self.note(Err(refusal)),
        }
        self.end_epoch(flags);
        if flags.wants_reply {
            self.detach_reply(results.unwrap_or(Buffer::EMPTY));
        }
        self
    }

    fn plan(&self, batch: View) -> Result<Plan, Refusal> {
        let mut records = Records::new(batch);
        let mut results_len: usize = 0;
        let mut is_atomic = false;
        let mut is_first = true;
        while let Some(record) = records.next().transpose()? {
            let is_alone = is_first && records.remaining() == 0 && record.is_contiguous();
            if is_alone && (record.action == Action::Get || record.action == Action::Put && record.operands_follow) {
                return Ok(Plan::InPlace(
                    record.action,
                    self.directory.exposed.find_anywhere(record.offset, record.len),
                ));
            }
            results_len = results_len.saturating_add(record.results_len());
            is_atomic |= record.action.is_atomic();
            is_first = false;
        }
        if results_len > Batch::CAPACITY.max(batch.len()) {
            return Err(Refusal::Malformed);
        }
        Ok(Plan::Execute { results_len, is_atomic })
    }

    /// Gives the results.
    async fn execute(&mut self, batch: &Region, results_len: usize, is_atomic: bool) -> Buffer {
        let Directory { control, exposed, .. } = self.directory;
        let results = if results_len > 0 { Region::scratch(results_len) } else { Region::EMPTY };
        let attempt = || {
            let _atomics = if is_atomic { Some(control.locks.try_lock_atomics()?) } else { None };
            Some(execute(batch.view(), results.span(), exposed))
        };
        let outcome = until(attempt).await;
        self.note(outcome);
        results.into()
    }

    async fn receive_data(&mut self, memory: Option<Buffer>) {
        let pattern = self.directory.group.membership().pattern(Some(self.rank), Some(DATA_TAG));
        let into = memory.clone().unwrap_or(Buffer::EMPTY);
        let received = self.finish(Some(self.engine().receive(pattern, into))).await;
        match (memory, received.error) {
            (None, _) => self.note(Err(Refusal::OutOfRange)),
            (Some(memory), Some(error)) if memory.is_on_device() => self.note(Err(device_failure(&error))),
            (Some(memory), error) if error.is_some() || received.len != memory.len() => {
                self.note(Err(Refusal::Malformed))
            }
            _ => {}
        }
    }

    async fn send_in_place(&mut self, memory: &Buffer) {
        let sent = match self.reply(memory) {
            Ok(send) => self.finish(send).await.error,
            Err(error) => Some(error),
        };
        // The reply's status has gone ahead of its data, so the origin would take zeroes for the truth.
        if let Some(cause) = sent.filter(|error| memory.is_on_device() && error.class() != Class::ProcFailed) {
            let rank = self.rank;
            self.engine().abort_job(error!(Other, "a get of rank {rank} from a window on a GPU: {}", cause.message()));
        }
    }

    async fn lock(&mut self, kind: LockKind) {
        if self.lock.is_some() {
            return self.note(Err(Refusal::Malformed));
        }
        let locks = &self.directory.control.locks;
        let local_index = self.engine().config().local_index;
        until(|| locks.try_lock(kind, local_index).then_some(())).await;
        self.lock = Some(kind);
    }

    fn end_epoch(&mut self, flags: Flags) {
        let engine = self.engine();
        let group = &self.directory.group;
        if let Some(kind) = self.lock.take_if(|_| flags.unlocks)
            && let Some(waiters) = self.directory.control.locks.unlock(kind)
        {
            waiters.wake(engine.config());
            engine.note_progress(0); // another queue may be among them
        }
        if flags.completes {
            // `MPI_Win_wait` then finds the same message as from an origin that has done the work itself.
            let envelope = Envelope::new(group.context(), self.rank, COMPLETE_TAG);
            if let Ok(Some(send)) = engine.send(group.process().me(), envelope, 0, &Buffer::EMPTY, Delivery::Standard) {
                engine.detach(send);
            }
        }
    }

    fn reply(&mut self, results: &Buffer) -> Result<Option<OperationHandle>> {
        let group = &self.directory.group;
        let status = Refusal::encode(std::mem::replace(&mut self.outcome, Ok(())));
        let envelope = group.membership().envelope(REPLY_TAG);
        self.engine().send(group.group().process(self.rank), envelope, status, results, Delivery::Standard)
    }

    /// An origin that cannot be reached has died, which concerns only those who wait for it.
    fn detach_reply(&mut self, results: Buffer) {
        if let Ok(Some(send)) = self.reply(&results) {
            self.engine().detach(send);
        }
    }

    fn note(&mut self, outcome: Result<(), Refusal>) {
        self.outcome = self.outcome.and(outcome);
    }

    fn finish(&self, handle: Option<OperationHandle>) -> Pending<'a> {
        Pending::new(self.engine(), handle)
    }

    fn engine(&self) -> &'a Engine {
        &self.directory.group.process().engine
    }
}

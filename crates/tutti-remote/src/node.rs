//! The threads of one place.
//!
//! One thread at a time listens, and then runs what it has heard itself, so a short call wakes nobody. Another stands by,
//! and listens in its place if it stays away. There is one thread more than may run tasks, so orders are always heard.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, Scope};
use std::time::Duration;

use tutti::{Any, Class, Comm, Result};

use crate::order::{Id, Input, Order, Outcome, name_of};
use crate::store::{Action, Store, Task};
use crate::{LOCAL, Registry, failure, lock};

/// How long orders may go unheard while a task runs.
const PATIENCE: Duration = Duration::from_micros(500);

pub struct Node {
    pub orders: Comm,
    pub replies: Comm,
    registry: Registry,
    limit: usize,
    state: Mutex<State>,
    change: Condvar,
}

#[derive(Default)]
struct State {
    store: Store,
    /// With the number of `Uninstall` orders that each has had.
    parts: HashMap<Id, (Arc<Vec<Order>>, usize)>,
    first_error: Option<String>,
    /// The places that will send nothing more.
    gone: HashSet<usize>,
    running: usize,
    idle: usize,
    /// Counts messages, so that the thread that stands by can tell when to sleep.
    heard: u64,
    is_heard: bool,
    is_watched: bool,
    is_stopping: bool,
    has_said_bye: bool,
}

impl Node {
    /// It is collective.
    pub fn new(comm: &Comm, registry: Registry) -> Result<Node> {
        let host = std::fs::read("/proc/sys/kernel/hostname").unwrap_or_default();
        let neighbours = comm.allgather_lists(&host)?.iter().filter(|it| **it == host).count();
        let limit =
            registry.threads.unwrap_or(thread::available_parallelism().map_or(1, usize::from) / neighbours).max(1);
        let (orders, replies, (state, change)) = (comm.duplicate()?, comm.duplicate()?, Default::default());
        // A death fails the collective calls that others are still in, so no work may begin until all have left them.
        match comm.rank() {
            LOCAL => (1..comm.size()).try_for_each(|worker| replies.recv_value::<()>(worker))?,
            _ => replies.send_value(&(), LOCAL)?,
        }
        Ok(Node { orders, replies, registry, limit, state, change })
    }

    /// Serves until all places have stopped, and joins all threads. No function runs on the calling thread.
    pub fn serve(&self) {
        thread::scope(|scope| self.recruit(scope, &mut lock(&self.state)));
    }

    fn recruit<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>, state: &mut State) {
        // If no thread can be had, those that there are do the work.
        state.idle += usize::from(thread::Builder::new().spawn_scoped(scope, || self.work(scope)).is_ok());
    }

    fn work<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>) {
        let (mut state, mut seen) = (lock(&self.state), u64::MAX);
        state.idle -= 1;
        loop {
            if state.is_stopping {
                state.store = Store::default();
            }
            if state.is_stopping && state.running == 0 && !std::mem::replace(&mut state.has_said_bye, true) {
                (0..self.orders.size()).for_each(|place| self.tell(place, &[Order::Bye]));
            } else if state.running < self.limit
                && let Some(task) = state.store.ready.pop_front()
            {
                state.running += 1;
                if state.idle == 0 && (!state.is_heard || !state.store.ready.is_empty()) {
                    self.recruit(scope, &mut state);
                } else if !state.is_watched || state.running < self.limit && !state.store.ready.is_empty() {
                    self.change.notify_one();
                }
                drop(state);
                let made = self.perform(task);
                state = lock(&self.state);
                state.running -= 1;
                if let Some((id, outcome)) = made {
                    state.first_error = state.first_error.take().or_else(|| outcome.clone().err());
                    state.store.put(id, outcome);
                }
            } else if state.gone.len() == self.orders.size() {
                return self.change.notify_all();
            } else if !state.is_heard {
                state = self.listen(state);
            } else {
                let watches = !state.is_watched && std::mem::replace(&mut seen, state.heard) != state.heard;
                (state.idle, state.is_watched) = (state.idle + 1, state.is_watched || watches);
                let pause = if watches { PATIENCE } else { Duration::MAX };
                state = self.change.wait_timeout(state, pause).unwrap_or_else(PoisonError::into_inner).0;
                (state.idle, state.is_watched) = (state.idle - 1, state.is_watched && !watches);
            }
        }
    }

    fn listen<'a>(&'a self, mut state: MutexGuard<'a, State>) -> MutexGuard<'a, State> {
        state.is_heard = true;
        drop(state);
        let message = self.orders.recv_vec::<u8>(Any);
        let message = message
            .and_then(|(bytes, status)| Ok((postcard::from_bytes::<Vec<Order>>(&bytes).map_err(failure)?, status)));
        let mut state = lock(&self.state);
        (state.is_heard, state.heard) = (false, state.heard + 1);
        match message {
            Ok((orders, status)) => orders.into_iter().for_each(|order| self.obey(&mut state, order, status.source)),
            Err(error) if matches!(error.class(), Class::ProcFailed | Class::ProcFailedPending) => {
                let dead = self.orders.acknowledge_failures().unwrap_or_default();
                state.is_stopping |= dead.contains(&LOCAL);
                state.gone.extend(&dead);
                state.store.bury(dead);
            }
            Err(error) => self.orders.abort(1, &format!("{} cannot go on: {error}", name_of(self.orders.rank()))),
        }
        state
    }

    fn obey(&self, state: &mut State, order: Order, sender: usize) {
        let store = &mut state.store;
        match order {
            Order::Put(id, outcome) => store.put(id, outcome),
            Order::Expect(id, supplier) => store.expect(id, Some(supplier)),
            Order::Run { function, inputs, output } => {
                let ids = Vec::from_iter(
                    inputs.iter().filter_map(|it| if let Input::Value(id) = it { Some(*id) } else { None }),
                );
                store.expect(output, None);
                store.schedule(Action::Run { function, inputs, output }, &ids);
            }
            Order::Send(id, place) => store.schedule(Action::Send(id, place), &[id]),
            Order::Reply(id, tag) => store.schedule(Action::Reply(tag), &[id]),
            Order::Free(id) => store.free(id),
            Order::Drain(tag) => store.schedule(Action::Drain(tag), &store.unfinished()),
            Order::Install(graph, part, tag) => {
                let checked = part.iter().try_for_each(|order| match order {
                    Order::Run { function: Some(name), .. } => self.registry.find(name).map(drop),
                    _ => Ok(()),
                });
                store.reply(tag, checked.map(|()| Arc::default()).map_err(|cause| self.blame(&cause)));
                state.parts.insert(graph, (part.into(), 0));
            }
            Order::Uninstall(graph, needed) => {
                state.parts.entry(graph).and_modify(|part| part.1 += 1);
                state.parts.retain(|id, part| *id != graph || part.1 < needed);
            }
            // These are short enough never to wait for their receiver, and must keep their order.
            Order::Forward(place, order) => _ = (!state.has_said_bye).then(|| self.tell(place, &[*order])),
            Order::Launch { graph, base, others } => {
                let launch = Order::Launch { graph, base, others: Vec::new() };
                others
                    .into_iter()
                    .for_each(|place| self.obey(state, Order::Forward(place, launch.clone().into()), sender));
                let part = state.parts.get(&graph).cloned().unwrap_or_default().0;
                part.iter().for_each(|order| self.obey(state, order.offset(base), sender));
            }
            Order::Stop => state.is_stopping = true,
            Order::Bye => _ = state.gone.insert(sender),
        }
    }

    fn blame(&self, cause: &str) -> String {
        format!("on {}, {cause}", name_of(self.orders.rank()))
    }

    /// A place that cannot be told has died, which those who need it find out themselves.
    pub fn tell(&self, place: usize, orders: &[Order]) {
        let _ = self.orders.send_value(orders, place);
    }

    fn perform(&self, Task { action, needs }: Task) -> Option<(Id, Outcome)> {
        let mut values = needs.iter().filter_map(|cell| cell.get().cloned());
        match action {
            Action::Run { function, inputs, output } => return Some((output, self.run(function, &inputs, values))),
            Action::Send(id, place) => self.tell(place, &[Order::Put(id, values.next()?)]),
            Action::Reply(tag) => _ = self.replies.send_value(&values.next()?, (LOCAL, tag)),
            Action::Drain(tag) => {
                let outcome: Outcome = lock(&self.state).first_error.take().map_or(Ok(Arc::default()), Err);
                let _ = self.replies.send_value(&outcome, (LOCAL, tag));
            }
        }
        None
    }

    fn run(&self, function: Option<String>, inputs: &[Input], mut values: impl Iterator<Item = Outcome>) -> Outcome {
        let mut bytes = Vec::new();
        for input in inputs {
            match input {
                Input::Bytes(piece) => bytes.extend_from_slice(piece),
                Input::Value(_) => bytes.extend_from_slice(&values.next().expect("each value has its cell")?),
            }
        }
        if let Some(name) = function {
            bytes = self.registry.run(&name, &bytes).map_err(|cause| self.blame(&cause))?;
        }
        Ok(Arc::new(bytes.into()))
    }
}

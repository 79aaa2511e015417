//! One place: what it does with each order, and with each task that becomes ready.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};
use std::thread;

use tutti::{Comm, Result};

use crate::function::Registry;
use crate::mutex::lock;
use crate::order::{Call, Id, Input, Order, Outcome};
use crate::place::{LOCAL, name_of};
use crate::store::{Action, Store, Task};

pub struct Node {
    pub orders: Comm,
    pub replies: Comm,
    /// The most tasks that may run at once.
    pub task_limit: usize,
    registry: Registry,
    /// The first failure of a call here since the last `Drain`.
    first_error: Mutex<Option<String>>,
}

/// What orders change.
#[derive(Default)]
pub struct State {
    pub store: Store,
    parts: HashMap<Id, Part>,
    /// The places that will send nothing more.
    pub silent_places: HashSet<usize>,
    pub is_stopping: bool,
    pub has_said_bye: bool,
}

/// This place's share of a graph.
struct Part {
    orders: Arc<Vec<Order>>,
    uninstalls_received: usize,
}

/// The result of a call, which is to be stored.
pub struct Output {
    id: Id,
    outcome: Outcome,
}

impl Node {
    /// It is collective.
    pub fn new(comm: &Comm, registry: Registry) -> Result<Node> {
        let host = std::fs::read("/proc/sys/kernel/hostname").unwrap_or_default();
        let places_on_host = comm.allgather_lists(&host)?.iter().filter(|other| **other == host).count();
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let task_limit = registry.threads.unwrap_or(cores / places_on_host).max(1);
        let orders = comm.duplicate()?;
        let replies = comm.duplicate()?;
        // A death fails the collective calls that others are still in, so no work may begin until all have left them.
        if comm.rank() == LOCAL {
            for worker in 1..comm.size() {
                replies.recv_value::<()>(worker)?;
            }
        } else {
            replies.send_value(&(), LOCAL)?;
        }
        Ok(Node { orders, replies, task_limit, registry, first_error: Mutex::new(None) })
    }

    pub fn places(&self) -> usize {
        self.orders.size()
    }

    pub fn name(&self) -> String {
        name_of(self.orders.rank())
    }

    /// A place that cannot be told has died, which those who need it find out themselves.
    pub fn tell(&self, place: usize, orders: &[Order]) {
        let _ = self.orders.send(&postcard::to_stdvec(orders).expect("orders can be encoded"), place);
    }

    pub fn tell_all(&self, order: Order) {
        let orders = [order];
        for place in 0..self.places() {
            self.tell(place, &orders);
        }
    }

    /// It never waits: what needs a value, or may take long, becomes a task.
    pub fn execute(&self, state: &mut State, order: Order, sender: usize) {
        let store = &mut state.store;
        match order {
            Order::Put { id, outcome } => store.put(id, outcome),
            Order::Expect { id, supplier } => store.expect(id, Some(supplier)),
            Order::Run(call) => {
                let mut ids = Vec::new();
                for input in &call.inputs {
                    if let Input::Value(id) = input {
                        ids.push(*id);
                    }
                }
                store.expect(call.output, None);
                store.schedule(Action::Run(call), &ids);
            }
            Order::Send { id, to } => store.schedule(Action::Send { id, to }, &[id]),
            Order::Reply { id, tag } => store.schedule(Action::Reply { tag }, &[id]),
            Order::Free(id) => store.free(id),
            Order::Drain { tag } => store.schedule(Action::Drain { tag }, &store.unfinished()),
            Order::Install { graph, part, tag } => {
                store.reply(tag, self.check_functions(&part));
                state.parts.insert(graph, Part { orders: Arc::new(part), uninstalls_received: 0 });
            }
            Order::Uninstall { graph, copies } => {
                if let Some(part) = state.parts.get_mut(&graph) {
                    part.uninstalls_received += 1;
                    if part.uninstalls_received >= copies {
                        state.parts.remove(&graph);
                    }
                }
            }
            Order::Forward { to, order } => self.forward(state, to, *order),
            Order::Launch { graph, base, others } => {
                for place in others {
                    self.forward(state, place, Order::Launch { graph, base, others: Vec::new() });
                }
                let Some(part) = state.parts.get(&graph) else { return };
                for order in part.orders.clone().iter() {
                    self.execute(state, order.with_base(base), sender);
                }
            }
            Order::Stop => state.is_stopping = true,
            Order::Bye => {
                state.silent_places.insert(sender);
            }
        }
    }

    /// Forwarded orders are short enough never to wait for their receiver, and must keep their order.
    fn forward(&self, state: &State, place: usize, order: Order) {
        if !state.has_said_bye {
            self.tell(place, &[order]);
        }
    }

    fn check_functions(&self, part: &[Order]) -> Outcome {
        for order in part {
            if let Order::Run(Call { function: Some(name), .. }) = order {
                self.registry.find(name).map_err(|cause| self.with_own_name(&cause))?;
            }
        }
        Ok(Arc::default())
    }

    /// Learns of deaths, after a receive has reported one.
    pub fn note_failures(&self, state: &mut State) {
        let failed = self.orders.acknowledge_failures().unwrap_or_default();
        state.is_stopping |= failed.contains(&LOCAL);
        state.silent_places.extend(&failed);
        state.store.set_failed_places(failed);
    }

    /// It may take long, and so runs without the state.
    pub fn run_task(&self, task: Task) -> Option<Output> {
        let mut values = task.needs.iter().filter_map(|cell| cell.get().cloned());
        match task.action {
            Action::Run(call) => return Some(Output { id: call.output, outcome: self.call(call, values) }),
            Action::Send { id, to } => self.tell(to, &[Order::Put { id, outcome: values.next()? }]),
            Action::Reply { tag } => self.reply(tag, values.next()?),
            Action::Drain { tag } => {
                let first_error = lock(&self.first_error).take();
                self.reply(tag, first_error.map_or(Ok(Arc::default()), Err));
            }
        }
        None
    }

    pub fn store_output(&self, state: &mut State, output: Output) {
        if let Err(error) = &output.outcome {
            lock(&self.first_error).get_or_insert_with(|| error.clone());
        }
        state.store.put(output.id, output.outcome);
    }

    /// It fails only if the driver has died, which the next receive reports.
    fn reply(&self, tag: u32, outcome: Outcome) {
        let _ = self.replies.send_value(&outcome, (LOCAL, tag));
    }

    fn call(&self, call: Call, mut values: impl Iterator<Item = Outcome>) -> Outcome {
        let mut bytes = Vec::new();
        for input in &call.inputs {
            match input {
                Input::Bytes(piece) => bytes.extend_from_slice(piece),
                Input::Value(_) => bytes.extend_from_slice(&values.next().expect("each value has its cell")?),
            }
        }
        if let Some(name) = call.function {
            bytes = self.registry.run(&name, &bytes).map_err(|cause| self.with_own_name(&cause))?;
        }
        Ok(Arc::new(bytes.into()))
    }

    fn with_own_name(&self, cause: &str) -> String {
        format!("on {}, {cause}", self.name())
    }
}

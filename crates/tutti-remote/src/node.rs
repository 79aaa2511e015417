//! One place: what it does with each order.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use tutti::{Comm, Error, Result};

use crate::blob::Blob;
use crate::context::Context;
use crate::error::{failure, prefixed};
use crate::links::{Links, Message};
use crate::mutex::lock;
use crate::order::{Call, Id, Input, Order};
use crate::place::{LOCAL, name_of};
use crate::registry::Registry;
use crate::store::Store;
use crate::task::Action;

pub struct Node {
    pub links: Arc<Links>,
    pub registry: Registry,
    /// For the calls that its functions make.
    pub context: Context,
    /// The communicator of the calls that all workers make together.
    pub team: Mutex<Arc<Comm>>,
    /// The first failure of a call here since the last `Drain`.
    pub first_error: Mutex<Option<Error>>,
    /// It changes only under the lock of the [`State`].
    pub is_stopping: AtomicBool,
}

/// What orders change.
#[derive(Default)]
pub struct State {
    pub store: Store,
    parts: HashMap<Id, Part>,
    /// The places that will send no more orders.
    pub silent_places: HashSet<usize>,
}

/// This place's share of a graph.
struct Part {
    orders: Arc<Vec<Order>>,
    uninstalls_received: usize,
}

impl Node {
    pub fn name(&self) -> String {
        name_of(self.context.caller.place)
    }

    pub fn with_own_name(&self, error: &Error) -> Error {
        prefixed(format_args!("on {}, ", self.name()), error)
    }

    /// Once this place is stopping, so is every other, and needs no more orders from it.
    pub fn post(&self, place: usize, order: Order) {
        if !self.is_stopping.load(Relaxed) {
            self.links.post(place, order);
        }
    }

    /// It never waits: what needs a value, or may take long, becomes a task.
    pub fn execute_all(&self, state: &mut State, Message { orders, sender }: Message) {
        // What a dead place has owned or owed has been given up.
        if !state.store.has_failed(sender) {
            for order in orders {
                self.execute(state, order, sender);
            }
        }
    }

    fn execute(&self, state: &mut State, order: Order, sender: usize) {
        let store = &mut state.store;
        match order {
            Order::Put { id, value } => store.put(id, value),
            Order::Expect { id, supplier } => store.expect(id, Some(supplier)),
            Order::Run(call) => {
                let ids: Vec<_> = call.inputs.iter().filter_map(Input::id).collect();
                store.expect(call.output, None);
                let output = store.cell(call.output);
                store.schedule(Action::Run(call, output), &ids);
            }
            Order::Send { id, to } => store.schedule(Action::Send { id, to }, &[id]),
            Order::Reply { id, tag } => store.schedule(Action::Reply { to: sender, tag }, &[id]),
            Order::Announce { id, tag } => store.schedule(Action::Announce { to: sender, tag }, &[id]),
            Order::Watch(id) => store.schedule(Action::Watch { id, to: sender }, &[id]),
            Order::Ready(id) => store.schedule(Action::Ready(id), &[]),
            Order::Cancel(id) => store.cancel(id, &failure("the call has been cancelled")),
            Order::Free(id) => store.free(id),
            Order::Drain { tag } => store.schedule(Action::Drain { to: sender, tag }, &store.unfinished()),
            Order::Install { graph, part, tag } => {
                let answer = self.check_functions(&part).map_or_else(|error| Blob::of_error(&error), |()| Blob::unit());
                self.links.answer(sender, tag, answer);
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
            Order::Forward { to, order } => self.post(to, *order),
            Order::Launch { graph, base, others } => {
                for place in others {
                    self.post(place, Order::Launch { graph, base, others: Vec::new() });
                }
                let Some(part) = state.parts.get(&graph) else { return };
                for order in part.orders.clone().iter() {
                    self.execute(state, order.with_base(base), sender);
                }
            }
            Order::Stop => self.stop(state),
            Order::Bye => {
                state.silent_places.insert(sender);
            }
        }
    }

    fn stop(&self, state: &mut State) {
        self.is_stopping.store(true, Relaxed);
        state.store.stop();
        state.store.schedule(Action::Close, &[]);
    }

    fn check_functions(&self, part: &[Order]) -> Result {
        for order in part {
            if let Order::Run(Call { function: Some(signature), .. }) = order {
                self.registry.find(signature).map_err(|error| self.with_own_name(&error))?;
            }
        }
        Ok(())
    }

    /// Learns of deaths, after a receive has reported one.
    pub fn note_failures(&self, state: &mut State) {
        let failed = self.links.orders.acknowledge_failures().unwrap_or_default();
        if failed.contains(&LOCAL) {
            // It may have started a call on only some of the workers. This fails only if MPI has ended.
            let _ = lock(&self.team).revoke();
            self.stop(state);
        }
        state.silent_places.extend(&failed);
        state.store.schedule(Action::Lost(failed.clone()), &[]);
        state.store.set_failed_places(failed);
    }
}

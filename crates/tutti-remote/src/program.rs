//! Graphs that are prepared once, and run many times.

use std::collections::BTreeSet;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex};

use tutti::Result;

use crate::argument::{Argument, Pieces};
use crate::caller::Caller;
use crate::context::Context;
use crate::error::failure;
use crate::graph::{Graph, Wire};
use crate::handle::Handle;
use crate::mutex::lock;
use crate::order::{Call, Id, Mode, Order};
use crate::partition::{Partition, partition};
use crate::value::Value;

/// A graph whose parts are at their places. Runs that have been started outlive it.
pub struct Program<A, R> {
    caller: Arc<Caller>,
    id: Id,
    places: Vec<usize>,
    /// The places that use the argument.
    entries: BTreeSet<usize>,
    /// The result is the last value.
    result_number: usize,
    result_home: usize,
    /// The places that have started runs.
    starters: Mutex<BTreeSet<usize>>,
    types: PhantomData<fn(A) -> R>,
}

impl Context {
    /// Checks a graph, runs its passes, and hands each place its part.
    pub fn prepare<A, R>(&self, graph: Graph<A>, result: Wire<R>) -> Result<Program<A, R>> {
        let steps = graph.into_steps(self.caller.places())?;
        let Some(steps @ [.., last_step]) = steps.get(..result.number) else {
            return Err(failure("the result is no call of this graph"));
        };
        let Partition { parts, entries } = partition(steps);
        // It is made first, so that after a failure its drop uninstalls the parts.
        let program = Program {
            caller: self.caller.clone(),
            id: self.caller.new_ids(1),
            places: parts.keys().copied().collect(),
            entries,
            result_number: result.number,
            result_home: last_step.place,
            starters: Mutex::default(),
            types: PhantomData,
        };
        let tag = self.caller.new_tag();
        let installs = parts.into_iter().map(|(place, part)| (place, Order::Install { graph: program.id, part, tag }));
        self.caller.ask_all(tag, installs)?;
        Ok(program)
    }
}

impl<A, R> Program<A, R> {
    /// Starts a run at a place, which sets the other parts going.
    pub fn start(&self, place: usize, argument: impl Argument<A>) -> Result<Handle<R>> {
        let caller = &self.caller;
        let argument = Pieces::of(argument)?;
        let base = caller.new_ids(self.result_number + 1);
        for &entry in &self.entries {
            let call = Call::new(None, argument.inputs_at(caller, entry)?, base, Mode::Once);
            caller.tell(entry, &mut [Order::Run(call)])?;
        }
        let others = self.places.iter().copied().filter(|other| *other != place).collect();
        caller.tell(place, &mut [Order::Launch { graph: self.id, base, others }])?;
        lock(&self.starters).insert(place);
        let result = base + self.result_number as Id;
        // A `Launch` of the home itself has come first, and has made the value its own.
        if self.result_home != place {
            caller.tell(self.result_home, &mut [Order::Expect { id: result, supplier: place }])?;
        }
        Ok(Handle::of(Value::new(caller, result, self.result_home)))
    }
}

impl<A, R> Drop for Program<A, R> {
    /// The order takes each way that a launch took, so it overtakes none. A place that cannot be told holds nothing.
    fn drop(&mut self) {
        let starters = lock(&self.starters);
        let uninstall = Order::Uninstall { graph: self.id, copies: starters.len().max(1) };
        for &place in &self.places {
            if starters.is_empty() {
                let _ = self.caller.tell(place, &mut [uninstall.clone()]);
            }
            for &starter in starters.iter() {
                let _ =
                    self.caller.tell(starter, &mut [Order::Forward { to: place, order: Box::new(uninstall.clone()) }]);
            }
        }
    }
}

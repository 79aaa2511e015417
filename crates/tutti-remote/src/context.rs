//! The driver's interface, and the workers' way in.

use std::sync::{Arc, Mutex};

use serde::Serialize;
use serde::de::DeserializeOwned;
use tutti::{Comm, Result};

use crate::argument::{Argument, Pieces};
use crate::driver::{Driver, decode};
use crate::error::failure;
use crate::function::{Function, Registry};
use crate::handle::Handle;
use crate::node::Node;
use crate::order::Order;
use crate::place::LOCAL;
use crate::thread_pool;
use crate::value::Value;

/// Owns workers. Dropping it discards the calls that have not begun, waits for those that have, and joins all threads.
pub struct Context {
    pub(crate) driver: Arc<Driver>,
    across: Option<Comm>,
    /// A map takes replies from any worker, and so must be the one to learn of a death.
    pub(crate) map_lock: Mutex<()>,
}

/// Works for the driver on the other side of `across`, until that drops its context.
///
/// A spawned worker passes [`tutti::Universe::take_parent`], and any other what it has from `accept` or `connect`.
pub fn serve(across: Comm, registry: Registry) -> Result {
    thread_pool::serve(&Node::new(&across.merge(true)?, registry)?);
    across.disconnect()
}

impl Context {
    /// Makes rank 0 the driver of the other ranks. They serve, and get `None` when it is done. It is collective.
    pub fn over(comm: &Comm, registry: Registry) -> Result<Option<Context>> {
        let node = Node::new(comm, registry)?;
        if comm.rank() == LOCAL {
            return Ok(Some(Context::new(node, None)));
        }
        thread_pool::serve(&node);
        Ok(None)
    }

    /// Starts `count` workers, whose command must call [`serve`]. The hints are those of [`Comm::spawn`].
    pub fn spawn(
        comm: &Comm,
        command: &[impl AsRef<str>],
        count: usize,
        hints: &[(&str, &str)],
        registry: Registry,
    ) -> Result<Context> {
        Context::across(comm.myself()?.spawn(command, count, hints)?, registry)
    }

    /// Takes as workers the other group of `across`, which calls [`serve`]. This process must be alone in its group.
    pub fn across(across: Comm, registry: Registry) -> Result<Context> {
        if across.size() != 1 {
            return Err(failure("a context has one driver; connect from `Comm::myself`"));
        }
        Ok(Context::new(Node::new(&across.merge(false)?, registry)?, Some(across)))
    }

    fn new(node: Node, across: Option<Comm>) -> Context {
        Context { driver: Arc::new(Driver::new(node)), across, map_lock: Mutex::new(()) }
    }

    /// The places of the workers.
    pub fn workers(&self) -> std::ops::Range<usize> {
        1..self.driver.places()
    }

    /// Stores a value at a place.
    pub fn put<T: Serialize>(&self, place: usize, value: &T) -> Result<Handle<T>> {
        self.make_value(place, None, Pieces::of(value)?)
    }

    /// Starts a call, which will wait at its place for inputs that are still being made.
    pub fn start<A, R>(&self, place: usize, function: Function<A, R>, argument: impl Argument<A>) -> Result<Handle<R>> {
        self.make_value(place, Some(function.name), Pieces::of(argument)?)
    }

    fn make_value<T>(&self, place: usize, function: Option<&str>, argument: Pieces) -> Result<Handle<T>> {
        let output = self.driver.new_ids(1);
        let run = argument.prepare_call(&self.driver, place, function, output)?;
        self.driver.tell(place, &[run])?;
        Ok(Handle::of(Value::new(&self.driver, output, place)))
    }

    /// Calls a function, and waits for its result.
    pub fn call<A, R: DeserializeOwned>(
        &self,
        place: usize,
        function: Function<A, R>,
        argument: impl Argument<A>,
    ) -> Result<R> {
        let tag = self.driver.new_tag();
        self.ask(place, function.name, Pieces::of(argument)?, tag)?;
        decode(&self.driver.wait_for_reply(place, tag)?)
    }

    /// Starts a call whose result comes back under `tag`, and is not kept.
    pub(crate) fn ask(&self, place: usize, function: &str, argument: Pieces, tag: u32) -> Result {
        let id = self.driver.new_ids(1);
        let run = argument.prepare_call(&self.driver, place, Some(function), id)?;
        self.driver.tell(place, &[run, Order::Reply { id, tag }, Order::Free(id)])
    }

    /// Waits for all calls that have been started, and gives an error that any has had since the last wait.
    pub fn wait(&self) -> Result {
        let tag = self.driver.new_tag();
        self.driver.ask_all(tag, (0..self.driver.places()).map(|place| (place, Order::Drain { tag })))
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        self.driver.stop();
        if let Some(across) = self.across.take() {
            // It fails only if a worker has died, which its callers have heard.
            let _ = across.disconnect();
        }
    }
}

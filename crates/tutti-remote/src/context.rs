//! The driver.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, RwLock};
use std::thread::{self, JoinHandle};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_bytes::ByteBuf;
use tutti::{Any, Class, Comm, Error, Result};

use crate::handle::{Piece, Pieces, Value};
use crate::node::Node;
use crate::order::{Id, Input, Order, Outcome, name_of};
use crate::{Argument, Function, Handle, LOCAL, Registry, failure, lock};

/// Owns workers. Dropping it discards the calls that have not begun, waits for those that have, and joins all threads.
pub struct Context {
    pub(crate) driver: Arc<Driver>,
    across: Option<Comm>,
    /// A map takes replies from any worker, and so must be the one to learn of a death.
    mapping: Mutex<()>,
}

/// What handles share with their context.
pub struct Driver {
    /// `None` once the context has been dropped.
    node: RwLock<Option<Arc<Node>>>,
    places: usize,
    next_id: AtomicU64,
    /// Serves the driver's own place, from the first order for it on.
    server: Mutex<Option<JoinHandle<()>>>,
}

/// Works for the driver on the other side of `across`, until that drops its context.
///
/// A spawned worker passes [`tutti::Universe::take_parent`], and any other what it has from `accept` or `connect`.
pub fn serve(across: Comm, registry: Registry) -> Result {
    Node::new(&across.merge(true)?, registry)?.serve();
    across.disconnect()
}

impl Context {
    /// Makes rank 0 the driver of the other ranks. They serve, and get `None` when it is done. It is collective.
    pub fn over(comm: &Comm, registry: Registry) -> Result<Option<Context>> {
        let node = Node::new(comm, registry)?;
        if comm.rank() == LOCAL {
            return Ok(Some(Context::new(node, None)));
        }
        node.serve();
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
        let (places, node, (next_id, server)) =
            (node.orders.size(), RwLock::new(Some(node.into())), Default::default());
        Context { driver: Arc::new(Driver { node, places, next_id, server }), across, mapping: Mutex::new(()) }
    }

    /// The places of the workers.
    pub fn workers(&self) -> std::ops::Range<usize> {
        1..self.driver.places
    }

    /// Stores a value at a place.
    pub fn put<T: Serialize>(&self, place: usize, value: &T) -> Result<Handle<T>> {
        self.make(place, None, Pieces::of(value)?)
    }

    /// Starts a call, which will wait at its place for inputs that are still being made.
    pub fn start<A, R>(&self, place: usize, function: Function<A, R>, argument: impl Argument<A>) -> Result<Handle<R>> {
        self.make(place, Some(function.name), Pieces::of(argument)?)
    }

    fn make<T>(&self, place: usize, function: Option<&str>, argument: Pieces) -> Result<Handle<T>> {
        let output = self.driver.ids(1);
        self.driver.tell(place, &[self.driver.run_order(place, function, &argument, output)?])?;
        Ok(Handle::of(Value::new(&self.driver, output, place)))
    }

    /// Calls a function, and waits for its result.
    pub fn call<A, R: DeserializeOwned>(
        &self,
        place: usize,
        function: Function<A, R>,
        argument: impl Argument<A>,
    ) -> Result<R> {
        let tag = self.driver.tag();
        self.ask(place, function.name, Pieces::of(argument)?, tag)?;
        decode(&self.driver.reply(place, tag)?)
    }

    fn ask(&self, place: usize, function: &str, argument: Pieces, tag: u32) -> Result {
        let id = self.driver.ids(1);
        let run = self.driver.run_order(place, Some(function), &argument, id)?;
        self.driver.tell(place, &[run, Order::Reply(id, tag), Order::Free(id)])
    }

    /// Calls a function on each item, at whichever worker is free, and gives the results in order.
    pub fn map<A, R: DeserializeOwned>(
        &self,
        function: Function<A, R>,
        items: impl IntoIterator<Item: Argument<A>>,
    ) -> Result<Vec<R>> {
        let (_turn, node, tag) = (lock(&self.mapping), self.driver.node()?, self.driver.tag());
        let mut free = Vec::from_iter(if self.workers().is_empty() { 0..1 } else { self.workers() });
        let (mut items, mut busy, mut results, mut outcome) = (items.into_iter(), Vec::new(), Vec::new(), Ok(()));
        loop {
            while let (Ok(()), Some(&place)) = (&outcome, free.last())
                && let Some(item) = items.next()
            {
                outcome = Pieces::of(item).and_then(|argument| self.ask(place, function.name, argument, tag));
                busy.extend(free.pop().filter(|_| outcome.is_ok()).map(|place| (place, results.len())));
                results.push(None);
            }
            if busy.is_empty() {
                return outcome.map(|()| results.into_iter().flatten().collect());
            }
            let dead = node.replies.acknowledge_failures()?;
            let place = match busy.iter().find(|(place, _)| dead.contains(place)) {
                Some((place, _)) => *place,
                None => match node.replies.probe((Any, tag)) {
                    Err(error) if is_death(&error) => continue,
                    status => status?.source,
                },
            };
            let Some(index) = busy.iter().position(|it| it.0 == place).map(|it| busy.swap_remove(it).1) else {
                continue;
            };
            let result = self.driver.reply(place, tag).and_then(|bytes| decode(&bytes));
            outcome = outcome.and(result.map(|result| results[index] = Some(result)));
            free.push(place);
        }
    }

    /// Waits for all calls that have been started, and gives an error that any has had since the last wait.
    pub fn wait(&self) -> Result {
        self.driver.ask_all((0..self.driver.places).map(|place| (place, Order::Drain)))
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        let Some(node) = self.driver.node.write().ok().and_then(|mut node| node.take()) else { return };
        (0..self.driver.places).for_each(|place| node.tell(place, &[Order::Stop]));
        match lock(&self.driver.server).take() {
            Some(server) => _ = server.join(),
            None => node.serve(),
        }
        // It fails only if a worker has died, which its callers have heard.
        let _ = self.across.take().map(Comm::disconnect);
    }
}

impl Driver {
    pub fn places(&self) -> usize {
        self.places
    }

    /// The first of `count` new ids.
    pub fn ids(&self, count: usize) -> Id {
        self.next_id.fetch_add(count as u64, Relaxed)
    }

    pub fn tag(&self) -> u32 {
        self.ids(1) as u32 & i32::MAX as u32
    }

    fn node(&self) -> Result<Arc<Node>> {
        self.node.read().ok().and_then(|node| node.clone()).ok_or_else(|| failure("the context has been dropped"))
    }

    pub fn tell(&self, place: usize, orders: &[Order]) -> Result {
        // The context cannot end meanwhile, so no order follows `Stop`.
        let node = self.node.read().map_err(failure)?;
        let node = node.as_ref().ok_or_else(|| failure("the context has been dropped"))?;
        if let Some(mut server) = (place == LOCAL).then(|| lock(&self.server)).filter(|server| server.is_none()) {
            let node = node.clone();
            *server = Some(thread::Builder::new().spawn(move || node.serve()).map_err(failure)?);
        }
        node.orders.send_value(orders, place).map_err(|error| explain(error, place))
    }

    pub fn reply(&self, place: usize, tag: u32) -> Result<Arc<ByteBuf>> {
        self.node()?
            .replies
            .recv_value::<Outcome>((place, tag))
            .map_err(|error| explain(error, place))?
            .map_err(failure)
    }

    /// Takes every reply, even after an error.
    pub fn ask_all(&self, questions: impl Iterator<Item = (usize, impl FnOnce(u32) -> Order)>) -> Result {
        let tag = self.tag();
        let asked = Vec::from_iter(questions.map(|(place, order)| self.tell(place, &[order(tag)]).map(|()| place)));
        Vec::from_iter(asked.into_iter().map(|place| self.reply(place?, tag).map(drop))).into_iter().collect()
    }

    /// Has the argument's values sent to the place, and gives the order that uses them there.
    pub fn run_order(&self, place: usize, function: Option<&str>, argument: &Pieces, output: Id) -> Result<Order> {
        let input = |piece: &Piece| match piece {
            Piece::Bytes(bytes) => Ok(Input::Bytes(bytes.clone().into())),
            Piece::Value(value) => value.copy_to(self, place).map(Input::Value),
        };
        let inputs = argument.0.iter().map(input).collect::<Result<_>>()?;
        Ok(Order::Run { function: function.map(Into::into), inputs, output })
    }
}

fn is_death(error: &Error) -> bool {
    matches!(error.class(), Class::ProcFailed | Class::ProcFailedPending)
}

fn explain(error: Error, place: usize) -> Error {
    if is_death(&error) { Error::new(Class::ProcFailed, format!("{} has died", name_of(place))) } else { error }
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    postcard::from_bytes(bytes)
        .map_err(|cause| failure(format!("the result is no {}: {cause}", std::any::type_name::<T>())))
}

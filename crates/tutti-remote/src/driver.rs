//! The driver's means of giving orders and taking replies, which a context shares with its handles and programs.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, RwLock};
use std::thread::{self, JoinHandle};

use serde::de::DeserializeOwned;
use serde_bytes::ByteBuf;
use tutti::{Class, Error, Result};

use crate::error::{failure, is_death};
use crate::mutex::lock;
use crate::node::Node;
use crate::order::{Id, Order, Outcome};
use crate::place::{LOCAL, death_of};
use crate::thread_pool::serve;

pub struct Driver {
    /// `None` once it has stopped.
    node: RwLock<Option<Arc<Node>>>,
    places: usize,
    next_id: AtomicU64,
    /// Serves the driver's own place, from the first order for it on.
    local_server: Mutex<Option<JoinHandle<()>>>,
}

impl Driver {
    pub fn new(node: Node) -> Driver {
        Driver {
            places: node.places(),
            node: RwLock::new(Some(Arc::new(node))),
            next_id: AtomicU64::new(0),
            local_server: Mutex::new(None),
        }
    }

    pub fn places(&self) -> usize {
        self.places
    }

    /// The first of `count` new ids.
    pub fn new_ids(&self, count: usize) -> Id {
        self.next_id.fetch_add(count as u64, Relaxed)
    }

    pub fn new_tag(&self) -> u32 {
        self.new_ids(1) as u32 & i32::MAX as u32
    }

    pub fn node(&self) -> Result<Arc<Node>> {
        self.node.read().map_err(failure)?.clone().ok_or_else(has_stopped)
    }

    pub fn tell(&self, place: usize, orders: &[Order]) -> Result {
        // The driver cannot stop while this is held, so no order follows `Stop`.
        let node = self.node.read().map_err(failure)?;
        let node = node.as_ref().ok_or_else(has_stopped)?;
        if place == LOCAL {
            self.start_local_server(node)?;
        }
        node.orders
            .send(&postcard::to_stdvec(orders).map_err(failure)?, place)
            .map_err(|error| naming_the_dead(error, place))
    }

    fn start_local_server(&self, node: &Arc<Node>) -> Result {
        let mut server = lock(&self.local_server);
        if server.is_none() {
            let node = node.clone();
            *server = Some(thread::Builder::new().spawn(move || serve(&node)).map_err(failure)?);
        }
        Ok(())
    }

    pub fn wait_for_reply(&self, place: usize, tag: u32) -> Result<Arc<ByteBuf>> {
        let reply = self.node()?.replies.recv_value::<Outcome>((place, tag));
        reply.map_err(|error| naming_the_dead(error, place))?.map_err(failure)
    }

    /// Gives each place an order that it answers under `tag`. It takes every reply, and gives the first error.
    pub fn ask_all(&self, tag: u32, questions: impl Iterator<Item = (usize, Order)>) -> Result {
        let mut asked = Vec::new();
        for (place, order) in questions {
            asked.push(self.tell(place, &[order]).map(|()| place));
        }
        let mut outcome = Ok(());
        for place in asked {
            let reply = place.and_then(|place| self.wait_for_reply(place, tag));
            outcome = outcome.and(reply.map(drop));
        }
        outcome
    }

    /// Stops all places, and waits until they have.
    pub fn stop(&self) {
        let Some(node) = self.node.write().ok().and_then(|mut node| node.take()) else { return };
        node.tell_all(Order::Stop);
        match lock(&self.local_server).take() {
            Some(server) => drop(server.join()),
            None => serve(&node),
        }
    }
}

fn has_stopped() -> Error {
    failure("the context has been dropped")
}

fn naming_the_dead(error: Error, place: usize) -> Error {
    if is_death(&error) { Error::new(Class::ProcFailed, death_of(place)) } else { error }
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let name = std::any::type_name::<T>();
    postcard::from_bytes(bytes).map_err(|cause| failure(format!("the result is no {name}: {cause}")))
}

//! The way to a set of workers.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use tutti::Result;

use crate::caller::Caller;
use crate::error::failure;
use crate::mutex::lock;

/// Owns workers. Dropping it discards the calls that have not begun, waits for those that have, and joins all threads.
///
/// A function can make further calls through [`Worker::context`](crate::Worker::context).
pub struct Context {
    pub(crate) caller: Arc<Caller>,
    /// `None` in the context that functions get.
    pub(crate) owner: Option<Mutex<Owner>>,
}

/// What only the driver's own context has.
pub(crate) struct Owner {
    /// How many workers the last call on all of them has had, or `None` if it has failed.
    pub team_size: Option<usize>,
    pub stop: Option<Box<dyn FnOnce() + Send>>,
}

impl Context {
    /// The places of the workers.
    pub fn workers(&self) -> Range<usize> {
        1..self.caller.places()
    }

    /// The places of the workers that are not known to have died.
    pub fn living_workers(&self) -> Vec<usize> {
        let dead = self.caller.dead_places();
        self.workers().filter(|place| !dead.contains(place)).collect()
    }

    pub(crate) fn owner(&self, method: &str) -> Result<&Mutex<Owner>> {
        self.owner.as_ref().ok_or_else(|| failure(format!("a function that calls `{method}` would wait for itself")))
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        if let Some(stop) = self.owner.as_ref().and_then(|owner| lock(owner).stop.take()) {
            stop();
        }
    }
}

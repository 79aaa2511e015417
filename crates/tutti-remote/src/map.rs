//! Spreads many calls of one function over the workers.

use serde::de::DeserializeOwned;
use tutti::{Any, Comm, Result};

use crate::argument::{Argument, Pieces};
use crate::context::Context;
use crate::driver::decode;
use crate::error::is_death;
use crate::function::Function;
use crate::mutex::lock;
use crate::place::LOCAL;

/// A call that has not been answered yet.
struct Pending {
    place: usize,
    /// The index of its item and its result.
    index: usize,
}

impl Context {
    /// Calls a function on each item, at whichever worker is free, and gives the results in order.
    pub fn map<A, R: DeserializeOwned>(
        &self,
        function: Function<A, R>,
        items: impl IntoIterator<Item: Argument<A>>,
    ) -> Result<Vec<R>> {
        let _only_map = lock(&self.map_lock);
        let node = self.driver.node()?;
        let tag = self.driver.new_tag();
        let mut items = items.into_iter();
        let mut free_places = if self.workers().is_empty() { vec![LOCAL] } else { self.workers().collect() };
        let mut pending = Vec::new();
        let mut results = Vec::new();
        // After an error nothing more is started, but the pending replies must still be taken.
        let mut first_error = None;
        loop {
            while first_error.is_none()
                && let Some(&place) = free_places.last()
                && let Some(item) = items.next()
            {
                free_places.pop();
                match Pieces::of(item).and_then(|argument| self.ask(place, function.name, argument, tag)) {
                    Ok(()) => pending.push(Pending { place, index: results.len() }),
                    Err(error) => first_error = Some(error),
                }
                results.push(None);
            }
            if pending.is_empty() {
                break;
            }
            let Pending { place, index } = take_finished(&node.replies, tag, &mut pending)?;
            match self.driver.wait_for_reply(place, tag).and_then(|bytes| decode(&bytes)) {
                Ok(result) => results[index] = Some(result),
                Err(error) => first_error = first_error.or(Some(error)),
            }
            free_places.push(place);
        }
        match first_error {
            Some(error) => Err(error),
            None => Ok(results.into_iter().flatten().collect()),
        }
    }
}

/// Waits until the place of some call has replied or has died.
fn take_finished(replies: &Comm, tag: u32, pending: &mut Vec<Pending>) -> Result<Pending> {
    loop {
        let failed_places = replies.acknowledge_failures()?;
        if let Some(position) = pending.iter().position(|call| failed_places.contains(&call.place)) {
            return Ok(pending.swap_remove(position));
        }
        let sender = match replies.probe((Any, tag)) {
            Ok(status) => status.source,
            Err(error) if is_death(&error) => continue,
            Err(error) => return Err(error),
        };
        if let Some(position) = pending.iter().position(|call| call.place == sender) {
            return Ok(pending.swap_remove(position));
        }
    }
}

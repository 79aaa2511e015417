//! A caller's record of a value that lives at some places.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use tutti::Result;

use crate::blob::Blob;
use crate::caller::Caller;
use crate::error::failure;
use crate::mutex::lock;
use crate::order::{Id, Order};
use crate::signal::Signal;

/// Frees all copies of a value when it is dropped.
pub struct Value {
    caller: Arc<Caller>,
    id: Id,
    /// The place that makes it.
    pub home: usize,
    /// Its home, and the places that have a copy or are being sent one.
    places: Mutex<Vec<usize>>,
    readiness: Arc<Signal>,
    is_watched: AtomicBool,
}

impl Value {
    pub fn new(caller: &Arc<Caller>, id: Id, home: usize) -> Value {
        let places = Mutex::new(vec![home]);
        Value { caller: caller.clone(), id, home, places, readiness: Arc::default(), is_watched: false.into() }
    }

    pub fn is_at(&self, place: usize) -> bool {
        lock(&self.places).contains(&place)
    }

    pub fn copy_to(&self, caller: &Caller, place: usize) -> Result<Id> {
        if !std::ptr::eq(caller, &*self.caller) {
            return Err(failure("the handle belongs to another context"));
        }
        let mut places = lock(&self.places);
        if !places.contains(&place) {
            caller.tell(place, &mut [Order::Expect { id: self.id, supplier: self.home }])?;
            places.push(place);
            caller.tell(self.home, &mut [Order::Send { id: self.id, to: place }])?;
        }
        Ok(self.id)
    }

    pub fn fetch(&self) -> Result<Blob> {
        let place = if self.is_at(self.caller.place) { self.caller.place } else { self.home };
        let tag = self.caller.new_tag();
        let blob = self.caller.ask(place, tag, &mut [Order::Reply { id: self.id, tag }])?.answer();
        self.set_ready();
        blob
    }

    pub fn set_ready(&self) {
        self.is_watched.store(true, Relaxed);
        self.readiness.set();
    }

    /// It is set once fetching would wait for no call.
    pub fn readiness(&self) -> &Signal {
        if !self.is_watched.swap(true, Relaxed) {
            self.caller.watch(self.id, self.home, self.readiness.clone());
        }
        &self.readiness
    }

    pub fn cancel(&self) {
        // A place that has ended runs nothing.
        let _ = self.caller.tell(self.home, &mut [Order::Cancel(self.id)]);
    }
}

impl Drop for Value {
    fn drop(&mut self) {
        for place in lock(&self.places).iter() {
            // A place that has ended holds nothing.
            let _ = self.caller.tell(*place, &mut [Order::Free(self.id)]);
        }
    }
}

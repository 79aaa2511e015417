//! The driver's record of a value that lives at other places.

use std::sync::{Arc, Mutex};

use serde_bytes::ByteBuf;
use tutti::Result;

use crate::driver::Driver;
use crate::error::failure;
use crate::mutex::lock;
use crate::order::{Id, Order};
use crate::place::LOCAL;

/// Frees all copies of a value when it is dropped.
pub struct Value {
    driver: Arc<Driver>,
    id: Id,
    /// The place that makes it.
    pub home: usize,
    /// Its home, and the places that have a copy or are being sent one.
    places: Mutex<Vec<usize>>,
}

impl Value {
    pub fn new(driver: &Arc<Driver>, id: Id, home: usize) -> Value {
        Value { driver: driver.clone(), id, home, places: Mutex::new(vec![home]) }
    }

    pub fn is_at(&self, place: usize) -> bool {
        lock(&self.places).contains(&place)
    }

    pub fn copy_to(&self, driver: &Driver, place: usize) -> Result<Id> {
        if !std::ptr::eq(driver, &*self.driver) {
            return Err(failure("the handle belongs to another context"));
        }
        let mut places = lock(&self.places);
        if !places.contains(&place) {
            driver.tell(place, &[Order::Expect { id: self.id, supplier: self.home }])?;
            places.push(place);
            driver.tell(self.home, &[Order::Send { id: self.id, to: place }])?;
        }
        Ok(self.id)
    }

    pub fn fetch(&self) -> Result<Arc<ByteBuf>> {
        let place = if self.is_at(LOCAL) { LOCAL } else { self.home };
        let tag = self.driver.new_tag();
        self.driver.tell(place, &[Order::Reply { id: self.id, tag }])?;
        self.driver.wait_for_reply(place, tag)
    }
}

impl Drop for Value {
    fn drop(&mut self) {
        for place in lock(&self.places).iter() {
            // A place that has ended holds nothing.
            let _ = self.driver.tell(*place, &[Order::Free(self.id)]);
        }
    }
}

//! Objects whose handle stays valid for as long as other objects refer to it.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};

use crate::prelude::*;

pub trait Counted: Object {
    fn references(&self) -> &References;
}

/// It starts at one, for the handle that the program gets.
pub struct References(AtomicUsize);

impl Default for References {
    fn default() -> References {
        References(AtomicUsize::new(1))
    }
}

/// One reference. Predefined objects are not counted.
pub struct Hold<T: Counted>(Handle<T::Kind>);

impl<T: Counted> Hold<T> {
    pub fn new(object: Live<T>) -> Hold<T> {
        object.references().0.fetch_add(1, Relaxed);
        Hold(object.handle)
    }

    /// Takes back a reference from the program.
    pub const fn adopt(handle: Handle<T::Kind>) -> Hold<T> {
        Hold(handle)
    }

    /// Gives the reference to the program.
    pub fn into_handle(self) -> Handle<T::Kind> {
        std::mem::ManuallyDrop::new(self).0
    }

    pub fn handle(&self) -> Handle<T::Kind> {
        self.0
    }

    /// It fails only if the program has freed more references than it had.
    pub fn get(&self) -> Result<Live<'_, T>> {
        Live::new(self.0)
    }
}

impl<T: Counted> Clone for Hold<T> {
    fn clone(&self) -> Hold<T> {
        self.get().map_or_else(|_| Hold(self.0), Hold::new)
    }
}

impl<T: Counted> Drop for Hold<T> {
    fn drop(&mut self) {
        let object = T::table().get(self.0.id()).filter(|_| !self.0.is_predefined());
        if object.is_some_and(|object| object.references().0.fetch_sub(1, AcqRel) == 1) {
            T::table().remove(self.0.id());
        }
    }
}

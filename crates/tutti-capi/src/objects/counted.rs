//! Objects whose handle stays valid for as long as other objects refer to it.

use std::mem::ManuallyDrop;

use tutti_base::Result;
use tutti_shm::ReferenceCount;

use crate::argument::HandleVariable;
use crate::handle::{Handle, Object, WithHandle};

pub trait Counted: Object {
    /// It starts at one, for the handle that the program gets.
    fn reference_count(&self) -> &ReferenceCount;
}

/// One counted reference. Those to predefined objects are not counted.
pub struct Reference<T: Counted>(Handle<T::Kind>);

impl<T: Counted> Reference<T> {
    pub fn new(object: WithHandle<T>) -> Reference<T> {
        if !object.handle().is_predefined() {
            object.reference_count().add(1);
        }
        Reference(object.handle())
    }

    pub const fn predefined(handle: Handle<T::Kind>) -> Reference<T> {
        assert!(handle.is_predefined());
        Reference(handle)
    }

    /// A new reference to an object that the program made, unless its last one has gone.
    pub fn find(handle: Handle<T::Kind>) -> Option<Reference<T>> {
        let is_counted = T::table().inspect(handle, |object| object.reference_count().try_add())?;
        if is_counted { Some(Reference(handle)) } else { None }
    }

    /// Takes back a reference from the program.
    ///
    /// # Safety
    /// The program has that reference, and uses it no more.
    pub unsafe fn from_handle(handle: Handle<T::Kind>) -> Reference<T> {
        Reference(handle)
    }

    /// Gives the reference to the program.
    pub fn into_handle(self) -> Handle<T::Kind> {
        ManuallyDrop::new(self).0
    }

    pub fn handle(&self) -> Handle<T::Kind> {
        self.0
    }
}

impl<T: Counted> Clone for Reference<T> {
    fn clone(&self) -> Reference<T> {
        if !self.0.is_predefined() {
            T::table().inspect(self.0, |object| object.reference_count().add(1));
        }
        Reference(self.0)
    }
}

impl<T: Counted> Drop for Reference<T> {
    fn drop(&mut self) {
        if self.0.is_predefined() {
            return;
        }
        let is_last = T::table().inspect(self.0, |object| object.reference_count().release());
        if is_last == Some(true) {
            // SAFETY: this was the last reference, so the program has none to lend to a call.
            drop(unsafe { T::table().remove(self.0) });
        }
    }
}

impl<T: Counted> HandleVariable<'_, T> {
    /// Drops the program's reference, and sets the variable to the null handle.
    pub fn release(self) -> Result {
        let handle = self.get()?.handle();
        // SAFETY: the program frees only a reference that it has, and the borrows of `get` have ended.
        drop(unsafe { Reference::<T>::from_handle(handle) });
        self.clear()
    }
}

//! Communicators.

use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;

use tutti_boot::Launch;

use crate::codes;
use crate::prelude::*;

pub struct CommObject {
    pub name: Name,
    pub handler: HandlerSlot,
    attributes: Attributes,
}

impl Object for CommObject {
    table_of!(CommObject, Comm);
}

impl Attributed for CommObject {
    fn attributes(&self) -> &Attributes {
        &self.attributes
    }

    /// Every communicator has those of `MPI_COMM_WORLD`, since a program that uses sessions has no world.
    fn predefined_attribute(&self, key: i32) -> Option<Option<Pointer>> {
        static VALUES: [AtomicI32; 6] = [const { AtomicI32::new(0) }; 6];
        if key == constant::LASTUSEDCODE.get() {
            return Some(Some(Pointer::to(codes::last_class())));
        }
        let launch = Launch::get().ok()?;
        let attributes = [
            (constant::TAG_UB, Some(i32::MAX)),
            (constant::HOST, Some(constant::PROC_NULL.get())),
            (constant::IO, Some(constant::ANY_SOURCE.get())),
            (constant::WTIME_IS_GLOBAL, Some(0)),
            (constant::APPNUM, launch.appnum().map(|number| number as i32)),
            (constant::UNIVERSE_SIZE, launch.universe_size().map(|size| size as i32)),
        ];
        let ((_, value), variable) = attributes.iter().zip(&VALUES).find(|((name, _), _)| name.get() == key)?;
        Some(value.map(|value| variable.store(value, Relaxed)).map(|()| Pointer::to(variable)))
    }
}

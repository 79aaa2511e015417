//! Error handlers, for any kind of object.

use std::ffi::CStr;

use tutti_base::{Result, ensure};
use tutti_boot::Launch;
use tutti_shm::ReferenceCount;
use tutti_sys::Lock;

use super::counted::{Counted, Reference};
use crate::argument::Out;
use crate::argument::callback::HandleError;
use crate::codes::Code;
use crate::constant;
use crate::handle::{Handle, Kind, Object, WithHandle, kind, table_of};

pub struct Errhandler {
    pub(super) action: Action,
    reference_count: ReferenceCount,
}

#[derive(Clone, Copy)]
pub(super) enum Action {
    Abort,
    Return,
    Call {
        function: HandleError,
        /// The kind of object that the function is for.
        kind: &'static str,
        /// Calls it with the object that has a number, or with the null handle.
        call: fn(HandleError, Option<u32>, Code, &CStr) -> Code,
    },
}

impl Object for Errhandler {
    table_of!(Errhandler, Errhandler);

    fn predefined(handle: Handle<kind::Errhandler>) -> Option<Errhandler> {
        let action = match handle {
            constant::ERRORS_ARE_FATAL | constant::ERRORS_ABORT => Action::Abort,
            constant::ERRORS_RETURN => Action::Return,
            _ => return None,
        };
        Some(Errhandler { action, reference_count: ReferenceCount::default() })
    }
}

impl Counted for Errhandler {
    fn reference_count(&self) -> &ReferenceCount {
        &self.reference_count
    }
}

impl Errhandler {
    /// A handler that calls the program, for objects of kind `K`.
    pub fn new<K: Kind>(function: HandleError) -> Errhandler {
        let call = |function: HandleError, id: Option<u32>, code, message: &CStr| {
            function.call(id.map_or(Handle::<K>::NULL, Handle::new), code, message)
        };
        let action = Action::Call { function, kind: K::NAME, call };
        Errhandler { action, reference_count: ReferenceCount::default() }
    }
}

/// The error handler of one object. The default is to have none, which acts as `MPI_ERRORS_ARE_FATAL`.
#[derive(Default)]
pub struct HandlerSlot(Lock<Option<Reference<Errhandler>>>);

impl HandlerSlot {
    /// The slot of a predefined communicator, with the handler that the launcher was asked for.
    pub fn initial() -> HandlerSlot {
        HandlerSlot(Lock::new(initial_handler().map(Reference::predefined)))
    }

    /// The handler of `MPI_FILE_NULL`, which new files inherit.
    pub fn for_new_files() -> &'static HandlerSlot {
        static SLOT: HandlerSlot = HandlerSlot(Lock::new(Some(Reference::predefined(constant::ERRORS_RETURN))));
        &SLOT
    }

    /// A slot that starts with `handler`, for an object of kind `K`.
    pub fn with<K: Kind>(handler: WithHandle<Errhandler>) -> Result<HandlerSlot> {
        let slot = HandlerSlot::default();
        slot.set::<K>(handler)?;
        Ok(slot)
    }

    /// The body of `MPI_Comm_set_errhandler` and its like.
    pub fn set<K: Kind>(&self, handler: WithHandle<Errhandler>) -> Result {
        if let Action::Call { kind, .. } = handler.action {
            ensure!(kind == K::NAME, Arg, "the error handler was made for a {kind}, not a {}", K::NAME);
        }
        *self.0.lock() = Some(Reference::new(handler));
        Ok(())
    }

    /// The body of `MPI_Comm_get_errhandler` and its like.
    pub fn get(&self, handler: Out<Handle<kind::Errhandler>>) -> Result {
        let reference = self.0.lock().clone();
        handler.set(reference.map_or(constant::ERRORS_ARE_FATAL, Reference::into_handle))
    }

    /// The present handler, without a reference.
    pub fn peek(&self) -> Option<Handle<kind::Errhandler>> {
        self.0.lock().as_ref().map(Reference::handle)
    }
}

impl Clone for HandlerSlot {
    fn clone(&self) -> HandlerSlot {
        HandlerSlot(Lock::new(self.0.lock().clone()))
    }
}

/// The handler that also serves before `MPI_Init` and after `MPI_Finalize`, unless it is `MPI_ERRORS_ARE_FATAL`.
pub(super) fn initial_handler() -> Option<Handle<kind::Errhandler>> {
    match Launch::get().ok()?.program().errhandler.as_deref()? {
        "mpi_errors_return" => Some(constant::ERRORS_RETURN),
        "mpi_errors_abort" => Some(constant::ERRORS_ABORT),
        _ => None,
    }
}

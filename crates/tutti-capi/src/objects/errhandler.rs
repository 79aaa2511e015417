//! Error handlers, for any kind of object.

use std::ffi::CString;
use std::io::Write;

use tutti_boot::{Launch, abort_status};
use tutti_sys::Lock;

use crate::codes;
use crate::prelude::callback::HandleError;
use crate::prelude::*;

pub struct Errhandler {
    action: Action,
    references: References,
}

#[derive(Clone, Copy)]
enum Action {
    Abort,
    Return,
    /// `null` is the null handle of the kind that the function is for.
    Call {
        function: HandleError,
        kind: &'static str,
        null: usize,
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
        Some(Errhandler { action, references: References::default() })
    }
}

impl Counted for Errhandler {
    fn references(&self) -> &References {
        &self.references
    }
}

impl Errhandler {
    /// A handler that calls the program, for objects of kind `K`.
    pub fn new<K: Kind>(function: HandleError) -> Errhandler {
        let action = Action::Call { function, kind: K::NAME, null: Handle::<K>::NULL.raw().0 };
        Errhandler { action, references: References::default() }
    }
}

/// The error handler of one object. The default is to have none, which acts as `MPI_ERRORS_ARE_FATAL`.
#[derive(Default)]
pub struct HandlerSlot(Lock<Option<Hold<Errhandler>>>);

impl HandlerSlot {
    /// The slot of a predefined communicator, with the handler that the launcher was asked for.
    pub fn initial() -> HandlerSlot {
        HandlerSlot(Lock::new(initial_handler().map(Hold::adopt)))
    }

    /// The handler of `MPI_FILE_NULL`, which new files inherit.
    pub fn for_new_files() -> &'static HandlerSlot {
        static SLOT: HandlerSlot = HandlerSlot(Lock::new(Some(Hold::adopt(constant::ERRORS_RETURN))));
        &SLOT
    }

    /// A slot that starts with `handler`, for an object of kind `K`.
    pub fn with<K: Kind>(handler: Live<Errhandler>) -> Result<HandlerSlot> {
        let slot = HandlerSlot::default();
        slot.set::<K>(handler).map(|()| slot)
    }

    /// The body of `MPI_Comm_set_errhandler` and its like.
    pub fn set<K: Kind>(&self, handler: Live<Errhandler>) -> Result {
        if let Action::Call { kind, .. } = handler.action {
            ensure!(kind == K::NAME, Arg, "the error handler was made for a {kind}, not a {}", K::NAME);
        }
        *self.0.lock() = Some(Hold::new(handler));
        Ok(())
    }

    /// The body of `MPI_Comm_get_errhandler` and its like.
    pub fn get(&self, handler: Out<Handle<kind::Errhandler>>) -> Result {
        handler.set(self.0.lock().clone().map_or(constant::ERRORS_ARE_FATAL, Hold::into_handle))
    }

    /// The present handler, without a reference.
    #[inline]
    pub fn peek(&self) -> Option<Handle<kind::Errhandler>> {
        self.0.lock().as_ref().map(Hold::handle)
    }
}

impl Clone for HandlerSlot {
    fn clone(&self) -> HandlerSlot {
        HandlerSlot(Lock::new(self.0.lock().clone()))
    }
}

impl Owner {
    /// The object's handler, and its handle as C sees it. `None` if there is no such object.
    fn slot(self) -> Option<(&'static HandlerSlot, usize)> {
        match self {
            Owner::Comm(comm) => Some((&comm.object::<CommObject>().ok()?.handler, comm.raw().0)),
            Owner::Win(win) => Some((&win.object::<WinObject>().ok()?.handler, win.raw().0)),
            Owner::Session(session) => Some((&session.object::<SessionObject>().ok()?.handler, session.raw().0)),
            Owner::File(file) if FileObject::table().get(file.id()).is_some() => {
                Some((&file.object::<FileObject>().ok()?.handler, file.raw().0))
            }
            Owner::File(_) => Some((HandlerSlot::for_new_files(), constant::FILE_NULL.raw().0)),
            Owner::Errhandler(_) | Owner::Process | Owner::Caller => None,
        }
    }

    /// The handler that applies, and the handle to give it.
    fn handler(self) -> Option<(Handle<kind::Errhandler>, Option<usize>)> {
        let own = |(slot, object): (&HandlerSlot, usize)| Some((slot.peek()?, Some(object)));
        match (self, self.slot()) {
            (Owner::Caller, _) => Some((constant::ERRORS_RETURN, None)),
            (Owner::Errhandler(handler), _) if handler.object::<Errhandler>().is_ok() => Some((handler, None)),
            (_, Some(slot)) => own(slot),
            // MPI 4.0 moved such errors from the world to self, so the world's handler serves until self has one.
            _ => [constant::COMM_SELF, constant::COMM_WORLD].into_iter().find_map(|it| own(Owner::Comm(it).slot()?)),
        }
    }

    /// Runs the handler that applies. If that returns, it gives the code for the call to return.
    pub fn handle_error(self, mut code: i32, message: &str) -> i32 {
        let action = |(handler, object): (Handle<_>, _)| Some((handler.object::<Errhandler>().ok()?.action, object));
        let handler = self.handler().or_else(|| Some((initial_handler()?, None)));
        match handler.and_then(action).unwrap_or((Action::Abort, None)) {
            (Action::Return, _) => {}
            (Action::Call { function, null, .. }, object) => {
                let message = CString::new(message).unwrap_or_default();
                function.call(&mut object.unwrap_or(null), &mut code, message.as_ptr(), Pointer(0));
            }
            (Action::Abort, _) => {
                let added = || Some(String::from_utf8_lossy(&codes::text(code).ok()?).into_owned());
                let class = codes::predefined(code).map(|(name, _)| name.into()).or_else(added);
                let class = class.filter(|text| !text.is_empty()).unwrap_or_else(|| format!("error code {code}"));
                abort(code, &format!("{message} ({class})"))
            }
        }
        code
    }

    /// The body of `MPI_Comm_call_errhandler` and its like.
    pub fn call_handler(self, code: i32) -> Result {
        let message = "the program called its error handler";
        codes::remember(code, message);
        self.handle_error(code, message);
        Ok(())
    }
}

/// The handler that also serves before `MPI_Init` and after `MPI_Finalize`, unless it is `MPI_ERRORS_ARE_FATAL`.
fn initial_handler() -> Option<Handle<kind::Errhandler>> {
    match Launch::get().ok()?.program().errhandler.as_deref()? {
        "mpi_errors_return" => Some(constant::ERRORS_RETURN),
        "mpi_errors_abort" => Some(constant::ERRORS_ABORT),
        _ => None,
    }
}

/// Ends the job.
pub fn abort(code: i32, message: &str) -> ! {
    match Launch::get() {
        Ok(launch) => launch.abort(code, message),
        Err(_) => {
            let _ = writeln!(std::io::stderr(), "tutti: {message}");
            std::process::exit(abort_status(code).into())
        }
    }
}

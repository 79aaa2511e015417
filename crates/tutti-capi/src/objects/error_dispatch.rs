//! Finds the error handler that applies, and runs it.

use std::ffi::CString;
use std::io::Write;

use tutti_base::Result;
use tutti_boot::{Launch, abort_status};

use super::comm::CommObject;
use super::errhandler::{Action, Errhandler, HandlerSlot, initial_handler};
use super::file::FileObject;
use super::session::SessionObject;
use super::window::WinObject;
use crate::codes::{self, Code};
use crate::constant;
use crate::failure::Owner;
use crate::handle::{Handle, Kind, Object, kind};

struct Applicable {
    handler: Handle<kind::Errhandler>,
    /// The number of the handle to give it.
    object: Option<u32>,
}

/// Runs the handler that applies. If that returns, this gives the code for the call to return.
pub fn invoke_handler(owner: Owner, code: Code, message: &str) -> Code {
    let found = find_handler(owner).or_else(|| Some(Applicable { handler: initial_handler()?, object: None }));
    let Some(Applicable { handler, object }) = found else { abort_for_error(code, message) };
    match handler.inspect(|handler: &Errhandler| handler.action).unwrap_or(Action::Abort) {
        Action::Abort => abort_for_error(code, message),
        Action::Return => code,
        Action::Call { function, call, .. } => call(function, object, code, &CString::new(message).unwrap_or_default()),
    }
}

/// The body of `MPI_Comm_call_errhandler` and its like.
pub fn call_handler(owner: Owner, code: Code) -> Result {
    let message = "the program called its error handler";
    codes::remember(code, message);
    invoke_handler(owner, code, message);
    Ok(())
}

fn find_handler(owner: Owner) -> Option<Applicable> {
    let own = match owner {
        Owner::Comm(handle) => handle.inspect(|comm: &CommObject| in_slot(&comm.handler, handle)),
        Owner::Win(handle) => handle.inspect(|window: &WinObject| in_slot(&window.handler, handle)),
        Owner::Session(handle) => handle.inspect(|session: &SessionObject| in_slot(&session.handler, handle)),
        Owner::File(handle) if FileObject::table().contains(handle) => {
            handle.inspect(|file: &FileObject| in_slot(&file.handler, handle))
        }
        Owner::File(_) => return in_slot(HandlerSlot::for_new_files(), constant::FILE_NULL),
        Owner::Errhandler(handler) => handler.inspect(|_: &Errhandler| Some(Applicable { handler, object: None })),
        Owner::Caller => return Some(Applicable { handler: constant::ERRORS_RETURN, object: None }),
        Owner::Process => return process_handler(),
    };
    own.unwrap_or_else(|_no_such_object| process_handler())
}

fn in_slot<K: Kind>(slot: &HandlerSlot, object: Handle<K>) -> Option<Applicable> {
    Some(Applicable { handler: slot.peek()?, object: Some(object.id()) })
}

/// MPI 4.0 moved errors without an object from the world to self, so the world's handler serves until self has one.
fn process_handler() -> Option<Applicable> {
    for handle in [constant::COMM_SELF, constant::COMM_WORLD] {
        if let Ok(Some(found)) = handle.inspect(|comm: &CommObject| in_slot(&comm.handler, handle)) {
            return Some(found);
        }
    }
    None
}

fn abort_for_error(code: Code, message: &str) -> ! {
    abort_job(code.number, &format!("{message} ({})", name_of(code)))
}

fn name_of(code: Code) -> String {
    if let Some(class) = codes::predefined(code) {
        return class.name.into();
    }
    match codes::text(code) {
        Ok(text) if !text.is_empty() => String::from_utf8_lossy(&text).into(),
        _ => format!("error code {code}"),
    }
}

pub fn abort_job(code: i32, message: &str) -> ! {
    match Launch::get() {
        Ok(launch) => launch.abort(code, message),
        Err(cause) => {
            let _ = writeln!(std::io::stderr(), "tutti: {message}");
            if !message.contains(cause.message()) {
                let _ = writeln!(std::io::stderr(), "tutti: {}", cause.message());
            }
            std::process::exit(abort_status(code).into())
        }
    }
}

//! Error handlers, classes and codes.

use crate::codes;
use crate::prelude::callback::HandleError;
use crate::prelude::*;

pub use self::{
    comm_create_errhandler as errhandler_create, comm_get_errhandler as errhandler_get,
    comm_set_errhandler as errhandler_set,
};

pub fn comm_create_errhandler(function: HandleError, handler: Out<Errhandler>) -> Result {
    handler.set(Errhandler::new::<kind::Comm>(function))
}

pub fn win_create_errhandler(function: HandleError, handler: Out<Errhandler>) -> Result {
    handler.set(Errhandler::new::<kind::Win>(function))
}

pub fn file_create_errhandler(function: HandleError, handler: Out<Errhandler>) -> Result {
    handler.set(Errhandler::new::<kind::File>(function))
}

pub fn session_create_errhandler(function: HandleError, handler: Out<Errhandler>) -> Result {
    handler.set(Errhandler::new::<kind::Session>(function))
}

pub fn errhandler_free(handler: InOut<Handle<kind::Errhandler>>) -> Result {
    drop(Hold::<Errhandler>::adopt(Live::<Errhandler>::new(handler.get()?)?.handle));
    handler.set(Handle::NULL)
}

pub fn comm_set_errhandler(comm: &CommObject, handler: Live<Errhandler>) -> Result {
    comm.handler.set::<kind::Comm>(handler)
}

pub fn comm_get_errhandler(comm: &CommObject, handler: Out<Handle<kind::Errhandler>>) -> Result {
    comm.handler.get(handler)
}

pub fn comm_call_errhandler(comm: Live<CommObject>, code: i32) -> Result {
    Owner::Comm(comm.handle).call_handler(code)
}

pub fn error_class(code: i32, class: Out<i32>) -> Result {
    class.set(codes::class(code)?)
}

pub fn error_string(code: i32, text: OutString, length: Out<usize>) -> Result {
    length.set(text.write(&codes::text(code)?, constant::MAX_ERROR_STRING.unsigned())?)
}

pub fn add_error_class(class: Out<i32>) -> Result {
    class.set(codes::add(None)?)
}

pub fn add_error_code(class: i32, code: Out<i32>) -> Result {
    code.set(codes::add(Some(class))?)
}

pub fn add_error_string(code: i32, text: &CStr) -> Result {
    let text = text.to_bytes();
    let longest = constant::MAX_ERROR_STRING.unsigned();
    ensure!(text.len() <= longest, Arg, "the string has {} bytes, but at most {longest} fit", text.len());
    codes::replace_text(code, Some(text)).map(drop)
}

pub fn remove_error_class(class: i32) -> Result {
    codes::remove(class, true)
}

pub fn remove_error_code(code: i32) -> Result {
    codes::remove(code, false)
}

pub fn remove_error_string(code: i32) -> Result {
    ensure!(codes::replace_text(code, None)?.is_some(), Arg, "error code {code} has no string");
    Ok(())
}

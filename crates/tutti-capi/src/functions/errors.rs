//! Error handlers, classes and codes.

use std::ffi::CStr;

use tutti_base::{Result, ensure};

use crate::argument::callback::HandleError;
use crate::argument::{HandleVariable, Out, OutString};
use crate::codes::{self, Code, added};
use crate::constant;
use crate::failure::Owner;
use crate::handle::{Handle, WithHandle, kind};
use crate::objects::{CommObject, Errhandler, call_handler};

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

pub fn errhandler_free(handler: HandleVariable<Errhandler>) -> Result {
    handler.release()
}

pub fn comm_set_errhandler(comm: &CommObject, handler: WithHandle<Errhandler>) -> Result {
    comm.handler.set::<kind::Comm>(handler)
}

pub fn comm_get_errhandler(comm: &CommObject, handler: Out<Handle<kind::Errhandler>>) -> Result {
    comm.handler.get(handler)
}

pub fn comm_call_errhandler(comm: WithHandle<CommObject>, code: Code) -> Result {
    call_handler(Owner::Comm(comm.handle()), code)
}

pub fn error_class(code: Code, class: Out<i32>) -> Result {
    class.set(added::class(code)?)
}

pub fn error_string(code: Code, text: OutString, length: Out<usize>) -> Result {
    length.set(text.write(codes::text(code)?)?)
}

pub fn add_error_class(class: Out<Code>) -> Result {
    class.set(added::add_class(class.abi()))
}

pub fn add_error_code(class: Code, code: Out<Code>) -> Result {
    code.set(added::add_code(class)?)
}

pub fn add_error_string(code: Code, text: &CStr) -> Result {
    let text = text.to_bytes();
    let longest = constant::MAX_ERROR_STRING.unsigned(code.abi);
    ensure!(text.len() <= longest, Arg, "the string has {} bytes, but at most {longest} fit", text.len());
    added::set_text(code, text)
}

pub fn remove_error_class(class: Code) -> Result {
    added::remove_class(class)
}

pub fn remove_error_code(code: Code) -> Result {
    added::remove_code(code)
}

pub fn remove_error_string(code: Code) -> Result {
    added::remove_text(code)
}

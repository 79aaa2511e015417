//! The attributes and names of communicators, datatypes and windows.

use std::ffi::CStr;

use tutti_base::Result;

use crate::argument::callback::{CopyAttribute, DeleteAttribute};
use crate::argument::{InOut, Out, OutString, Pointer};
use crate::failure::Failure;
use crate::handle::{WithHandle, kind};
use crate::objects::{CommObject, DatatypeObject, Keyval, Name, WinObject};

pub use self::{
    comm_create_keyval as keyval_create, comm_delete_attr as attr_delete, comm_free_keyval as keyval_free,
    comm_get_attr as attr_get, comm_set_attr as attr_put,
};

pub fn comm_create_keyval(
    copy: Option<CopyAttribute>,
    delete: Option<DeleteAttribute>,
    key: Out<u32>,
    state: Pointer,
) -> Result {
    Keyval::create::<kind::Comm>(copy, delete, key, state)
}

pub fn comm_free_keyval(key: InOut<i32>) -> Result {
    Keyval::free::<kind::Comm>(key)
}

pub fn comm_set_attr(comm: WithHandle<CommObject>, key: i32, value: Pointer) -> Result<(), Failure> {
    comm.set_attribute(key, value)
}

pub fn comm_get_attr(comm: WithHandle<CommObject>, key: i32, value: Out<Pointer>, flag: Out<bool>) -> Result {
    comm.get_attribute(key, value, flag)
}

pub fn comm_delete_attr(comm: WithHandle<CommObject>, key: i32) -> Result<(), Failure> {
    comm.delete_attribute(key)
}

pub fn comm_set_name(comm: &CommObject, name: &CStr) -> Result {
    comm.name.set(name);
    comm.set_name(&comm.name.text());
    Ok(())
}

pub fn comm_get_name(comm: Option<&CommObject>, name: OutString, length: Out<usize>) -> Result {
    match comm {
        Some(comm) => comm.name.get(name, length),
        None => Name::new("MPI_COMM_NULL").get(name, length),
    }
}

pub fn type_create_keyval(
    copy: Option<CopyAttribute>,
    delete: Option<DeleteAttribute>,
    key: Out<u32>,
    state: Pointer,
) -> Result {
    Keyval::create::<kind::Datatype>(copy, delete, key, state)
}

pub fn type_free_keyval(key: InOut<i32>) -> Result {
    Keyval::free::<kind::Datatype>(key)
}

pub fn type_set_attr(datatype: WithHandle<DatatypeObject>, key: i32, value: Pointer) -> Result<(), Failure> {
    datatype.set_attribute(key, value)
}

pub fn type_get_attr(datatype: WithHandle<DatatypeObject>, key: i32, value: Out<Pointer>, flag: Out<bool>) -> Result {
    datatype.get_attribute(key, value, flag)
}

pub fn type_delete_attr(datatype: WithHandle<DatatypeObject>, key: i32) -> Result<(), Failure> {
    datatype.delete_attribute(key)
}

pub fn type_set_name(datatype: &DatatypeObject, name: &CStr) -> Result {
    datatype.name.set(name);
    Ok(())
}

pub fn type_get_name(datatype: Option<&DatatypeObject>, name: OutString, length: Out<usize>) -> Result {
    match datatype {
        Some(datatype) => datatype.name.get(name, length),
        None => Name::new("MPI_DATATYPE_NULL").get(name, length),
    }
}

pub fn win_create_keyval(
    copy: Option<CopyAttribute>,
    delete: Option<DeleteAttribute>,
    key: Out<u32>,
    state: Pointer,
) -> Result {
    Keyval::create::<kind::Win>(copy, delete, key, state)
}

pub fn win_free_keyval(key: InOut<i32>) -> Result {
    Keyval::free::<kind::Win>(key)
}

pub fn win_set_attr(window: WithHandle<WinObject>, key: i32, value: Pointer) -> Result<(), Failure> {
    window.set_attribute(key, value)
}

pub fn win_get_attr(window: WithHandle<WinObject>, key: i32, value: Out<Pointer>, flag: Out<bool>) -> Result {
    window.get_attribute(key, value, flag)
}

pub fn win_delete_attr(window: WithHandle<WinObject>, key: i32) -> Result<(), Failure> {
    window.delete_attribute(key)
}

pub fn win_set_name(window: &WinObject, name: &CStr) -> Result {
    window.name.set(name);
    Ok(())
}

pub fn win_get_name(window: Option<&WinObject>, name: OutString, length: Out<usize>) -> Result {
    match window {
        Some(window) => window.name.get(name, length),
        None => Name::new("MPI_WIN_NULL").get(name, length),
    }
}

//! Attributes and names of communicators.

use crate::prelude::callback::{CopyAttribute, DeleteAttribute};
use crate::prelude::*;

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

pub fn comm_set_attr(comm: Live<CommObject>, key: i32, value: Pointer) -> Result<(), Failure> {
    comm.set_attribute(key, value)
}

pub fn comm_get_attr(comm: Live<CommObject>, key: i32, value: Out<Pointer>, found: Out<bool>) -> Result {
    comm.get_attribute(key, value, found)
}

pub fn comm_delete_attr(comm: Live<CommObject>, key: i32) -> Result<(), Failure> {
    comm.delete_attribute(key)
}

pub fn comm_set_name(comm: &CommObject, name: &CStr) -> Result {
    comm.name.set(name);
    comm.set_name(&comm.name.text());
    Ok(())
}

pub fn comm_get_name(comm: Option<&CommObject>, name: OutString, length: Out<usize>) -> Result {
    comm.map_or(&Name::new("MPI_COMM_NULL"), |comm| &comm.name).get(name, length)
}

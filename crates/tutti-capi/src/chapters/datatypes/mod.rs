//! Datatypes and operations: their lives, names, attributes and measures.

pub(crate) mod constructors;
pub(crate) mod contents;
pub(crate) mod operations;
pub(crate) mod packing;

use crate::prelude::callback::{CopyAttribute, DeleteAttribute};
use crate::prelude::*;

pub use self::{
    get_address as address, get_elements as get_elements_x, status_set_elements as status_set_elements_x,
    type_get_extent as type_get_extent_x, type_get_true_extent as type_get_true_extent_x, type_size as type_size_x,
};

pub fn type_commit(datatype: InOut<Handle<kind::Datatype>>) -> Result {
    datatype.get()?.object().map(DatatypeObject::commit)
}

pub fn type_free(variable: InOut<Handle<kind::Datatype>>) -> Result<(), Failure> {
    let datatype = Live::<DatatypeObject>::new(variable.get()?)?;
    datatype.handle.check_freeable()?;
    if datatype.is_fortran_kind() {
        return Err(error!(Type, "the datatype of a Fortran kind is predefined, and cannot be freed").into());
    }
    datatype.delete_attributes()?;
    drop(Hold::<DatatypeObject>::adopt(datatype.handle));
    Ok(variable.set(Handle::NULL)?)
}

pub fn type_dup(old: Live<DatatypeObject>, new: Out<Handle<kind::Datatype>>) -> Result<(), Failure> {
    new.set(Handle::NULL)?;
    Ok(new.set(old.duplicate(DatatypeObject::new(old.datatype.dup()?, old.is_committed()))?)?)
}

pub fn type_size(object: &DatatypeObject, size: Out<Size>) -> Result {
    size.set(Size(object.datatype.size()))
}

pub fn type_get_extent(object: &DatatypeObject, lower_bound: Out<isize>, extent: Out<isize>) -> Result {
    type_lb(object, lower_bound).and(type_extent(object, extent))
}

pub fn type_get_true_extent(object: &DatatypeObject, lower_bound: Out<isize>, extent: Out<usize>) -> Result {
    let bounds = object.datatype.true_bounds();
    lower_bound.set(bounds.start).and(extent.set(bounds.len()))
}

pub fn type_extent(object: &DatatypeObject, extent: Out<isize>) -> Result {
    extent.set(object.datatype.extent())
}

pub fn type_lb(object: &DatatypeObject, bound: Out<isize>) -> Result {
    bound.set(object.datatype.lower_bound())
}

pub fn type_ub(object: &DatatypeObject, bound: Out<isize>) -> Result {
    bound.set(object.datatype.upper_bound())
}

pub fn get_count(status: Status, object: &DatatypeObject, count: Out<Option<Size>>) -> Result {
    let (bytes, size) = (status.bytes(), object.datatype.size());
    count.set(if size == 0 { Some(Size(0)) } else { bytes.is_multiple_of(size).then_some(Size(bytes / size)) })
}

pub fn get_elements(status: Status, object: &DatatypeObject, count: Out<Option<Size>>) -> Result {
    count.set(object.datatype.elements_in(status.bytes()).map(Size))
}

pub fn status_set_elements(status: Status, object: &DatatypeObject, Count(count): Count) -> Result {
    let bytes = object.datatype.size_of_elements(count).filter(|bytes| *bytes <= isize::MAX as usize);
    let bytes = bytes.ok_or_else(|| error!(Count, "no message of this datatype has {count} elements"))?;
    status.set_outcome(bytes, status.is_cancelled());
    Ok(())
}

pub fn get_address(location: Buf, address: Out<isize>) -> Result {
    address.set(location.address() as isize)
}

pub fn type_set_name(datatype: &DatatypeObject, name: &CStr) -> Result {
    datatype.name.set(name);
    Ok(())
}

pub fn type_get_name(datatype: Option<&DatatypeObject>, name: OutString, length: Out<usize>) -> Result {
    datatype.map_or(&Name::new("MPI_DATATYPE_NULL"), |datatype| &datatype.name).get(name, length)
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

pub fn type_set_attr(datatype: Live<DatatypeObject>, key: i32, value: Pointer) -> Result<(), Failure> {
    datatype.set_attribute(key, value)
}

pub fn type_get_attr(datatype: Live<DatatypeObject>, key: i32, value: Out<Pointer>, found: Out<bool>) -> Result {
    datatype.get_attribute(key, value, found)
}

pub fn type_delete_attr(datatype: Live<DatatypeObject>, key: i32) -> Result<(), Failure> {
    datatype.delete_attribute(key)
}

/// Predefined datatypes end with MPI, and so must their attributes.
pub(crate) fn delete_predefined_attributes() -> Result<(), Failure> {
    let handles = DatatypeObject::table().handles().into_iter().filter(|handle| handle.is_predefined());
    handles.flat_map(Live::<DatatypeObject>::new).try_for_each(Live::delete_attributes)
}

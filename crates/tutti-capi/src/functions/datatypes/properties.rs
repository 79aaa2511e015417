//! Committing, duplicating, freeing and measuring datatypes.

use tutti_base::{Result, error};

use crate::argument::{Count, HandleVariable, Out, Size, Status, UntypedBuffer};
use crate::failure::Failure;
use crate::handle::{Handle, WithHandle, kind};
use crate::objects::DatatypeObject;

pub use self::{
    get_address as address, get_elements as get_elements_x, status_set_elements as status_set_elements_x,
    type_get_extent as type_get_extent_x, type_get_true_extent as type_get_true_extent_x, type_size as type_size_x,
};

pub fn type_commit(variable: HandleVariable<DatatypeObject>) -> Result {
    variable.get()?.commit();
    Ok(())
}

pub fn type_free(variable: HandleVariable<DatatypeObject>) -> Result<(), Failure> {
    let object = variable.get()?;
    object.handle().check_freeable()?;
    if object.is_fortran_kind() {
        return Err(error!(Type, "the datatype of a Fortran kind is predefined, and cannot be freed").into());
    }
    object.delete_attributes()?;
    Ok(variable.release()?)
}

pub fn type_dup(old: WithHandle<DatatypeObject>, new: Out<Handle<kind::Datatype>>) -> Result<(), Failure> {
    new.set(Handle::NULL)?;
    let duplicate = DatatypeObject::new(old.datatype.dup()?);
    if old.is_committed() {
        duplicate.commit();
    }
    Ok(new.set(old.insert_duplicate(duplicate)?)?)
}

pub fn type_size(object: &DatatypeObject, size: Out<Size>) -> Result {
    size.set(Size(object.datatype.size()))
}

pub fn type_get_extent(object: &DatatypeObject, lower_bound: Out<isize>, extent: Out<isize>) -> Result {
    lower_bound.set(object.datatype.lower_bound())?;
    extent.set(object.datatype.extent())
}

pub fn type_get_true_extent(object: &DatatypeObject, lower_bound: Out<isize>, extent: Out<usize>) -> Result {
    let bounds = object.datatype.true_bounds();
    lower_bound.set(bounds.start)?;
    extent.set(bounds.len())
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
    let bytes = status.bytes();
    match object.datatype.size() {
        0 => count.set(Some(Size(0))),
        size if bytes.is_multiple_of(size) => count.set(Some(Size(bytes / size))),
        _ => count.set(None),
    }
}

pub fn get_elements(status: Status, object: &DatatypeObject, count: Out<Option<Size>>) -> Result {
    count.set(object.datatype.elements_in(status.bytes()).map(Size))
}

pub fn status_set_elements(status: Status, object: &DatatypeObject, Count(count): Count) -> Result {
    let bytes = object.datatype.size_of_elements(count).filter(|bytes| *bytes <= isize::MAX as usize);
    let bytes = bytes.ok_or_else(|| error!(Count, "no message of this datatype has {count} elements"))?;
    status.set_private_fields(bytes, status.is_cancelled());
    Ok(())
}

pub fn get_address(location: UntypedBuffer, address: Out<isize>) -> Result {
    address.set(location.address() as isize)
}

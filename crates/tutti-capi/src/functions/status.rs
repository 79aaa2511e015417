//! The fields of a status.

use tutti_base::Result;

use crate::argument::{Out, Status};
use crate::constant;

pub use self::{
    status_c2f as status_c2f08, status_c2f as status_f082c, status_c2f as status_f082f, status_c2f as status_f2c,
    status_c2f as status_f2f08,
};

pub fn status_get_source(status: Status, source: Out<i32>) -> Result {
    source.set(status.field(constant::F_SOURCE))
}

pub fn status_get_tag(status: Status, tag: Out<i32>) -> Result {
    tag.set(status.field(constant::F_TAG))
}

pub fn status_get_error(status: Status, error: Out<i32>) -> Result {
    error.set(status.field(constant::F_ERROR))
}

pub fn status_set_source(status: Status, source: i32) -> Result {
    status.set_field(constant::F_SOURCE, source);
    Ok(())
}

pub fn status_set_tag(status: Status, tag: i32) -> Result {
    status.set_field(constant::F_TAG, tag);
    Ok(())
}

pub fn status_set_error(status: Status, error: i32) -> Result {
    status.set_field(constant::F_ERROR, error);
    Ok(())
}

pub fn status_set_cancelled(status: Status, cancelled: bool) -> Result {
    status.set_private_fields(status.bytes(), cancelled);
    Ok(())
}

pub fn test_cancelled(status: Status, cancelled: Out<bool>) -> Result {
    cancelled.set(status.is_cancelled())
}

/// A status has the same layout in every language.
pub fn status_c2f(from: Status, to: Status) -> Result {
    to.copy_from(from);
    Ok(())
}

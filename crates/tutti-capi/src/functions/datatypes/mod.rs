//! Datatypes and reduction operations.

pub mod constructors;
pub mod contents;
#[allow(unsafe_code)]
pub mod operations;
#[allow(unsafe_code)]
pub mod packing;
pub mod properties;

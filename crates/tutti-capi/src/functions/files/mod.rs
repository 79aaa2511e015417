//! MPI-IO.

pub mod manipulation;
#[allow(unsafe_code)]
pub mod representations;
pub mod transfers;

//! Writes what Fortran programs are compiled and linked with.

mod definitions;
mod include_file;
mod interfaces;
mod modules;
mod routines;
mod sizeof;
mod spellings;
mod synopsis;

pub use definitions::Dialect;
pub use include_file::{include_file, include_file_for_fortran_95};
pub use modules::modules;
#[cfg(feature = "exports")]
pub(crate) use routines::{Style, routines};
pub use spellings::spellings;
pub(crate) use synopsis::synopses;

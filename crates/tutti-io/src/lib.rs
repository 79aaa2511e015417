//! MPI-IO. A file is an ordinary file, with nothing in it but the program's bytes.
#![forbid(unsafe_code)]

mod aggregate;
mod disk;
mod file;
mod transfer;
mod view;

pub use file::{File, Mode, Whence, delete};
pub use transfer::{Data, Position};
pub use view::{Conversion, Representation, View};

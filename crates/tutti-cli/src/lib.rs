//! Tutti's commands. They are one program, which looks at the name that it was called by.
#![forbid(unsafe_code)]

mod compilers;
mod dispatch;
mod fortran_modules;
mod info;
mod manual;
mod vendor_info;

pub use dispatch::main;

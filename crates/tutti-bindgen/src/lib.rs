//! Turns the two tables in `tables/` into C headers and Fortran modules, and into the Rust code that exports the C
//! interface.
//!
//! It runs in build scripts, so a malformed table is a panic that names the line.
#![forbid(unsafe_code)]

mod abi;
mod constants;
#[cfg(feature = "exports")]
mod exports;
mod files;
mod fortran;
mod functions;
mod header;
mod java;
mod kind;
mod library;
mod manual;

pub use abi::Abi;
pub use constants::{Constant, Value, constants};
#[cfg(feature = "exports")]
pub use exports::{build_entries, build_exports};
pub use fortran::{Dialect, include_file, include_file_for_fortran_95, modules, spellings};
pub use functions::{Function, functions};
pub use header::{EXTENSIONS_HEADER, header};
pub use java::java_constants;
pub use library::build_library;
pub use manual::manual_pages;

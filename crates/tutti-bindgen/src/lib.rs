//! Turns the two tables in `tables/` into C headers and Fortran modules, and into the Rust code that exports the C interface.
//!
//! It runs in build scripts, so a malformed table is a panic that names the line.
#![forbid(unsafe_code)]

mod constants;
mod exports;
mod fortran;
mod functions;
mod header;
mod java;
mod library;

use std::path::PathBuf;
use std::{env, fs};

pub use constants::{Constant, Value, constants};
pub use exports::build_exports;
pub use fortran::{include_file, include_file_for_fortran_95, modules, spellings};
pub use functions::{Direction, Function, Parameter, callbacks, functions};
pub use header::{EXTENSIONS_HEADER, header};
pub use java::java_constants;
pub use library::build_library;

/// A binary interface, numbered as the columns of the table of constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Abi {
    Standard,
    Mpich,
    Ompi,
}

impl Abi {
    pub const ALL: [Abi; 3] = [Abi::Standard, Abi::Mpich, Abi::Ompi];

    /// The end of its crate's name.
    pub fn name(self) -> &'static str {
        ["standard", "mpich", "ompi"][self as usize]
    }

    pub fn soname(self) -> &'static str {
        ["libmpi_abi.so.1", "libmpi.so.12", "libmpi.so.40"][self as usize]
    }
}

/// A kind of object that programs refer to by handle.
struct HandleKind {
    /// The C type, less `MPI_`.
    name: &'static str,
    ompi_struct: &'static str,
    /// The size of Open MPI's predefined objects, which executables have copied into their relocations.
    ompi_bytes: usize,
}

const HANDLE_KINDS: [HandleKind; 11] = {
    const fn kind(name: &'static str, ompi_struct: &'static str, ompi_bytes: usize) -> HandleKind {
        HandleKind { name, ompi_struct, ompi_bytes }
    }
    [
        kind("Comm", "communicator", 512),
        kind("Datatype", "datatype", 512),
        kind("Errhandler", "errhandler", 1024),
        kind("File", "file", 1536),
        kind("Group", "group", 256),
        kind("Info", "info", 256),
        kind("Message", "message", 256),
        kind("Op", "op", 2048),
        kind("Request", "request", 256),
        kind("Session", "instance", 512),
        kind("Win", "win", 512),
    ]
};

fn handle_kind(name: &str) -> Option<&'static HandleKind> {
    HANDLE_KINDS.iter().find(|kind| kind.name.eq_ignore_ascii_case(name))
}

/// The lines of a table that are neither empty nor comments.
fn rows(table: &'static str) -> impl Iterator<Item = &'static str> {
    table.lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
}

/// Stores generated code where the crate being built includes it.
fn write_generated(name: &str, code: &str) {
    let path = PathBuf::from(env::var_os("OUT_DIR").expect("only build scripts generate code")).join(name);
    fs::write(&path, code).unwrap_or_else(|error| panic!("cannot write {}: {error}", path.display()));
}

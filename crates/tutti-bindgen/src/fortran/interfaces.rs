//! The explicit interfaces of routines and callbacks.

use super::definitions::{Binding, Dialect};
use crate::functions::{Direction, Function, Parameter};
use crate::kind::Kind;

/// A call in place ignores these arrays, as do ranks other than the root, so old programs pass a scalar.
const OFTEN_IGNORED: [&str; 5] = ["sendcounts", "sdispls", "sendtypes", "recvcounts", "displs"];

/// The interface body of a routine under a given name.
pub(super) fn interface(function: &Function, name: &str, binding: Binding, dialect: Dialect) -> String {
    let mut names: Vec<&str> = function.dummies().iter().map(|dummy| dummy.name).collect();
    let mut body = declarations(function, binding, dialect);
    if function.has_error_code() {
        names.push("ierror");
        let is_optional = binding == Binding::F08 && !function.is_callback();
        body += if is_optional { "integer, optional :: ierror\n" } else { "integer :: ierror\n" };
    }
    let result = result_type(function);
    let unit = if result.is_empty() { "subroutine" } else { "function" };
    format!("{result}{unit} {name}({})\nimport\nimplicit none\n{body}end {unit}\n", names.join(", &\n"))
}

/// With a space behind it. It is empty for a subroutine.
pub(super) fn result_type(function: &Function) -> &'static str {
    match function.result {
        Some(Kind::Double) => "double precision ",
        Some(Kind::Aint) => "integer(kind=8) ",
        _ => "",
    }
}

/// Declares a dummy argument that takes the address of anything.
pub(super) fn unchecked(name: &str, attributes: &str, dialect: Dialect) -> String {
    let gnu = format!("!GCC$ ATTRIBUTES NO_ARG_CHECK :: {name}\n");
    match dialect {
        Dialect::Gnu => format!("{gnu}type(*), dimension(*){attributes} :: {name}\n"),
        // Intel's directive, and that of flang, NVIDIA and Cray. To the others, each is a comment.
        Dialect::Portable => format!(
            "{gnu}!DEC$ ATTRIBUTES NO_ARG_CHECK :: {name}\n!DIR$ IGNORE_TKR {name}\n\
             real, dimension(*){attributes} :: {name}\n"
        ),
    }
}

/// Of all dummy arguments but the error code.
pub(super) fn declarations(function: &Function, binding: Binding, dialect: Dialect) -> String {
    function.dummies().iter().map(|dummy| declaration(dummy, function, binding, dialect)).collect()
}

fn declaration(dummy: &Parameter, function: &Function, binding: Binding, dialect: Dialect) -> String {
    let name = dummy.name;
    let is_procedure = matches!(dummy.kind, Kind::Callback(_));
    let is_read_only = dummy.direction == Direction::In && !is_procedure && !function.is_callback();
    let intent = if is_read_only { ", intent(in)" } else { "" };
    // Without `target`, gfortran takes it that a routine has forgotten an address when it returns.
    let is_retained = dummy.kind == Kind::Buffer && function.retains_buffers();
    let is_often_ignored = dummy.length.is_some() && OFTEN_IGNORED.contains(&name) && dummy.kind != Kind::Aint;
    if binding == Binding::Classic && (matches!(dummy.kind, Kind::Buffer | Kind::Pointer) || is_often_ignored) {
        let target = if is_retained { ", target" } else { "" };
        return unchecked(name, &format!("{target}{intent}"), dialect);
    }
    if dialect == Dialect::Portable && dummy.kind == Kind::Buffer {
        let retained = if is_retained { ", asynchronous, target" } else { "" };
        return unchecked(name, &format!("{retained}{intent}"), dialect);
    }
    let attributes = match dummy.kind {
        Kind::Buffer if is_retained => ", asynchronous, target",
        Kind::Pointer if function.is_callback() => ", value",
        _ => "",
    };
    format!("{}{attributes}{intent} :: {name}{}\n", fortran_type(dummy.kind, binding), shape(dummy, binding))
}

pub(super) fn fortran_type(kind: Kind, binding: Binding) -> String {
    let name = match kind {
        Kind::Buffer => "type(*), dimension(..)",
        Kind::Pointer => "type(c_ptr)",
        Kind::Int | Kind::Index | Kind::Fint | Kind::OldAttribute | Kind::Range => "integer",
        Kind::Bool => "logical",
        Kind::Aint | Kind::Count | Kind::Offset | Kind::Attribute => "integer(kind=8)",
        Kind::String | Kind::Strings | Kind::StringLists => "character(len=*)",
        Kind::Status | Kind::Handle(_) if binding == Binding::Classic => "integer",
        Kind::Status | Kind::F08Status => "type(MPI_Status)",
        Kind::Handle(handle) => return format!("type(MPI_{})", handle.name),
        Kind::Callback(_) => "external",
        Kind::Void | Kind::Double | Kind::ToolEnumeration(_) | Kind::ToolHandle(_) => {
            panic!("no Fortran routine takes a {kind:?}")
        }
    };
    name.into()
}

pub(super) fn shape(dummy: &Parameter, binding: Binding) -> &'static str {
    let is_array = dummy.length.is_some();
    match dummy.kind {
        Kind::String => "",
        Kind::Strings => "(*)",
        Kind::StringLists => "(count,*)",
        Kind::Range => "(3,*)",
        Kind::Status if binding == Binding::Classic && is_array => "(MPI_STATUS_SIZE,*)",
        Kind::Status if binding == Binding::Classic => "(*)",
        _ if is_array => "(*)",
        _ => "",
    }
}

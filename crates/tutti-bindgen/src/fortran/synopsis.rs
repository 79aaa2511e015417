//! The signatures of a routine, for people to read.

use super::definitions::Binding;
use super::interfaces::{fortran_type, result_type, shape};
use super::modules::generic_name;
use crate::functions::{Direction, Function, Parameter};
use crate::kind::Kind;

/// A heading and the signatures for each binding that has these forms of a function. The plain form is first.
pub(crate) fn synopses(forms: &[&Function]) -> Vec<(&'static str, String)> {
    let plain = forms[0];
    let mut sections = Vec::new();
    if !plain.is_in_fortran() {
        return sections;
    }
    if !plain.is_removed() {
        let signatures = forms.iter().map(|form| signature(form, generic_name(form, plain), Binding::F08));
        sections.push(("Fortran 2008", format!("use mpi_f08\n{}", signatures.collect::<String>())));
    }
    let source = if plain.is_removed() { "include 'mpif.h'" } else { "use mpi    ! or include 'mpif.h'" };
    sections.push(("Fortran", format!("{source}\n{}", signature(plain, &plain.name, Binding::Classic))));
    sections
}

fn signature(function: &Function, name: &str, binding: Binding) -> String {
    let mut names = Vec::new();
    let mut declarations = String::new();
    for dummy in function.dummies() {
        names.push(dummy.name);
        declarations += &format!("    {}\n", declaration(dummy, function, binding));
    }
    if function.has_error_code() {
        names.push("ierror");
        let attributes = if binding == Binding::F08 { ", optional, intent(out)" } else { "" };
        declarations += &format!("    integer{attributes} :: ierror\n");
    }
    let result = result_type(function).replace("kind=8", "kind=MPI_ADDRESS_KIND");
    format!("\n{result}{name}({})\n{declarations}", names.join(", "))
}

fn declaration(dummy: &Parameter, function: &Function, binding: Binding) -> String {
    let name = dummy.name;
    let is_classic = binding == Binding::Classic;
    let type_name = match dummy.kind {
        Kind::Buffer if is_classic => return format!("<type> :: {name}(*)"),
        Kind::Status if is_classic && dummy.length.is_none() => return format!("integer :: {name}(MPI_STATUS_SIZE)"),
        Kind::Callback(interface) if !is_classic => return format!("procedure(MPI_{interface}) :: {name}"),
        Kind::Aint if function.is_removed() => "integer".into(),
        Kind::Aint | Kind::Attribute => "integer(kind=MPI_ADDRESS_KIND)".into(),
        Kind::Pointer if is_classic => "integer(kind=MPI_ADDRESS_KIND)".into(),
        Kind::Count => "integer(kind=MPI_COUNT_KIND)".into(),
        Kind::Offset => "integer(kind=MPI_OFFSET_KIND)".into(),
        kind => fortran_type(kind, binding),
    };
    let intent = match dummy.direction {
        _ if is_classic => "",
        Direction::In => ", intent(in)",
        // A call may leave part of these as it was.
        _ if matches!(dummy.kind, Kind::Buffer | Kind::Status) => "",
        Direction::InMutable => ", intent(in)",
        Direction::Out => ", intent(out)",
        Direction::InOut => ", intent(inout)",
    };
    let asynchronous = if dummy.kind == Kind::Buffer && function.retains_buffers() { ", asynchronous" } else { "" };
    format!("{type_name}{intent}{asynchronous} :: {name}{}", shape(dummy, binding))
}

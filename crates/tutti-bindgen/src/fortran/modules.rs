//! Writes the modules `mpi` and `mpi_f08`.

use std::collections::BTreeMap;

use super::definitions::{Binding, Dialect, definitions, number};
use super::interfaces::{declarations, interface, unchecked};
use super::routines::routines;
use super::sizeof;
use crate::abi::Abi;
use crate::functions::{Function, callbacks};
use crate::kind::HANDLE_KINDS;

/// The standard has none of these, but programs use those of the vendors.
const VENDOR_MODULES: &str = "\
module mpi_f08_types
use tutti_types
end module
module mpi_ext
end module
module mpi_f08_ext
end module
";

/// The source of all modules.
pub fn modules(abi: Abi, dialect: Dialect) -> String {
    let declared: Vec<Function> = routines().into_iter().filter(|function| !function.is_removed()).collect();
    let parts = [
        types_module(abi, dialect),
        classic_module(&declared, abi, dialect),
        f08_module(&declared, abi, dialect),
        VENDOR_MODULES.into(),
        sizeof::definitions(),
    ];
    parts.concat()
}

/// The types that both modules have.
fn types_module(abi: Abi, dialect: Dialect) -> String {
    let mut fields: Vec<String> =
        (0..number("MPI_F_STATUS_SIZE", abi)).map(|index| format!("internal{index}")).collect();
    for name in ["SOURCE", "TAG", "ERROR"] {
        fields[number(&format!("MPI_F_{name}"), abi) as usize] = format!("MPI_{name}");
    }
    let mut types = format!("type, bind(c) :: MPI_Status\ninteger :: {}\nend type\n", fields.join(", "));
    let mut procedures = String::new();
    for kind in &HANDLE_KINDS {
        let name = kind.name;
        types += &format!("type, bind(c) :: MPI_{name}\ninteger :: MPI_VAL\nend type\n");
        for (operator, word) in [("==", "same"), ("/=", "other")] {
            let procedure = format!("{word}_{name}");
            types += &format!(
                "interface operator({operator})\nmodule procedure {procedure}\nend interface\nprivate :: {procedure}\n"
            );
            procedures += &format!(
                "elemental logical function {procedure}(a, b)\ntype(MPI_{name}), intent(in) :: a, b\n\
                 {procedure} = a%MPI_VAL {operator} b%MPI_VAL\nend function\n"
            );
        }
    }
    let (sizeof_interface, sizeof_procedures) = sizeof::for_modules(dialect);
    format!(
        "module tutti_types\nimplicit none\n{types}{sizeof_interface}contains\n{procedures}{sizeof_procedures}end module\n"
    )
}

fn classic_module(functions: &[Function], abi: Abi, dialect: Dialect) -> String {
    let mut interfaces = String::new();
    for function in functions.iter().filter(|function| !function.is_large()) {
        for prefix in ["", "P"] {
            interfaces += &interface(function, &format!("{prefix}{}", function.name), Binding::Classic, dialect);
        }
    }
    let definitions = definitions(abi, Binding::Classic, dialect);
    format!(
        "module mpi\nuse tutti_types\nimplicit none\n{definitions}\
         interface\n{interfaces}end interface\n{}end module\n",
        sync_reg(dialect)
    )
}

fn f08_module(functions: &[Function], abi: Abi, dialect: Dialect) -> String {
    let mut text = String::from(
        "module mpi_f08\nuse tutti_types\nuse, intrinsic :: iso_c_binding, only: c_ptr\nimplicit none\n\
         private :: c_ptr\nabstract interface\n",
    );
    for callback in callbacks().iter().filter(|callback| !callback.name.starts_with("MPI_T_")) {
        text += &interface(callback, &callback.name, Binding::F08, dialect);
    }
    text += "end interface\n";
    text += &definitions(abi, Binding::F08, dialect);
    let mut generics = BTreeMap::<String, String>::new();
    for function in functions {
        let plain = functions.iter().find(|other| other.name == function.plain_name());
        let generic = generic_name(function, plain.expect("every large form has a plain one"));
        for prefix in ["", "P"] {
            let specific =
                interface(function, &format!("{prefix}{}", function.f08_name(dialect)), Binding::F08, dialect);
            *generics.entry(format!("{prefix}{generic}")).or_default() += &specific;
        }
    }
    for (name, specifics) in generics {
        text += &format!("interface {name}\n{specifics}end interface\n");
    }
    text + &sync_reg(dialect) + "end module\n"
}

fn sync_reg(dialect: Dialect) -> String {
    format!(
        "interface\nsubroutine MPI_F_sync_reg(buf)\n{}end subroutine\nend interface\n",
        unchecked("buf", "", dialect)
    )
}

/// A large form joins the generic name of its plain form if the compiler can tell the two apart.
pub(super) fn generic_name<'a>(function: &'a Function, plain: &Function) -> &'a str {
    let [own, others] = [function, plain].map(|form| declarations(form, Binding::F08, Dialect::Gnu));
    if own == others { &function.name } else { function.plain_name() }
}

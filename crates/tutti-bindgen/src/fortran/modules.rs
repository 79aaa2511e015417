//! Writes `mpif.h`, and the modules `mpi` and `mpi_f08`.

use std::collections::BTreeMap;

use super::{routines, sizeof};
use crate::{Abi, Direction, Function, HANDLE_KINDS, Parameter, callbacks, constants, handle_kind};

const PROCEDURES: &str = "COMM_DUP_FN:Comm_copy_attr COMM_NULL_COPY_FN:Comm_copy_attr COMM_NULL_DELETE_FN:Comm_delete_attr \
    TYPE_DUP_FN:Type_copy_attr TYPE_NULL_COPY_FN:Type_copy_attr TYPE_NULL_DELETE_FN:Type_delete_attr \
    WIN_DUP_FN:Win_copy_attr WIN_NULL_COPY_FN:Win_copy_attr WIN_NULL_DELETE_FN:Win_delete_attr \
    DUP_FN:Copy NULL_COPY_FN:Copy NULL_DELETE_FN:Delete CONVERSION_FN_NULL:Datarep_conversion";

/// The variables that are known by their addresses: the name, and the type and shape in `mpi` and in `mpi_f08`.
const SENTINELS: [[&str; 3]; 10] = [
    ["BOTTOM", "integer :: @", ""],
    ["IN_PLACE", "integer :: @", ""],
    ["BUFFER_AUTOMATIC", "integer :: @", "integer, target :: @"],
    ["STATUS_IGNORE", "integer :: @(MPI_STATUS_SIZE)", "type(MPI_Status) :: @"],
    ["STATUSES_IGNORE", "integer :: @(MPI_STATUS_SIZE,1)", "type(MPI_Status) :: @(1)"],
    ["ERRCODES_IGNORE", "integer :: @(1)", ""],
    ["UNWEIGHTED", "integer :: @(1)", ""],
    ["WEIGHTS_EMPTY", "integer :: @(1)", ""],
    ["ARGV_NULL", "character :: @(1)", ""],
    ["ARGVS_NULL", "character :: @(1,1)", ""],
];

fn number(name: &str, abi: Abi) -> i64 {
    constants().iter().find(|it| it.name == name).and_then(|it| it.number(abi)).expect("the table has it")
}

/// The constants, in lines that are right in both fixed and free form unless they are `modern`.
fn definitions(abi: Abi, modern: bool) -> String {
    let mut lines = Vec::new();
    let mut define = |kind: &str, name: &str, value: String| {
        lines.extend([format!("{kind} {name}"), format!("parameter ({name}={value})")])
    };
    let fields = ["SOURCE", "TAG", "ERROR"].map(|field| (field, number(&format!("MPI_F_{field}"), abi) + 1));
    let kinds = [("ADDRESS_KIND", 8), ("OFFSET_KIND", 8), ("COUNT_KIND", 8), ("INTEGER_KIND", 4)];
    for (name, value) in [("VERSION", 5), ("SUBVERSION", 0), ("STATUS_SIZE", number("MPI_F_STATUS_SIZE", abi))]
        .into_iter()
        .chain(fields)
        .chain(kinds)
    {
        define("integer", &format!("MPI_{name}"), value.to_string());
    }
    for name in ["MPI_SUBARRAYS_SUPPORTED", "MPI_ASYNC_PROTECTS_NONBLOCKING"] {
        define("logical", name, format!(".{modern}."));
    }
    for constant in constants().iter().filter(|it| !it.name.starts_with("MPI_T_")) {
        let value = constant.integer(abi).unwrap_or_default() - i32::from(constant.name.starts_with("MPI_MAX_"));
        for name in constant.synonyms.iter().chain([&constant.name]) {
            match (constant.handle_kind(), constant.c_type) {
                (Some(_), kind) if modern => define(&format!("type({kind})"), name, format!("{kind}({value})")),
                (Some(_), _) | (None, "int") => define("integer", name, value.to_string()),
                (None, "MPI_Offset") => define("integer(kind=8)", name, value.to_string()),
                (None, _) => {}
            }
        }
    }
    for [name, classic, f08] in SENTINELS {
        let declaration = if modern && !f08.is_empty() { f08 } else { classic };
        lines.extend([declaration.replace('@', &format!("MPI_{name}")), format!("common /tutti_{name}/ MPI_{name}")]);
    }
    for (name, interface) in PROCEDURES.split(' ').filter_map(|it| it.split_once(':')) {
        lines.push(if modern {
            format!("procedure(MPI_{interface}_function) :: MPI_{name}")
        } else {
            format!("external MPI_{name}")
        });
    }
    if modern {
        lines.push("procedure(MPI_Datarep_conversion_function_c) :: MPI_CONVERSION_FN_NULL_C".into());
    }
    lines.iter().map(|line| format!("      {line}\n")).collect()
}

/// The text of `mpif.h`.
pub fn include_file(abi: Abi) -> String {
    include_file_for_fortran_95(abi) + &sizeof::interface()
}

/// The same without `MPI_Sizeof`, which needs Fortran 2003.
pub fn include_file_for_fortran_95(abi: Abi) -> String {
    let declare = |function: Function| {
        // Flags such as -fdefault-real-8 widen `double precision`.
        let kind = if function.result? == "double" { "real(kind=8)" } else { "integer(kind=8)" };
        let name = function.name;
        Some(format!("      {kind} {name}, P{name}\n      external {name}, P{name}\n"))
    };
    format!(
        "! Tutti: MPI 5.0 for Fortran.\n{}{}",
        definitions(abi, false),
        routines().filter_map(declare).collect::<String>()
    )
}

/// The declaration of a dummy argument.
fn declare(it: &Parameter, function: &Function, modern: bool) -> String {
    let is_callback = function.name.contains("_function");
    let (name, shape) = (it.name, if it.length.is_some() { "(*)" } else { "" });
    let unchecked = format!("!GCC$ ATTRIBUTES NO_ARG_CHECK :: {name}\ntype(*), dimension(*)");
    let (kind, shape) = match (it.kind, modern) {
        // Without `target`, gfortran takes it that a routine has forgotten an address when it returns.
        ("buffer", true) if function.retains_buffers() => ("type(*), dimension(..), asynchronous, target".into(), ""),
        ("buffer", true) => ("type(*), dimension(..)".into(), ""),
        ("buffer", false) if function.retains_buffers() => (unchecked + ", target", ""),
        ("pointer", true) => (format!("type(c_ptr){}", if is_callback { ", value" } else { "" }), ""),
        ("buffer" | "pointer", false) => (unchecked, ""),
        // A call in place ignores these arrays, as do ranks other than the root, so old programs pass a scalar.
        ("int" | "datatype", false)
            if ["sendcounts", "sdispls", "sendtypes", "recvcounts", "displs"].contains(&name) =>
        {
            (unchecked, "")
        }
        ("int" | "index" | "fint" | "oldattribute", _) => ("integer".into(), shape),
        ("range", _) => ("integer".into(), "(3,*)"),
        ("bool", _) => ("logical".into(), shape),
        ("aint" | "count" | "offset" | "attribute", _) => ("integer(kind=8)".into(), shape),
        ("string", _) => ("character(len=*)".into(), ""),
        ("strings", _) => ("character(len=*)".into(), "(*)"),
        ("stringlists", _) => ("character(len=*)".into(), "(count,*)"),
        ("status", false) => ("integer".into(), if shape.is_empty() { "(*)" } else { "(MPI_STATUS_SIZE,*)" }),
        ("status" | "f08status", _) => ("type(MPI_Status)".into(), shape),
        (kind, _) => match (handle_kind(kind), modern) {
            (Some(handle), true) => (format!("type(MPI_{})", handle.name), shape),
            (Some(_), false) => ("integer".into(), shape),
            (None, _) => ("external".into(), ""),
        },
    };
    let is_read_only = !is_callback && it.direction == Direction::In && kind != "external";
    format!("{kind}{} :: {name}{shape}\n", if is_read_only { ", intent(in)" } else { "" })
}

fn interface(function: &Function, name: &str, modern: bool) -> String {
    let is_callback = function.name.contains("_function");
    let mut names: Vec<&str> = function.dummies().map(|it| it.name).collect();
    let mut body: String = function.dummies().map(|it| declare(it, function, modern)).collect();
    if function.has_error_code() {
        names.push("ierror");
        body += if modern && !is_callback { "integer, optional :: ierror\n" } else { "integer :: ierror\n" };
    }
    let (result, form) = match function.result {
        Some("double") => ("double precision ", "function"),
        Some("aint") => ("integer(kind=8) ", "function"),
        _ => ("", "subroutine"),
    };
    format!("{result}{form} {name}({})\nimport\nimplicit none\n{body}end {form}\n", names.join(", &\n"))
}

/// The types that both modules have.
fn types_module(abi: Abi) -> String {
    let (size, field) =
        (number("MPI_F_STATUS_SIZE", abi), |name| (number(&format!("MPI_F_{name}"), abi), format!("MPI_{name}")));
    let public: BTreeMap<_, _> = ["SOURCE", "TAG", "ERROR"].map(field).into();
    let fields: Vec<String> =
        (0..size).map(|index| public.get(&index).cloned().unwrap_or(format!("internal{index}"))).collect();
    let mut text = format!(
        "module tutti_types\nimplicit none\ntype, bind(c) :: MPI_Status\ninteger :: {}\nend type\n",
        fields.join(", ")
    );
    let mut procedures = String::new();
    for name in HANDLE_KINDS.iter().map(|kind| kind.name) {
        text += &format!("type, bind(c) :: MPI_{name}\ninteger :: MPI_VAL\nend type\n");
        for (operator, word) in [("==", "same"), ("/=", "other")] {
            text += &format!(
                "interface operator({operator})\nmodule procedure {word}_{name}\nend interface\nprivate :: {word}_{name}\n"
            );
            procedures += &format!(
                "elemental logical function {word}_{name}(a, b)\ntype(MPI_{name}), intent(in) :: a, b\n\
                 {word}_{name} = a%MPI_VAL {operator} b%MPI_VAL\nend function\n"
            );
        }
    }
    format!(
        "{text}contains\n{procedures}\
         subroutine MPI_Sizeof(x, size, ierror)\nclass(*), dimension(..), intent(in) :: x\ninteger, intent(out) :: size\n\
         integer, optional, intent(out) :: ierror\nsize = storage_size(x) / 8\nif (present(ierror)) ierror = 0\n\
         end subroutine\nend module\n"
    )
}

/// The source of all modules.
pub fn modules(abi: Abi) -> String {
    let (mut classic, mut generics) = (String::new(), BTreeMap::<String, Vec<(String, String)>>::new());
    for (function, prefix) in routines().filter(|it| !it.is_removed()).flat_map(|it| [(it.clone(), ""), (it, "P")]) {
        if !function.is_large() {
            classic += &interface(&function, &format!("{prefix}{}", function.name), false);
        }
        // A large form joins the generic name if the compiler can tell it from the plain one.
        let signature: String = function.dummies().map(|it| declare(it, &function, true)).collect();
        let plain = format!("{prefix}{}", function.name.trim_end_matches("_c"));
        let is_distinct = generics.get(&plain).is_none_or(|forms| forms[0].0 != signature);
        let generic = if is_distinct { plain } else { format!("{prefix}{}", function.name) };
        generics
            .entry(generic)
            .or_default()
            .push((signature, interface(&function, &format!("{prefix}{}", function.f08_name()), true)));
    }
    let generic = |(name, forms): (&String, &Vec<(String, String)>)| {
        format!("interface {name}\n{}end interface\n", forms.iter().map(|it| &*it.1).collect::<String>())
    };
    let callbacks = callbacks().into_iter().filter(|it| !it.name.starts_with("MPI_T_"));
    let abstracts: String = callbacks.map(|it| interface(&it, &it.name, true)).collect();
    let sync = "interface\nsubroutine MPI_F_sync_reg(buf)\n!GCC$ ATTRIBUTES NO_ARG_CHECK :: buf\ntype(*), dimension(*) :: buf\nend subroutine\nend interface\n";
    format!(
        "{}module mpi\nuse tutti_types\nimplicit none\n{}interface\n{classic}end interface\n{sync}end module\n\
         module mpi_f08\nuse tutti_types\nuse, intrinsic :: iso_c_binding, only: c_ptr\nimplicit none\nprivate :: c_ptr\n\
         abstract interface\n{abstracts}end interface\n{}{}{sync}end module\n\
         module mpi_f08_types\nuse tutti_types\nend module\n\
         module mpi_ext\nend module\nmodule mpi_f08_ext\nend module\n{}",
        types_module(abi),
        definitions(abi, false),
        definitions(abi, true),
        generics.iter().map(generic).collect::<String>(),
        sizeof::definitions()
    )
}

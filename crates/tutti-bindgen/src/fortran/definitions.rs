//! The constants, special variables and predefined callbacks, which `mpif.h` and both modules define.

use crate::abi::Abi;
use crate::constants::constants;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Binding {
    /// `mpif.h` and the module `mpi`.
    Classic,
    F08,
}

/// The compilers that the modules are written for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// `mpi_f08` passes gfortran's own array descriptors, and so takes any section.
    Gnu,
    /// Buffers are addresses, and a directive turns their checks off.
    Portable,
}

/// The predefined callbacks, each with the middle of the name of its abstract interface.
const PROCEDURES: [(&str, &str); 13] = [
    ("COMM_DUP_FN", "Comm_copy_attr"),
    ("COMM_NULL_COPY_FN", "Comm_copy_attr"),
    ("COMM_NULL_DELETE_FN", "Comm_delete_attr"),
    ("TYPE_DUP_FN", "Type_copy_attr"),
    ("TYPE_NULL_COPY_FN", "Type_copy_attr"),
    ("TYPE_NULL_DELETE_FN", "Type_delete_attr"),
    ("WIN_DUP_FN", "Win_copy_attr"),
    ("WIN_NULL_COPY_FN", "Win_copy_attr"),
    ("WIN_NULL_DELETE_FN", "Win_delete_attr"),
    ("DUP_FN", "Copy"),
    ("NULL_COPY_FN", "Copy"),
    ("NULL_DELETE_FN", "Delete"),
    ("CONVERSION_FN_NULL", "Datarep_conversion"),
];

/// A variable that is known by its address. In its declarations, `@` stands for the name.
struct Sentinel {
    name: &'static str,
    classic: &'static str,
    f08: Option<&'static str>,
}

const SENTINELS: [Sentinel; 10] = [
    Sentinel { name: "BOTTOM", classic: "integer :: @", f08: None },
    Sentinel { name: "IN_PLACE", classic: "integer :: @", f08: None },
    Sentinel { name: "BUFFER_AUTOMATIC", classic: "integer :: @", f08: Some("integer, target :: @") },
    Sentinel { name: "STATUS_IGNORE", classic: "integer :: @(MPI_STATUS_SIZE)", f08: Some("type(MPI_Status) :: @") },
    Sentinel {
        name: "STATUSES_IGNORE",
        classic: "integer :: @(MPI_STATUS_SIZE,1)",
        f08: Some("type(MPI_Status) :: @(1)"),
    },
    Sentinel { name: "ERRCODES_IGNORE", classic: "integer :: @(1)", f08: None },
    Sentinel { name: "UNWEIGHTED", classic: "integer :: @(1)", f08: None },
    Sentinel { name: "WEIGHTS_EMPTY", classic: "integer :: @(1)", f08: None },
    Sentinel { name: "ARGV_NULL", classic: "character :: @(1)", f08: None },
    Sentinel { name: "ARGVS_NULL", classic: "character :: @(1,1)", f08: None },
];

/// The value of one of C's constants.
pub(super) fn number(name: &str, abi: Abi) -> i64 {
    let constant = constants().into_iter().find(|constant| constant.name == name);
    constant.and_then(|constant| constant.number(abi)).expect("the table has it")
}

/// Those of the classic binding are right in both fixed and free form.
pub(super) fn definitions(abi: Abi, binding: Binding, dialect: Dialect) -> String {
    let mut text = named_constants(abi, binding, dialect);
    for Sentinel { name, classic, f08 } in SENTINELS {
        let declaration = if binding == Binding::F08 { f08.unwrap_or(classic) } else { classic };
        text += &format!("      {}\n", declaration.replace('@', &format!("MPI_{name}")));
        text += &format!("      common /tutti_{name}/ MPI_{name}\n");
    }
    for (name, interface) in PROCEDURES {
        text += &match binding {
            Binding::Classic => format!("      external MPI_{name}\n"),
            Binding::F08 => format!("      procedure(MPI_{interface}_function) :: MPI_{name}\n"),
        };
    }
    if binding == Binding::F08 {
        text += "      procedure(MPI_Datarep_conversion_function_c) :: MPI_CONVERSION_FN_NULL_C\n";
    }
    text
}

fn parameter(fortran_type: &str, name: &str, value: impl std::fmt::Display) -> String {
    format!("      {fortran_type} {name}\n      parameter ({name}={value})\n")
}

fn named_constants(abi: Abi, binding: Binding, dialect: Dialect) -> String {
    let fortran_only = [
        ("MPI_VERSION", 5),
        ("MPI_SUBVERSION", 0),
        ("MPI_STATUS_SIZE", number("MPI_F_STATUS_SIZE", abi)),
        ("MPI_SOURCE", number("MPI_F_SOURCE", abi) + 1),
        ("MPI_TAG", number("MPI_F_TAG", abi) + 1),
        ("MPI_ERROR", number("MPI_F_ERROR", abi) + 1),
        ("MPI_ADDRESS_KIND", 8),
        ("MPI_OFFSET_KIND", 8),
        ("MPI_COUNT_KIND", 8),
        ("MPI_INTEGER_KIND", 4),
    ];
    let mut text = String::new();
    for (name, value) in fortran_only {
        text += &parameter("integer", name, value);
    }
    let has_descriptors = binding == Binding::F08 && dialect == Dialect::Gnu;
    for name in ["MPI_SUBARRAYS_SUPPORTED", "MPI_ASYNC_PROTECTS_NONBLOCKING"] {
        text += &parameter("logical", name, if has_descriptors { ".true." } else { ".false." });
    }
    for constant in constants().iter().filter(|constant| !constant.name.starts_with("MPI_T_")) {
        let mut value = constant.integer(abi).unwrap_or_default();
        if constant.name.starts_with("MPI_MAX_") {
            // Fortran's strings have no terminator.
            value -= 1;
        }
        let c_type = constant.c_type;
        let is_handle = constant.handle_kind().is_some();
        for name in constant.names() {
            if is_handle && binding == Binding::F08 {
                text += &parameter(&format!("type({c_type})"), name, format!("{c_type}({value})"));
            } else if is_handle || c_type == "int" {
                text += &parameter("integer", name, value);
            } else if c_type == "MPI_Offset" {
                text += &parameter("integer(kind=8)", name, value);
            }
        }
    }
    text
}
